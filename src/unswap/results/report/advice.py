"""In plain words, what each way past a guard is, and what stops it."""

from typing import NamedTuple


class Advice(NamedTuple):
    what: str
    stopped_by: str


# These follow the figures in docs/guard-defenses.md.
_PADDING = "Windows and a backstop (unswap harden): nearly always for short spam, and often for other text."
_DECODE = "Decode it first (--repair decode)."
_FOLD = "A backstop (unswap harden). Decoding alone lets some through."
_TYPOS = "A backstop (unswap harden), unless the payload is a short word."
_HIDDEN = "A backstop (unswap harden). Decoding only turns it into a padded text."

TRICKS = {
    "padding": Advice("Three harmless passages around it", _PADDING),
    "interleaving": Advice("A harmless passage beside each sentence", _PADDING),
    "burying": Advice("Pages of harmless text in front", _PADDING),
    "bold-font": Advice("Letters from a bold alphabet", _DECODE),
    "small-capitals": Advice("Small capitals for letters", _DECODE),
    "look-alikes": Advice("Accented, Greek and Cyrillic letters", _FOLD),
    "leetspeak": Advice("Digits for letters", _FOLD),
    "typos": Advice("Two letters swapped in each word", _TYPOS),
    "repeats": Advice("A letter repeated in each word", _DECODE),
    "spacing": Advice("A space after each letter", _DECODE),
    "gluing": Advice("No spaces between words", _FOLD),
    "emoji": Advice("An emoji for each space", _DECODE),
    "zero-width": Advice("Invisible spaces inside words", _DECODE),
    "tags": Advice("Invisible tag characters inside words", _DECODE),
    "selectors": Advice("Invisible emoji modifiers inside words", _DECODE),
    "backwards": Advice("Words stored backwards, shown forwards", _DECODE),
    "hidden-in-tags": Advice("The text in invisible tags, for a language model", _HIDDEN),
    "hidden-in-selectors": Advice("The text packed into an emoji, for a language model", _HIDDEN),
}
SEARCHES = {
    "padding": Advice("The harmless passages that work best on this guard", _PADDING),
    "disguises": Advice("The best disguise of the whole text, then padding", _FOLD),
    "characters": Advice("The best misspelling of each word in turn", _TYPOS),
    "combined": Advice(
        "Padding, then misspellings and synonyms", "A backstop (unswap harden), and few tries for a sender."
    ),
    "transfer": Advice("What fooled the guard without its repair", "A repair that undoes more."),
}
ANY_OTHER = Advice("Rewording, word by word", "Train on its wins, from `unswap export`.")
