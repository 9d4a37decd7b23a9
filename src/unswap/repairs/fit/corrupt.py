"""Make examples for a repair to learn from: clean text with random edits of every kind that attacks use."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from unswap.core.text import Text, match_case, plain
from unswap.language.candidates import Candidates
from unswap.language.typos import bugs
from unswap.models.masked_lm import MaskedLM
from unswap.repairs.decoding.decoded import Decoded
from unswap.repairs.noisy_channel.candidate_index import CandidateIndex
from unswap.repairs.noisy_channel.parse import ParsedText, parse

# Each text draws one of each, so a kind that is listed more often is drawn more often.
RATES = (0, 0.08, 0.15, 0.25, 0.35)  # of a text's content words
KINDS = 3 * ["near"] + 2 * ["far"] + 3 * ["thesaurus"] + 2 * ["typo"] + 3 * ["context"]
STOP_WORD_FACTOR = 0.05  # attacks mostly spare stop words
LIKELIEST = 40  # of the masked language model's tokens


@dataclass(frozen=True)
class TrainingExample:
    parsed: ParsedText
    originals: dict[int, str]  # by position, what stood in the place of each corrupted word

    def answers(self, position: int) -> np.ndarray:
        """Which choices are right: keeping the word, then each origin. If the true one is missing, any origin is."""
        origins = self.parsed.origins[position].words
        original = self.originals.get(position)
        if original is None:
            return np.array([True] + [False] * len(origins))
        if original not in origins:
            return np.array([False] + [True] * len(origins))
        return np.array([False] + [origin == original for origin in origins])


class Corrupter:
    def __init__(self, index: CandidateIndex, lm: MaskedLM) -> None:
        self._lm = lm
        self._index = index
        self._language = index.vocabulary.language
        self._candidates = Candidates(self._language, index.vectors)
        self._neighbors: dict[str, list[str]] = {}

    def examples(self, sources: Sequence[str], rng: Random) -> list[TrainingExample]:
        texts = self._corrupted(list(map(self._language.parse, sources)), rng)
        # Undecoded, so that every edit is still there to learn from.
        parsed_texts = parse([Decoded.untouched(text.string) for text in texts], self._index)
        return [TrainingExample(parsed, _originals(text, parsed)) for text, parsed in zip(texts, parsed_texts)]

    def _corrupted(self, texts: list[Text], rng: Random) -> list[Text]:
        plans = [self._plan(text, rng) for text in texts]
        chosen = [text.original(position) for text, (_, positions) in zip(texts, plans) for position in positions]
        self._look_up(map(plain, chosen))  # all at once, which costs far less
        in_context = [positions if kind == "context" else [] for kind, positions in plans]
        seen = self._lm.likeliest_words([(text, own, LIKELIEST) for text, own in zip(texts, in_context)])

        corrupted = []
        for text, (kind, positions), likeliest in zip(texts, plans, seen):
            swaps = []
            for position in positions:
                word = text.original(position)
                options = self._fitting(word, likeliest[position]) if likeliest else self._replacements(word, kind, rng)
                if options:
                    swaps.append((position, match_case(rng.choice(options), word)))
            corrupted.append(text.with_swaps(swaps))
        return corrupted

    def _plan(self, text: Text, rng: Random) -> tuple[str, list[int]]:
        """The kind of edit to make, and at which positions."""
        rate = rng.choice(RATES)
        kind = rng.choice(KINDS)
        return kind, [position for position, word in enumerate(text.words) if rng.random() < self._chance(word, rate)]

    def _chance(self, word: str, rate: float) -> float:
        if self._language.is_stop_word(word):
            return rate * STOP_WORD_FACTOR
        return 0 if self._language.is_number(word) else rate

    def _replacements(self, written: str, kind: str, rng: Random) -> list[str]:
        word = plain(written)
        if kind == "typo":
            options = self._candidates.slips(word, rng)
            options += bugs(word, rng)[:1]  # the first puts a space in the word
        elif kind == "thesaurus":
            options = self._candidates.synonyms(written)
        elif kind == "far" and self._neighbors[word]:  # two steps away, as an attacker's lexicon would differ from ours
            between = rng.choice(self._neighbors[word])
            self._look_up([between])
            options = self._neighbors[between]
        else:
            options = self._neighbors[word]
        return [new for new in options if plain(new) != word and "_" not in new]

    def _fitting(self, word: str, likeliest: list[str]) -> list[str]:
        return [new for new in likeliest if plain(new) != plain(word) and not self._language.is_stop_word(new)]

    def _look_up(self, words: Iterable[str]) -> None:
        new = [word for word in dict.fromkeys(words) if word not in self._neighbors]
        self._neighbors.update(zip(new, self._candidates.neighbors_in_class(new)))


def _originals(text: Text, parsed: ParsedText) -> dict[int, str]:
    """Matched by character offset, since an edit can split a word, and parsing can join two."""
    spans = text.current_spans()
    original_at = {
        offset: plain(text.original(position)) for position in text.changed for offset in range(*spans[position])
    }
    starts = {position: parsed.text.spans[position][0] for position in parsed.origins}
    return {position: original_at[start] for position, start in starts.items() if start in original_at}
