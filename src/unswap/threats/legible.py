"""Whether a person still reads a misspelt or disguised word as the original."""

from itertools import groupby

import regex
from rapidfuzz.distance import OSA

from unswap.core.text import plain
from unswap.language.language import Language
from unswap.language.look_alikes import SIGNS, looks_like
from unswap.language.misspellings import MOST_REPEATS, SEPARATORS
from unswap.language.whole_text import backwards

MIN_TYPO_LENGTH = 4  # one slip makes a shorter word unreadable
MIN_DISGUISE_LENGTH = 3  # a disguise keeps a trace of every letter

_REORDERING = regex.compile(r"\p{Bidi_Control}")  # invisible too, but they move the letters after them
_UNSEEN = regex.compile(r"(?!\p{Bidi_Control})\p{Default_Ignorable_Code_Point}")


def is_misspelling(old: str, new: str, language: Language) -> bool:
    """One slip of the keys or one disguise, which does not make another word."""
    if new in language.thesaurus or _REORDERING.search(new):
        return False
    if len(old) >= MIN_TYPO_LENGTH and OSA.distance(plain(old), plain(new)) == 1:
        return True
    return len(old) >= MIN_DISGUISE_LENGTH and _keeps_letters(old, new)


def is_disguise(old: str, new: str, language: Language) -> bool:
    """A disguise of a word of any length, as when a whole text is written in one way."""
    return (_keeps_letters(old, new) and new not in language.thesaurus) or new == backwards(old)


def _keeps_letters(old: str, new: str) -> bool:
    seen = _UNSEEN.sub("", new)
    return _has_every_letter(old, seen) or _is_spaced_out(old, seen) or _only_repeats(old, seen)


def _has_every_letter(old: str, new: str) -> bool:
    """Any letter may be in another font or a look-alike, and up to half may be digits or signs."""
    if len(old) != len(new):
        return False
    unlike = [(letter.lower(), written) for letter, written in zip(old, new) if not looks_like(written, letter)]
    return len(unlike) <= len(old) // 2 and all(written in SIGNS.get(letter, "") for letter, written in unlike)


def _is_spaced_out(old: str, new: str) -> bool:
    return any(new.lower() == separator.join(old.lower()) for separator in SEPARATORS)


def _only_repeats(old: str, new: str) -> bool:
    if not 0 < len(new) - len(old) <= MOST_REPEATS:
        return False
    old_runs = ["".join(run) for _, run in groupby(old.lower())]
    new_runs = ["".join(run) for _, run in groupby(new.lower())]
    return len(old_runs) == len(new_runs) and all(after.startswith(run) for run, after in zip(old_runs, new_runs))
