"""What a word's capitals say: the likelier it is a name, the more evidence an edit needs."""

from math import inf

import numpy as np
import regex

from unswap.core.text import Text
from unswap.language.english.wordnet import wordnet
from unswap.language.english.words import STOP_WORDS, plain
from unswap.language.usage import Usage
from unswap.repairs.noisy_channel.meaning import NOUN, may_be_name
from unswap.repairs.noisy_channel.weights import SYNONYM

DOUBT = 2.5  # the log-odds taken from an edit of a word that may be a name
IN_USE = -16.5  # the log-share above which a short capitalised string is a name rather than a typo
SHORT = 5  # letters; a name this short is often one slip from some word

_TITLES = frozenset(["mr", "mrs", "ms", "dr", "prof", "sir", "dear"])
_NEW_SENTENCE = regex.compile(r"[.!?\n]")


def name_penalties(text: Text, position: int, kinds: np.ndarray, usage: Usage) -> np.ndarray:
    """The log-odds to take from each origin of the word at `position`. Infinity forbids the edit."""
    return np.where(kinds == SYNONYM, *_penalties(text, position, usage))


def _penalties(text: Text, position: int, usage: Usage) -> tuple[float, float]:
    """For a synonym, and for another spelling."""
    word = text.word(position)
    before = text.word(position - 1) if position else ""
    after = text.word(position + 1) if position + 1 < len(text) else ""
    if plain(before) in _TITLES and plain(word) not in STOP_WORDS:
        return inf, DOUBT if word.islower() else inf
    is_shouted = word.isupper() and any(len(other) > 1 and other.isupper() for other in (before, after))
    if is_shouted or not word[0].isupper():
        return 0, 0

    doubt = 0 if _opens_sentence(text, position) else DOUBT
    capitalised = [other for other in (before, after) if other[:1].isupper() and plain(other) not in STOP_WORDS]
    for_synonym = inf if capitalised or wordnet().tags(word) & NOUN else doubt
    if any(other in usage and may_be_name(other) for other in capitalised):
        return for_synonym, inf
    if len(word) > SHORT:
        return for_synonym, doubt
    is_acronym = word.isupper()
    if is_acronym or usage.log_share(word) > IN_USE:
        return for_synonym, inf
    return for_synonym, 2 * DOUBT if capitalised else DOUBT


def _opens_sentence(text: Text, position: int) -> bool:
    if position == 0:
        return True
    gap = text.source[text.spans[position - 1][1] : text.spans[position][0]]
    return bool(_NEW_SENTENCE.search(gap))
