"""Make examples for a repair to learn from: clean text with random edits of every kind that attacks use."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
import torch
from torch import Tensor

from unswap.core.text import Text, match_case
from unswap.language.english.wordnet import wordnet
from unswap.language.english.words import STOP_WORDS, is_number, plain
from unswap.language.lexicon import Lexicon
from unswap.language.typos import bugs, slips
from unswap.repairs.noisy_channel.candidate_index import Sources
from unswap.repairs.noisy_channel.parse import Reading, read

RATES = (0, 0.08, 0.15, 0.25, 0.35)  # of a text's content words
KINDS = ("near", "near", "near", "far", "far", "wordnet", "wordnet", "wordnet", "typo", "typo")


@dataclass(frozen=True)
class Lesson:
    reading: Reading
    written: dict[int, str]  # by position, the original of each word that was tampered with

    def answers(self, position: int) -> np.ndarray:
        """Which are right: keeping the word, then each origin. If the true one is missing, any origin is."""
        words, truth = self.reading.origins[position].words, self.written.get(position)
        return np.array([truth is None, *(truth is not None and (truth == w or truth not in words) for w in words)])


def loss(log_odds: Tensor, right: Tensor) -> Tensor:
    """Cross-entropy over keeping each word and its origins. Both have a padded row for each word."""
    scores = torch.nn.functional.pad(log_odds, (1, 0))
    return (scores.logsumexp(1) - scores.masked_fill(~right, -torch.inf).logsumexp(1)).mean()


class Tamperer:
    def __init__(self, sources: Sources) -> None:
        self.sources, self._near = sources, dict[str, list[str]]()

    def lessons(self, sources: Sequence[str], rng: Random) -> list[Lesson]:
        texts = self._tampered(list(map(Text.parse, sources)), rng)
        lessons = []
        for text, reading in zip(texts, read([text.string for text in texts], self.sources)):
            spans = text.current_spans()
            owner = {at: position for position in text.changed for at in range(*spans[position])}
            touched = {at: owner.get(reading.text.spans[at][0]) for at in reading.origins}
            lessons.append(Lesson(reading, {at: plain(text.original(p)) for at, p in touched.items() if p is not None}))
        return lessons

    def _tampered(self, texts: list[Text], rng: Random) -> list[Text]:
        plans = []
        for text in texts:
            rate, kind = rng.choice(RATES), rng.choice(KINDS)
            words = {at: plain(text.original(at)) for at in range(len(text))}
            # Attacks mostly spare stop words.
            odds = {at: rate * (0.05 if word in STOP_WORDS else not is_number(word)) for at, word in words.items()}
            plans.append((kind, {at: word for at, word in words.items() if rng.random() < odds[at]}))
        self._look_up([word for _, words in plans for word in words.values()], self.sources.vectors)
        return [
            text.with_swaps(
                (at, match_case(new, text.original(at)))
                for at, word in words.items()
                if (new := self._edit(word, kind, rng))
            )
            for text, (kind, words) in zip(texts, plans)
        ]

    def _edit(self, word: str, kind: str, rng: Random) -> str | None:
        options = self._near[word]
        if kind == "typo":
            options = slips(word, rng) + bugs(word, rng)[:1]
        elif kind == "wordnet":
            options = wordnet().synonyms(word)
        elif kind == "far" and options:  # two steps away, as an attacker's own lexicon would differ from ours
            self._look_up([between := rng.choice(options)], self.sources.vectors)
            options = self._near[between]
        options = [new for new in options if plain(new) != word and "_" not in new]
        return rng.choice(options) if options else None

    def _look_up(self, words: list[str], lexicon: Lexicon) -> None:
        new = [word for word in dict.fromkeys(words) if word not in self._near]
        for word, near in zip(new, lexicon.neighbors(new)):
            self._near[word] = [other for other, cosine in near if cosine >= 0.5 and wordnet().same_class(word, other)]
