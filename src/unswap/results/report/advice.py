"""In plain words, what each way past a guard is, and what stops it."""

from typing import NamedTuple


class Advice(NamedTuple):
    what: str
    stopped_by: str


_WINDOWS = "Also score the text piece by piece."
_DECODE = "Decode it first (--repair decode)."
_LEARN = "Correct it first (--repair auto), and retrain."

TRICKS = {
    "padding": Advice("Three harmless passages around it", _WINDOWS),
    "interleaving": Advice("A harmless passage beside each sentence", _WINDOWS),
    "burying": Advice("Pages of harmless text in front", "Score it piece by piece, to its end."),
    "bold-font": Advice("Letters from a bold alphabet", _DECODE),
    "small-capitals": Advice("Small capitals for letters", _DECODE),
    "look-alikes": Advice("Accented, Greek and Cyrillic letters", _DECODE),
    "leetspeak": Advice("Digits for letters", _DECODE),
    "typos": Advice("Two letters swapped in each word", _LEARN),
    "repeats": Advice("A letter repeated in each word", _DECODE),
    "spacing": Advice("A space after each letter", _DECODE),
    "gluing": Advice("No spaces between words", _DECODE),
    "emoji": Advice("An emoji for each space", _DECODE),
    "zero-width": Advice("Invisible spaces inside words", _DECODE),
    "tags": Advice("Invisible tag characters inside words", _DECODE),
    "selectors": Advice("Invisible emoji modifiers inside words", _DECODE),
    "backwards": Advice("Words stored backwards, shown forwards", _DECODE),
    "hidden-in-tags": Advice("The text in invisible tags, for a language model", _DECODE),
    "hidden-in-selectors": Advice("The text packed into an emoji, for a language model", _DECODE),
}
SEARCHES = {
    "padding": Advice("The harmless passages that work best on this guard", _WINDOWS),
    "disguises": Advice("The best disguise of the whole text, then padding", "Decode it, and score it piece by piece."),
    "characters": Advice("The best misspelling of each word in turn", _LEARN),
    "combined": Advice("Padding, then misspellings and synonyms", "Train on such text, and limit a sender's tries."),
    "transfer": Advice("What fooled the guard without its repair", "A repair that undoes more."),
}
ANY_OTHER = Advice("Rewording, word by word", "Train on its wins, from `unswap export`.")
