"""What a word's capitals say: the likelier it is a name, the more evidence an edit needs."""

from math import inf
from typing import NamedTuple

import numpy as np
import regex

from unswap.core.text import Text, plain
from unswap.repairs.noisy_channel.meaning import NOUN
from unswap.repairs.noisy_channel.vocabulary import Vocabulary
from unswap.repairs.noisy_channel.weights import SYNONYM

DOUBT = 2.5  # the log-odds taken from an edit of a word that may be a name
FORBIDDEN = inf
IN_USE = -16.5  # the log-share above which a short capitalised string is a name rather than a typo
SHORT = 5  # letters; a name this short is often one slip from some word

_TITLES = frozenset(["mr", "mrs", "ms", "dr", "prof", "sir", "dear"])
_NEW_SENTENCE = regex.compile(r"[.!?\n]")


class _NamePenalty(NamedTuple):
    synonym: float
    spelling: float


def name_penalties(text: Text, position: int, kinds: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """The log-odds to take from each origin of the word at `position`. Infinity forbids the edit."""
    penalty = _penalty(text, position, vocabulary)
    return np.where(kinds == SYNONYM, penalty.synonym, penalty.spelling)


def _penalty(text: Text, position: int, vocabulary: Vocabulary) -> _NamePenalty:
    is_stop_word = vocabulary.language.is_stop_word
    word = text.word(position)
    before = text.word(position - 1) if position else ""
    if plain(before) in _TITLES and not is_stop_word(word):
        return _NamePenalty(synonym=FORBIDDEN, spelling=DOUBT if word.islower() else FORBIDDEN)
    if not word[0].isupper():
        return _NamePenalty(synonym=0, spelling=0)
    after = text.word(position + 1) if position + 1 < len(text) else ""
    is_shouted = word.isupper() and any(len(other) > 1 and other.isupper() for other in (before, after))
    if is_shouted:
        return _NamePenalty(synonym=0, spelling=0)

    doubt = 0 if _opens_sentence(text, position) else DOUBT
    capitalised_beside = [other for other in (before, after) if other[:1].isupper() and not is_stop_word(other)]
    is_noun = bool(vocabulary.wordnet.tags(word) & NOUN)
    return _NamePenalty(
        synonym=FORBIDDEN if capitalised_beside or is_noun else doubt,
        spelling=_spelling_penalty(word, capitalised_beside, doubt, vocabulary),
    )


def _spelling_penalty(word: str, capitalised_beside: list[str], doubt: float, vocabulary: Vocabulary) -> float:
    """For a capitalised word."""
    if any(other in vocabulary.usage and vocabulary.wordnet.may_be_name(other) for other in capitalised_beside):
        return FORBIDDEN
    if len(word) > SHORT:
        return doubt
    is_acronym = word.isupper()
    if is_acronym or vocabulary.usage.log_share(word) > IN_USE:
        return FORBIDDEN
    return 2 * DOUBT if capitalised_beside else DOUBT


def _opens_sentence(text: Text, position: int) -> bool:
    if position == 0:
        return True
    gap = text.source[text.spans[position - 1][1] : text.spans[position][0]]
    return bool(_NEW_SENTENCE.search(gap))
