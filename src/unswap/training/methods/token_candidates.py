"""The words in a row of token ids, and the tokens of what an attacker could write in their place."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import chain
from math import gcd
from random import Random
from typing import Any, NamedTuple

import numpy as np

from unswap.core.text import plain
from unswap.language.candidates import Candidates
from unswap.language.typos import bugs, homoglyphs


class Word(NamedTuple):
    start: int
    stop: int
    text: str  # with the space before it, if its first token has one


class Options(NamedTuple):
    """Replacements, with their tokens laid end to end."""

    tokens: np.ndarray
    lengths: np.ndarray

    def pick(self, index: int) -> list[int]:
        start = self.lengths[:index].sum()
        return self.tokens[start : start + self.lengths[index]].tolist()


class Substitutes:
    def __init__(self, tokenizer: Any, candidates: Candidates) -> None:
        self.tokenizer = tokenizer
        self.candidates = candidates
        self.language = candidates.language
        self._special = set(tokenizer.all_special_ids)
        self._spelling, self._tokens = cache(self._spell), lru_cache(1 << 18)(self._encode)
        self._synonyms: dict[str, Options] = {}

    def words(self, ids: Sequence[int]) -> list[Word]:
        """Those that can change without changing the label: no stop word, negation or number."""
        words: list[Word] = []
        for at, piece in enumerate(map(self._spelling, ids)):
            if piece.isalnum() and words and words[-1].stop == at:
                words[-1] = Word(words[-1].start, at + 1, words[-1].text + piece)
            elif piece.strip().isalnum() or piece == " ":
                words.append(Word(at, at + 1, piece))
        return [word for word in words if self._is_content(word.text.strip())]

    def synonyms(self, words: Sequence[str]) -> list[Options]:
        """Each word's neighbours in the lexicon and its WordNet synonyms."""
        new = [word for word in dict.fromkeys(words) if word not in self._synonyms]
        for word, near in zip(new, self.candidates.neighbors_in_class([word.strip() for word in new])):
            old = word.strip()
            kept = (
                other
                for other in (*near, *self.candidates.synonyms(old))
                if plain(other) != plain(old)
                and not self.language.is_negation(other)
                and not self.language.thesaurus.are_antonyms(old, other)
            )
            self._synonyms[word] = self._options(word, kept)
        return [self._synonyms[word] for word in words]

    def typos(self, word: str, rng: Random) -> Options:
        old = word.strip()
        alike = homoglyphs(old)
        slips = self.candidates.slips(old, rng)
        return self._options(word, slips + bugs(old, rng)[:1] + rng.sample(alike, min(len(alike), 1)))

    def _is_content(self, word: str) -> bool:
        own = self.language
        return len(word) > 2 and not (own.is_stop_word(word) or own.is_negation(word) or own.is_number(word))

    def _options(self, word: str, others: Iterable[str]) -> Options:
        space = " " * word.startswith(" ")
        # One unknown token and three have the same mean embedding, so rounding alone would pick between them.
        by_mean: dict[tuple[int, ...], list[int]] = {}
        for other in others:
            if tokens := self._tokens(space + other):
                by_mean.setdefault(_proportions(tokens), tokens)
        by_mean.pop(_proportions(self._tokens(word)), None)
        rows = list(by_mean.values())
        return Options(np.fromiter(chain.from_iterable(rows), np.int32), np.fromiter(map(len, rows), np.int32))

    def _encode(self, word: str) -> list[int]:
        return self.tokenizer.encode(word, add_special_tokens=False)

    def _spell(self, token: int) -> str:
        """What a token adds to a text. Only after another does it show whether it starts a word."""
        if token in self._special:
            return ""
        before = self._tokens("a")
        return self.tokenizer.decode([*before, token]).removeprefix(self.tokenizer.decode(before))


def _proportions(tokens: list[int]) -> tuple[int, ...]:
    """Equal for rows that hold the same tokens in the same proportions."""
    ordered = sorted(tokens)
    return tuple(ordered[:: gcd(*map(ordered.count, ordered)) or 1])
