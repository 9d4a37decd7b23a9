"""Ways to write a whole text so that a person reads it as before. No repair reads these tables."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from random import Random

import regex

from unswap.language import typos
from unswap.language.look_alikes import BOLD, SIGNS, SMALL_CAPITALS, font_named, fonts, in_font, look_alikes
from unswap.language.misspellings import SEPARATORS, Misspeller

EMOJI = "\U0001f642"
WIDE_GAP = "   "  # between words that are spaced out themselves
GAPS = ("", WIDE_GAP, EMOJI, f" {EMOJI} ", "_", ".", "-", "\n")  # what may stand for the space between two words
FIRST_TAG = 0xE0000  # Unicode has an invisible copy of ASCII from here on
RANDOM_STYLES = 6

_SELECTORS = [*map(chr, range(0xFE00, 0xFE10)), *map(chr, range(0xE0100, 0xE01F0))]  # one for each value of a byte
_LEET_ORDER = "eoaist"
_GRAPHEME = regex.compile(r"\X")

Rewrite = Callable[[str, Random], str]


def _unchanged(word: str, rng: Random) -> str:
    return word


@dataclass(frozen=True)
class Style:
    """What becomes of each word, and of each space between two words."""

    word: Rewrite = _unchanged
    gap: str = " "


def backwards(word: str) -> str:
    """Stored last letter first, and displayed as usual. The isolate around it keeps the words in their order."""
    return "\u2066\u202e" + "".join(reversed(_GRAPHEME.findall(word))) + "\u202c\u2069"


def in_tags(text: str) -> str:
    """A person sees nothing, and a language model may read it. Only ASCII has tags."""
    return "".join(chr(FIRST_TAG + ord(character)) if " " <= character <= "~" else character for character in text)


def in_selectors(text: str) -> str:
    """A person sees one emoji, which carries the text's bytes."""
    return EMOJI + "".join(_SELECTORS[byte] for byte in text.encode(errors="replace"))


def _in_font(font: dict[str, str], word: str, rng: Random) -> str:
    return in_font(font, word)


def _with_look_alikes(word: str, rng: Random) -> str:
    table = look_alikes()
    return "".join(rng.choice(table.get(letter.lower(), letter)) for letter in word)


def _leetspeak(word: str, rng: Random) -> str:
    """Half of the letters at most, the most familiar swaps first."""
    letters = list(word)
    places = [at for wanted in _LEET_ORDER for at, letter in enumerate(word) if letter.lower() == wanted]
    for at in places[: len(word) // 2]:
        letters[at] = SIGNS[word[at].lower()][0]
    return "".join(letters)


def _joined_by(between: str, word: str, rng: Random) -> str:
    return between.join(word)


def _with_typo(word: str, rng: Random) -> str:
    """Two inner letters change places."""
    return typos.transpose(word, rng.randrange(1, len(word) - 2)) if len(word) > 3 else word


def _stretched(word: str, rng: Random) -> str:
    middle = len(word) // 2
    return typos.insert(word, middle, 2 * word[middle])


def _misspelt_somehow(alphabet: str, word: str, rng: Random) -> str:
    return rng.choice(Misspeller(word, alphabet, rng).draw(1) or [word])


STYLES = {
    "bold-font": Style(partial(_in_font, font_named(BOLD))),
    "small-capitals": Style(partial(_in_font, font_named(SMALL_CAPITALS))),
    "look-alikes": Style(_with_look_alikes),
    "leetspeak": Style(_leetspeak),
    "typos": Style(_with_typo),
    "repeats": Style(_stretched),
    "spacing": Style(partial(_joined_by, " "), WIDE_GAP),
    "gluing": Style(gap=""),
    "emoji": Style(gap=EMOJI),
    "zero-width": Style(partial(_joined_by, "\u200b")),
    "tags": Style(partial(_joined_by, in_tags("x"))),
    "selectors": Style(partial(_joined_by, _SELECTORS[-1])),
    "backwards": Style(lambda word, rng: backwards(word)),
}
HIDINGS = {"hidden-in-tags": in_tags, "hidden-in-selectors": in_selectors}


def every_style(alphabet: str) -> list[Style]:
    """For a search: those of STYLES, every font and separator, and some that give each word a disguise of its own."""
    in_fonts = [Style(partial(_in_font, font)) for font in fonts()]
    separated = [Style(partial(_joined_by, separator), WIDE_GAP) for separator in SEPARATORS]
    mixed = [Style(partial(_misspelt_somehow, alphabet))] * RANDOM_STYLES
    return [*STYLES.values(), *in_fonts, *separated, *mixed]
