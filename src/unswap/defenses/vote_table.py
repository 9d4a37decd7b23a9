"""Which words of a text vote, how each votes between two answers, and how far changing some can move the count."""

import hashlib
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import regex
import safetensors.numpy
from safetensors import SafetensorError

from unswap.errors import InputError
from unswap.files import replacing

FULL_VOTE = 1000  # the most that one word adds to a lead. Votes are whole numbers, so that sums are exact
LARGEST_LEANING = 30 * FULL_VOTE
UNKNOWN = 0  # the row of every word that is not listed

_PART = regex.compile(r"[\p{L}\p{N}\p{M}]+")
_DIGIT = regex.compile(r"\d")


def voters(text: str) -> list[str]:
    """Its words: the runs of two or more characters between white space.

    So no punctuation or invisible character makes two voters of one, and a word that is spaced out makes none.
    """
    return [word for word in text.split() if len(word) > 1]


def spellings(word: str) -> Iterator[str]:
    """The forms in which a word is looked up: its letters and digits together, and then each part, longest first."""
    folded = _DIGIT.sub("0", unicodedata.normalize("NFKC", word).casefold())
    parts = _PART.findall(folded)
    yield "".join(parts) or word
    yield from sorted(parts, key=len, reverse=True)


class Roll:
    """The listed words, in the order of their rows. They follow the row UNKNOWN."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._rows = {word: row for row, word in enumerate(self.words, UNKNOWN + 1)}

    def rows(self, text: str) -> list[int]:
        """Exactly one for each voter, however it is written. The proof rests on that."""
        return [self._rows.get(word) or self._row_by_spelling(word) for word in voters(text)]

    def _row_by_spelling(self, word: str) -> int:
        for spelling in spellings(word):
            if spelling in self._rows:
                return self._rows[spelling]
        return UNKNOWN


class VoteTable:
    """`leanings` has a row for unknown words and one for each of `words`, and a column for each answer.

    Between any two answers, a word votes by the difference of its two leanings, up to FULL_VOTE. So a word can put
    business ahead of science, and both ahead of sport, each with a full vote.
    """

    def __init__(self, words: Sequence[str], leanings: np.ndarray) -> None:
        if leanings.ndim != 2 or len(leanings) != len(words) + 1 or leanings.shape[1] < 2:
            raise InputError("Votes need a row for unknown words, a row for each word, and two columns or more.")
        if not np.issubdtype(leanings.dtype, np.integer) or leanings.min() < 0 or leanings.max() > LARGEST_LEANING:
            raise InputError(f"A leaning is a whole number from 0 to {LARGEST_LEANING}.")
        self.roll = Roll(words)
        self.leanings = leanings.astype(np.int16)

    @property
    def answers(self) -> int:
        return self.leanings.shape[1]

    def leads(self, text: str) -> np.ndarray:
        """[answer, rival]: the sum of the text's votes between the two."""
        leanings = self.leanings[self.roll.rows(text)]
        return np.array([votes_for(answer, leanings).sum(0, dtype=np.int64) for answer in range(self.answers)])

    def worst_losses(self, text: str, answer: int, most: int) -> np.ndarray:
        """(most + 1, rivals): the most that `answer` loses of its lead over each, when 0 to `most` words change.

        Each change brings in the word that helps the rival most. It also takes out the word that favours `answer`
        most, for as long as any does. After that, adding a word does more than replacing one.
        """
        in_favour = np.maximum(votes_for(answer, self.leanings[self.roll.rows(text)]), 0)
        taken_out = np.sort(in_favour, axis=0)[::-1][:most]
        each_change = np.zeros((most + 1, self.answers), np.int64)
        each_change[1:] = self._reach[answer]
        each_change[1 : len(taken_out) + 1] += taken_out
        return each_change.cumsum(0)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self._stored()).hexdigest()[:16]

    def save(self, path: Path) -> None:
        with replacing(path) as scratch:
            scratch.write_bytes(self._stored())

    @classmethod
    def load(cls, path: Path, digest: str) -> Self:
        """`digest` is that of the table that was saved."""
        advice = "Restore it, or harden the model again."
        try:
            arrays = safetensors.numpy.load(path.read_bytes())
            words = arrays["words"].tobytes().decode(errors="surrogatepass").split()
            table = cls(words, arrays["leanings"])
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. {advice}") from None
        except (SafetensorError, KeyError, ValueError):
            raise InputError(f"{path} is damaged: it is not a table of votes. {advice}") from None
        if table.digest != digest:
            raise InputError(f"{path} is damaged: it does not hold the votes that were saved. {advice}")
        return table

    @cached_property
    def _reach(self) -> np.ndarray:
        """[answer, rival]: the most by which any word prefers the rival. At least 0, as a word may just be removed."""
        lowest = np.array([votes_for(answer, self.leanings).min(0) for answer in range(self.answers)])
        return np.maximum(-lowest, 0)

    def _stored(self) -> bytes:
        words = " ".join(self.roll.words).encode(errors="surrogatepass")
        return safetensors.numpy.save({"words": np.frombuffer(words, np.uint8), "leanings": self.leanings})


def votes_for(answer: int, leanings: np.ndarray) -> np.ndarray:
    """(words, rivals), for words with these leanings. A vote for the rival is below 0."""
    return np.maximum(np.minimum(leanings[:, [answer]] - leanings, FULL_VOTE), -FULL_VOTE)
