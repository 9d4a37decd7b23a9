"""Remove the disguises of English words, and leave other scripts, symbols and emoji as they are."""

import unicodedata
from collections.abc import Sequence

import regex

from unswap.language.disguises import only_hides, unaccented, undisguised
from unswap.language.foreign import is_foreign, is_of_another_script
from unswap.repairs.noisy_channel.vocabulary import Vocabulary

COMMON = -13.0  # the log-share that an English word needs, for a word of another script to be read as it
NEARBY = 2  # words on each side
LONGEST_SYMBOL = 2  # letters

_EMOJI = r"\p{Extended_Pictographic}\ufe0f"
_SMALL_GREEK = r"[\u03b1-\u03c9]"
# An emoji that Unicode counts as a letter, the sign of an ordinal, and a Greek letter on an abbreviation.
_SYMBOL = regex.compile(
    rf"^{_EMOJI}|{_EMOJI}$|^\w\w?[\u00aa\u00ba]$|^[A-Z]{{2,}}{_SMALL_GREEK}$|^{_SMALL_GREEK}[A-Z]+$"
)
_LATIN = regex.compile(r"\p{Latin}")


def without_disguises(words: Sequence[str], vocabulary: Vocabulary) -> list[str]:
    """Each of a text's `words`, without its disguise if it has one."""
    clear = [_without_disguise(word, vocabulary) for word in words]
    in_other_script = {position for position, word in enumerate(words) if _is_in_one_other_script(word)}
    has_latin = any(_LATIN.search(word) for position, word in enumerate(clear) if position not in in_other_script)
    truly_foreign = {
        position
        for position in in_other_script
        if not (has_latin and _passes_for_english(words[position], clear[position], vocabulary))
    }
    for position in in_other_script:
        if not truly_foreign.isdisjoint(range(position - NEARBY, position + NEARBY + 1)):
            clear[position] = words[position]
    return clear


def _passes_for_english(word: str, clear: str, vocabulary: Vocabulary) -> bool:
    return clear != word and vocabulary.usage.log_share(clear) > COMMON and not is_of_another_script(word)


def _without_disguise(word: str, vocabulary: Vocabulary) -> str:
    """`word` without its disguise, if it is in use in no language and looks like a word that is in English."""
    if word.replace("\u2019", "'").isascii() or _SYMBOL.search(word):
        return word
    if only_hides(word):
        return undisguised(word) or word
    clear = undisguised(unaccented(word))
    if not clear or is_foreign(word, vocabulary.language):
        return word
    if unaccented(word) != word:  # names and loan words have accents
        is_plain_word = not vocabulary.wordnet.may_be_name(clear)
        return clear if is_plain_word and word not in vocabulary.usage else word
    # As Greek letters are in science.
    is_symbol = len(clear) <= LONGEST_SYMBOL and not any(letter.isascii() for letter in word)
    return clear if clear in vocabulary.usage and not is_symbol else word


def _is_in_one_other_script(word: str) -> bool:
    """Bold and full-width letters are Latin ones, and no language mixes two scripts in a word."""
    if word.isascii():
        return False
    letters = (unicodedata.normalize("NFKC", letter)[0] for letter in set(word) if letter.isalpha())
    scripts = {unicodedata.name(letter, "").partition(" ")[0] for letter in letters}
    return len(scripts) == 1 and scripts != {"LATIN"}
