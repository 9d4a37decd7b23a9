"""See through invisible characters and look-alike letters."""

import unicodedata
from functools import lru_cache

import regex
from confusable_homoglyphs.confusables import confusables_data

from unswap.language.typos import HOMOGLYPHS

_INVISIBLE = r"\p{Default_Ignorable_Code_Point}"
_LETTER = r"\p{L}\p{N}\p{M}"
# Wider than core.text.WORD, which would cut a disguised word in two: at an invisible character, or at a mark that looks
# like an x or a hyphen. Without those, both give the same words.
DISGUISED_WORD = regex.compile(
    rf"(?:[\p{{L}}\p{{N}}]|\u00d7(?=\p{{L}}))(?:[{_LETTER}{_INVISIBLE}_'\u2019*@\u00d7\u02d7-]*[{_LETTER}\u00d7])?"
)
_HIDDEN = regex.compile(_INVISIBLE)
_MARK = regex.compile(r"\p{M}")
_KNOWN = {alike: letter for letter, alike in HOMOGLYPHS.items() if not alike.isascii() and not letter.isdigit()}


def undisguised(word: str) -> str | None:
    """The ASCII word that `word` looks like, if there is one. An accented letter is taken for what it is."""
    letters = "".join(map(_ascii, _HIDDEN.sub("", word)))
    return letters if letters.isascii() else None


def only_hides(word: str) -> bool:
    """Whether the disguise is invisible characters in ASCII, which no language needs."""
    return _HIDDEN.sub("", word).isascii()


def unaccented(word: str) -> str:
    # Loose marks go first, since normalising sorts a run of them in quadratic time.
    return _MARK.sub("", unicodedata.normalize("NFD", _MARK.sub("", word)))


@lru_cache(4096)
def _ascii(character: str) -> str:
    if character.isascii() or character == "\u2019":
        return character.replace("\u2019", "'")
    if character in _KNOWN:
        return _KNOWN[character]
    alikes = [unicodedata.normalize("NFKC", character)]
    alikes += [alike["c"] for alike in confusables_data.get(character, ())]
    letter = next((alike for alike in alikes if alike.isascii() and alike.isalpha()), character)
    return "I" if letter == "l" and character.isupper() else letter  # Unicode files every upright stroke under l
