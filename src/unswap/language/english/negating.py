"""Find what negates a word or a phrase: a prefix, a suffix, or a negation however it is typed."""

from functools import lru_cache

import regex

from unswap.core.text import plain
from unswap.language.english.wordnet import BITS, wordnet
from unswap.language.language import Language

_ALWAYS = ("non", "un", "anti")
_SOMETIMES = ("in", "im", "il", "ir", "dis", "de", "mis", "mal", "a", "ab")  # they also open "income" and "display"
_DIRECTIONS = ("hyper", "hypo", "over", "under")
_SUFFIX = regex.compile(r"(?<=...)(?:less(?:ly|ness)?|-?free)$")
_SHORTEST_STEM = 3
_DESCRIBING = BITS["JJ"] | BITS["RB"]

_TYPED = "havent hasnt hadnt mustnt neednt shant nt nope nah naw noo nooo nvr neva nothin nuthin dunno"
_DETACHED = "un anti dis less hyper hypo"
_NEGATING_WORDS = frozenset([*_TYPED.split(), *_DETACHED.split()])
# "can t", "ca n't", "didn ` t", "isn&#39;t" and "didnot": what became of an apostrophe varies.
_BROKEN_CONTRACTION = regex.compile(
    r"\b(?:do|does|did|is|are|was|were|has|have|had|ca|wo|ai|sha|could|would|should|must|need)"
    r"(?: ?n(?:\W|#39;|apos;){1,4}t|not)\b",
    regex.IGNORECASE,
)


def negates(word: str, language: Language) -> bool:
    """Whether `word`, standing alone, negates its neighbours."""
    return language.is_negation(word) or plain(word) in _NEGATING_WORDS


def in_broken_contractions(text: str) -> set[int]:
    """The offsets of the characters of every negation whose apostrophe is lost or set apart."""
    return {at for match in _BROKEN_CONTRACTION.finditer(text) for at in range(*match.span())}


@lru_cache(1 << 16)  # a repair asks about the same origins for many words
def polarity(word: str, language: Language) -> str:
    """Of a word in its plain form: "not" if a part negates it, a prefix such as "hypo" that has an opposite, or ""."""
    if any(negates(part, language) for part in word.split("-")) or _SUFFIX.search(word):
        return "not"
    for prefix in _DIRECTIONS:
        if _stem(word, prefix):
            return prefix
    if any(_stem(word, prefix) for prefix in _ALWAYS):
        return "not"
    for prefix in _SOMETIMES:
        stem = _stem(word, prefix)
        if stem and _is_opposite(word, stem):
            return "not"
    return ""


def _is_opposite(word: str, stem: str) -> bool:
    english = wordnet()
    both_describe = word in english and bool(english.tags(word) & english.tags(stem) & _DESCRIBING)
    return both_describe or english.are_antonyms(word, stem)


def _stem(word: str, prefix: str) -> str | None:
    """The English word that follows `prefix`, if there is one."""
    stem = word.removeprefix(prefix).removeprefix("-")
    return stem if word.startswith(prefix) and len(stem) >= _SHORTEST_STEM and stem in wordnet() else None
