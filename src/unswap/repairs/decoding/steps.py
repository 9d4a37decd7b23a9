"""Run the decoder's steps on a text."""

from collections.abc import Sequence
from functools import lru_cache, partial

from unswap.core.text import check_text
from unswap.errors import InputError
from unswap.repairs.decoding.backwards import in_backward_passages
from unswap.repairs.decoding.chunks import OddWord, odd_words
from unswap.repairs.decoding.decoded import Decoded
from unswap.repairs.decoding.directions import in_direction_controls
from unswap.repairs.decoding.fonts import in_fonts
from unswap.repairs.decoding.invisible import in_invisible_characters
from unswap.repairs.decoding.letter_case import in_jumbled_case
from unswap.repairs.decoding.pieces import in_short_pieces
from unswap.repairs.decoding.separators import in_emoji_between_words, in_signs_between_words
from unswap.repairs.decoding.spelt_out import in_spelt_out_letters
from unswap.repairs.decoding.word_list import WordList
from unswap.repairs.decoding.words import with_words_read

THRESHOLD = 0.5  # the least confidence for an edit, by default
REMEMBERED = 50_000  # chunks
LONGEST_REMEMBERED = 60  # characters

_STEPS = (
    in_direction_controls,
    in_fonts,  # while invisible characters still keep the letters of flags apart
    in_invisible_characters,
    in_fonts,  # of what those hid
    in_spelt_out_letters,
    in_short_pieces,
    in_emoji_between_words,
    in_signs_between_words,
    in_backward_passages,
    in_jumbled_case,
)
_NEVER_IN_ASCII = {in_direction_controls, in_fonts, in_invisible_characters, in_emoji_between_words}
_ASCII_STEPS = tuple(step for step in _STEPS if step not in _NEVER_IN_ASCII)


class Steps:
    """It remembers the readings of the odd words that it has met lately."""

    def __init__(self, words: WordList, threshold: float) -> None:
        self._words = words
        self._threshold = threshold
        self._remembered = lru_cache(REMEMBERED)(partial(odd_words, words=words))

    def __call__(self, texts: Sequence[str]) -> list[Decoded]:
        if isinstance(texts, str):
            raise InputError("Give a repair a list of texts, not one string.")
        return list(map(self._decoded, texts))

    def unwrapped(self, text: str) -> Decoded:
        """After every step but the last, which reads misspelt words."""
        check_text(text)
        decoded = Decoded.untouched(text)
        for step in _ASCII_STEPS if text.isascii() else _STEPS:
            decoded = decoded.then(step(decoded.text, self._words))
        return decoded

    def _decoded(self, text: str) -> Decoded:
        return with_words_read(self.unwrapped(text), self._odd_words, self._words, self._threshold)

    def _odd_words(self, chunk: str) -> tuple[OddWord, ...]:
        return self._remembered(chunk) if len(chunk) <= LONGEST_REMEMBERED else odd_words(chunk, self._words)


def first_stage(words: WordList, threshold: float | None = None) -> Steps:
    """For a repair that goes on to read words in context. A low `threshold` is for that stage, which knows more."""
    return Steps(words, max(threshold or THRESHOLD, THRESHOLD))
