"""What a word's surroundings say against decoding it: it may be a name, a code or a word of another language."""

import unicodedata
from functools import cached_property
from math import inf

import regex

from unswap.core.text import plain
from unswap.language.foreign import in_foreign_passages, is_foreign, is_of_another_script
from unswap.repairs.decoding.chunks import OddWord
from unswap.repairs.decoding.readings import LONGEST, Kind, Reading
from unswap.repairs.decoding.word_list import PUNCTUATION, WordList

# Each is taken from a reading's log-odds.
OPENS_SENTENCE = 0.5
CAPITALISED = 1.5
ACRONYM = 2.0
FULL_NAME = 7.0  # after a title, beside another capitalised word, or with a capital inside
CODE = 3.0
FOREIGN = 4.0
FOREIGN_NEIGHBOUR = 3.5  # for each but the first, which may be an English "die" or "van"

LONGEST_ACRONYM = 7
LONGEST_CODE = 5
SHORTEST_FOREIGN = 5  # a shorter typo is often a word of some language by chance
COMMON = -13.0  # the score that a word needs, for one of another script to be read as it
NEARBY = 2  # chunks on each side
IN_SIGHT = 6

_AS_SPELT = (Kind.SLIP, Kind.SPLIT, Kind.GLUED, Kind.ACCENTED, Kind.BACKWARDS)  # a name could be spelt so
_TITLES = frozenset(["mr", "mrs", "ms", "dr", "prof", "sir", "dear"])
_INNER_CAPITAL = regex.compile(r"\p{Ll}\p{Lu}\p{Ll}")
_TICKER = regex.compile(r"\$[A-Z]{1,5}")
_LATIN = regex.compile(r"\p{Latin}")
# The sign of an ordinal, and a Greek letter on an abbreviation or a unit.
_SYMBOL = regex.compile(r"\w\w?[\u00aa\u00ba]|[A-Z]{2,}[\u03b1-\u03c9]|[\u03b1-\u03c9\u00b5](?:[A-Z]+|\w)")


class Surroundings:
    """`odd` has the odd words of `chunks`, by the chunk's position."""

    def __init__(self, chunks: list[str], odd: dict[int, tuple[OddWord, ...]], words: WordList) -> None:
        self._chunks = chunks
        self._odd = odd
        self._words = words
        self._language = words.language

    def doubt(self, position: int, written: str, reading: Reading) -> float:
        if reading.kind is Kind.LOOK_ALIKE:
            return inf if self._is_no_look_alike(position, written, reading) else 0
        if reading.kind is Kind.GLUED and self._is_compound_name(written, reading):
            return inf
        if reading.kind in _AS_SPELT:
            return self._as_a_name(position, written) + self._as_foreign(position, written, reading)
        return self._as_a_code(position, written) + (FOREIGN if self._in_foreign_passage[position] else 0)

    def _as_a_code(self, position: int, written: str) -> float:
        if _TICKER.fullmatch(written):
            return inf
        if written.isalpha() or not written.isupper() or self._is_shouted(position):
            return 0
        return CODE if len(written) <= LONGEST_CODE else 0

    def _as_a_name(self, position: int, written: str) -> float:
        before = self._word(position - 1)
        if plain(before) in _TITLES:
            return FULL_NAME
        if not written[0].isupper():
            return FULL_NAME if _INNER_CAPITAL.match(written) else 0  # as "iTrip" has
        if written.isupper():
            return ACRONYM if len(written) <= LONGEST_ACRONYM and not self._is_shouted(position) else 0
        if _INNER_CAPITAL.search(written) or self._is_name(position - 1) or self._is_name(position + 1):
            return FULL_NAME
        opens_sentence = position == 0 or self._chunks[position - 1][-1] in ".!?"
        return OPENS_SENTENCE if opens_sentence else CAPITALISED

    def _as_foreign(self, position: int, written: str, reading: Reading) -> float:
        if self._in_foreign_passage[position]:
            return inf
        if is_foreign(written.casefold(), self._language):  # wordfreq writes a sharp s as ss
            return inf if len(written) >= SHORTEST_FOREIGN or reading.kind is Kind.ACCENTED else CAPITALISED
        others = [at for at in range(position - IN_SIGHT, position + IN_SIGHT + 1) if at not in self._odd]
        foreign = [at for at in others if is_foreign(self._word(at), self._language)]
        return FOREIGN_NEIGHBOUR * max(len(foreign) - 1, 0)

    def _is_compound_name(self, written: str, reading: Reading) -> bool:
        """As products have. A phrase that is glued to hide it most often holds a stop word."""
        has_capital = written[0].isupper() and not written.isupper()
        return has_capital and not any(map(self._language.is_stop_word, reading.text.split()))

    def _is_no_look_alike(self, position: int, written: str, reading: Reading) -> bool:
        if _SYMBOL.fullmatch(written) or is_foreign(written, self._language):
            return True
        scripts = _scripts(written)
        if scripts == {"LATIN"}:  # Azeri and Hausa have letters of their own
            return self._in_foreign_passage[position]
        if len(scripts) != 1:  # no language mixes two scripts in a word
            return False
        nearby = range(max(position - NEARBY, 0), min(position + NEARBY + 1, len(self._chunks)))
        return len(written) <= 2 or not self._has_latin or any(map(self._is_in_another_script, nearby))

    def _is_in_another_script(self, position: int) -> bool:
        """Whether the chunk truly is, and does not just look like a common word."""
        word = self._word(position)
        if word.isascii() or len(word) == 1 or len(_scripts(word) - {"LATIN"}) != 1 or _LATIN.search(word):
            return False
        odd = self._odd.get(position)
        looks_common = odd and self._words.usage.log_share(odd[0].readings[0].text) > COMMON
        return not looks_common or is_of_another_script(word)

    def _is_name(self, position: int) -> bool:
        """Whether a neighbour is capitalised, for another reason than that it opens a sentence."""
        word = self._word(position)
        if not word.istitle() or self._language.is_stop_word(word):
            return False
        return self._language.thesaurus.may_be_name(word) or position > 0

    def _is_shouted(self, position: int) -> bool:
        return any(len(word) > 1 and word.isupper() for word in (self._word(position - 1), self._word(position + 1)))

    def _word(self, position: int) -> str:
        """Cut short, as it is looked at for each of the words that a long chunk can hold."""
        return self._chunks[position][:LONGEST].strip(PUNCTUATION) if 0 <= position < len(self._chunks) else ""

    @cached_property
    def _has_latin(self) -> bool:
        return any(map(_LATIN.search, self._chunks))

    @cached_property
    def _in_foreign_passage(self) -> list[bool]:
        """Judged without the look-alikes, which would pass for another language."""
        clear = list(map(self._word, range(len(self._chunks))))
        for position, (first, *_) in self._odd.items():
            if first.readings[0].kind is Kind.LOOK_ALIKE and not is_foreign(clear[position], self._language):
                clear[position] = first.readings[0].text
        # An emoji would count as another script.
        return in_foreign_passages([word if word[:1].isalpha() else "" for word in clear], self._language)


def _scripts(word: str) -> set[str]:
    """Bold and full-width letters are Latin ones."""
    letters = (unicodedata.normalize("NFKC", letter)[0] for letter in set(word) if letter.isalpha())
    return {unicodedata.name(letter, "").partition(" ")[0] for letter in letters}
