"""Lift the disguises of English words, and leave other scripts, symbols and emoji as they are."""

import unicodedata
from collections.abc import Sequence

import regex

from unswap.language.disguises import only_hides, unaccented, undisguised
from unswap.language.english.wordnet import wordnet
from unswap.language.usage import Usage, is_foreign, is_of_another_script
from unswap.repairs.noisy_channel.meaning import may_be_name

COMMON = -13.0  # the log-share that an English word needs, for a word of another script to be read as it
NEARBY = 2  # words on each side

_EMOJI = r"\p{Extended_Pictographic}\ufe0f"
_SMALL_GREEK = r"[\u03b1-\u03c9]"
# An emoji that Unicode counts as a letter, the sign of an ordinal, and a Greek letter on an abbreviation.
_SYMBOL = regex.compile(
    rf"^{_EMOJI}|{_EMOJI}$|^\w\w?[\u00aa\u00ba]$|^[A-Z]{{2,}}{_SMALL_GREEK}$|^{_SMALL_GREEK}[A-Z]+$"
)
_LATIN = regex.compile(r"\p{Latin}")


def lifted(words: Sequence[str], usage: Usage) -> list[str]:
    """Each of a text's `words`, without its disguise if it has one."""
    clear = [_clear(word, usage) for word in words]
    other_script = list(map(_is_in_one_other_script, words))
    has_latin = any(_LATIN.search(word) for word, other in zip(clear, other_script) if not other)
    passes_for_english = [
        has_latin and new != old and usage.log_share(new) > COMMON and not is_of_another_script(old)
        for old, new in zip(words, clear)
    ]
    genuine = [other and not passes for other, passes in zip(other_script, passes_for_english)]
    for position, word in enumerate(words):
        if other_script[position] and any(genuine[max(position - NEARBY, 0) : position + NEARBY + 1]):
            clear[position] = word
    return clear


def _clear(word: str, usage: Usage) -> str:
    """`word` without its disguise, if it is in use in no language and looks like a word that is in English."""
    if word.replace("\u2019", "'").isascii() or _SYMBOL.search(word):
        return word
    if only_hides(word):
        return undisguised(word) or word
    if is_foreign(word) or not (clear := undisguised(unaccented(word))):
        return word
    if unaccented(word) != word:  # names and loan words have accents
        is_plain_word = clear in wordnet() and not may_be_name(clear)
        return clear if is_plain_word and word not in usage else word
    is_symbol = len(clear) < 3 and not any(letter.isascii() for letter in word)  # as Greek letters are in science
    return clear if clear in usage and not is_symbol else word


def _is_in_one_other_script(word: str) -> bool:
    """Bold and full-width letters are Latin ones, and no language mixes two scripts in a word."""
    if word.isascii():
        return False
    letters = (unicodedata.normalize("NFKC", letter)[0] for letter in set(word) if letter.isalpha())
    scripts = {unicodedata.name(letter, "").partition(" ")[0] for letter in letters}
    return len(scripts) == 1 and scripts != {"LATIN"}
