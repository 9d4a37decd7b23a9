"""Which Latin letters a character can stand for, from Unicode's names, decompositions and confusables."""

import unicodedata
from functools import lru_cache
from string import ascii_letters

import regex
from confusable_homoglyphs.confusables import confusables_data

_REMEMBERED = 4096  # characters
_MARK = regex.compile(r"\p{M}")
# Fonts that Unicode does not decompose: small capitals, letters in black circles or squares, and those of flags.
_FONT_NAME = regex.compile(r"(?:LATIN (?:LETTER SMALL CAPITAL|SMALL LETTER|CAPITAL LETTER)|SYMBOL LETTER) ([A-Z])$")
_VARIANT_NAME = regex.compile(r"LATIN .*?\b([A-Z])\b")  # such as LATIN CAPITAL LETTER B WITH HOOK
_GREEK_NAME = regex.compile(r"GREEK \w+ LETTER ([A-Z])")  # EPSILON passes for an e, and TAU for a t
_TURNED_NAME = regex.compile(r"LATIN .* TURNED ([A-Z])$")
_TURNED_ASCII = dict(zip("bqdpnu\u0183\u027e\u05df\u02d9\u00bf\u00a1", "qbpdungjl.?!", strict=True))
_OUTLINED_A = 0x1CCD6  # Unicode 16 added these capitals, which Python 3.11 has no names for
_LETTERS = 26


@lru_cache(_REMEMBERED)
def without_font(character: str) -> str:
    """The ASCII character of which this is a styled form, or else the character itself."""
    decomposed = unicodedata.normalize("NFKC", character)
    if len(decomposed) == 1 and decomposed.isascii():
        return decomposed
    if 0 <= ord(character) - _OUTLINED_A < _LETTERS:
        return chr(ord("A") + ord(character) - _OUTLINED_A)
    name = unicodedata.name(character, "")
    named = _FONT_NAME.search(name)
    if not named or name.startswith(("TAG", "COMBINING")):
        return character
    return named[1] if "CAPITAL LETTER" in name else named[1].lower()


@lru_cache(_REMEMBERED)
def look_alikes(character: str) -> tuple[str, ...]:
    """The small ASCII letters that `character` passes for, likeliest first. A ligature passes for several at once."""
    forms = [without_font(character), unaccented(unicodedata.normalize("NFKC", character))]
    for near in _confusables(unaccented(character)):
        forms += [near, without_font(near) if len(near) == 1 else near, _named_letter(near)]
    forms.append(_named_letter(character))
    letters = [form.lower() for form in forms if form and set(form) <= set(ascii_letters)]
    if letters[:1] == ["l"]:  # Unicode files every upright stroke under l
        letters.insert(0 if character.isupper() else 1, "i")
    return tuple(dict.fromkeys(letters))


@lru_cache(_REMEMBERED)
def turned_over(character: str) -> str:
    """What the character is in a text that is written upside down."""
    named = _TURNED_NAME.search(unicodedata.name(character, ""))
    return named[1].lower() if named else _TURNED_ASCII.get(character, character)


def unaccented(word: str) -> str:
    # Loose marks go first, since normalising sorts a run of them in quadratic time.
    return _MARK.sub("", unicodedata.normalize("NFD", _MARK.sub("", word)))


def _confusables(character: str) -> list[str]:
    """Those of its other letter case come last."""
    cases = character, character.swapcase()
    return [unaccented(alike["c"]) for case in cases for alike in confusables_data.get(case, ())]


def _named_letter(character: str) -> str:
    name = unicodedata.name(character, "") if len(character) == 1 else ""
    named = _VARIANT_NAME.match(name) or _GREEK_NAME.match(name)
    return named[1] if named else ""
