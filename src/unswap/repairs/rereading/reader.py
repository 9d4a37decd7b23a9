"""The readings of a text that a classifier is asked about: first of its spelling, and then of its choice of words."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from scipy.special import logit

from unswap.core.text import Text, match_case
from unswap.models.masked_lm import MaskedLM
from unswap.repairs.decoding.decoded import Decoded
from unswap.repairs.decoding.steps import Steps
from unswap.repairs.noisy_channel.candidate_index import CandidateIndex
from unswap.repairs.noisy_channel.context import SUSPECT, Context, Judged
from unswap.repairs.noisy_channel.parse import ParsedText, parse
from unswap.repairs.rereading.doubts import Readings, choices_by
from unswap.repairs.rereading.respelling import Respeller
from unswap.repairs.weighing import Scores, Unclear, weighed

SURE = 0.99  # the chance from which a spelling is not weighed in context
FIT_WEIGHT = 0.8  # of the context against the spelling
BOLDER = 2.3  # by how much lower the log-odds of a swap may be in the bold reading
REMEMBERED = 2_000  # texts
PLAINLY_ODD = 3.0  # the log-odds, without context, from which a word calls for a closer look


class Rewording(NamedTuple):
    likely: Text  # with the swaps undone that pass the threshold
    bold: Text
    kept: list[int]  # the positions of the words that `likely` leaves as they are, but for stop words


@dataclass(frozen=True, kw_only=True)
class Reader:
    steps: Steps
    respeller: Respeller
    index: CandidateIndex
    lm: MaskedLM
    context: Context
    threshold: float
    passes: int
    _known: dict[str, Rewording] = field(default_factory=dict)

    def spellings(self, texts: Sequence[str]) -> list[Readings]:
        spelt = self.spellings_alone(texts)
        scores = weighed(list(map(_unclear, spelt)), self.lm, self.index.vocabulary.usage, FIT_WEIGHT)
        return list(map(_in_context, spelt, scores))

    def spellings_alone(self, texts: Sequence[str]) -> list[Readings]:
        """Without asking a model."""
        return [self.respeller(self.steps.unwrapped(text).text) for text in texts]

    def have_odd_words(self, texts: Sequence[str]) -> list[bool]:
        """Without asking a model."""
        distinct = list(dict.fromkeys(texts))
        found = {text: bool(parsed.suspects(PLAINLY_ODD)) for text, parsed in zip(distinct, self._parsed(distinct))}
        return [found[text] for text in texts]

    def rewordings(self, texts: Sequence[str]) -> list[Rewording]:
        """An attack's misspellings mostly read alike, so the latest are remembered."""
        if len(self._known) > REMEMBERED:
            self._known.clear()
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        self._known.update(zip(new, self._reworded(new)))
        return [self._known[text] for text in texts]

    def _reworded(self, texts: Sequence[str]) -> list[Rewording]:
        """Every word but the stop words is masked, as a swap to a common word shows only in context."""
        parsed_texts = self._parsed(texts)
        context = self.context
        language = self.index.vocabulary.language
        plans = [context.plan(parsed, parsed.questionable(language, SUSPECT), self.passes) for parsed in parsed_texts]
        judged = context.judge(parsed_texts, plans, proposes=True)
        return [self._rewording(parsed.text, own) for parsed, own in zip(parsed_texts, judged)]

    def _parsed(self, texts: Sequence[str]) -> list[ParsedText]:
        return parse([Decoded.untouched(text) for text in texts], self.index)

    def _rewording(self, text: Text, judged: Judged) -> Rewording:
        likely = _undone(text, judged, logit(self.threshold))
        is_stop_word = self.index.vocabulary.language.is_stop_word
        kept = [at for at, word in enumerate(text.words) if at not in likely.changed and not is_stop_word(word)]
        return Rewording(likely, _undone(text, judged, logit(self.threshold) - BOLDER), kept)


def _unclear(readings: Readings) -> Unclear:
    doubts = [doubt for doubt in readings.doubts if doubt.choices[0].chance < SURE]
    return Unclear(readings.text, {(doubt.start, doubt.end): doubt.choices for doubt in doubts})


def _in_context(readings: Readings, scores: Scores) -> Readings:
    doubts = []
    for doubt in readings.doubts:
        own = scores.get((doubt.start, doubt.end))
        texts = [choice.text for choice in doubt.choices]
        doubts.append(doubt if own is None else doubt._replace(choices=choices_by(dict(zip(texts, own.tolist())))))
    return Readings.of(readings.text, doubts)


def _undone(text: Text, judged: Judged, least_odds: float) -> Text:
    swaps = [
        (position, match_case(origins.words[origins.log_odds.argmax()], text.word(position)))
        for position, origins in sorted(judged.items())
        if origins.total > least_odds
    ]
    return text.with_swaps(swaps)
