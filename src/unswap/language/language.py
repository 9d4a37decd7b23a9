"""All that unswap knows of a language, as one value."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import regex

from unswap.core.text import WORD, Input, Text, plain


class Thesaurus(Protocol):
    """Words may be given in any letter case."""

    def __contains__(self, word: str) -> bool: ...

    def synonyms(self, word: str) -> list[str]: ...

    def are_antonyms(self, word: str, other: str) -> bool: ...

    def same_class(self, word: str, other: str) -> bool:
        """Whether both can be one part of speech."""

    def same_form(self, word: str, other: str) -> bool:
        """Whether both can also have one inflection."""

    def may_be_name(self, word: str) -> bool:
        """True of an unknown word too."""

    def is_common(self, word: str) -> bool:
        """Whether it is known as something other than a name."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Language:
    code: str  # ISO 639-1, as the library wordfreq takes it
    name: str
    alphabet: str  # the letters that a typo may add
    stop_lists: Mapping[str, frozenset[str]]  # a published recipe names its own
    negations: frozenset[str]
    negation_endings: tuple[str, ...] = ()
    reversing_prefixes: tuple[str, ...] = ()  # which make a near neighbour mean something else, as in "misuse"
    number_words: frozenset[str]
    open_thesaurus: Callable[[], Thesaurus]
    lexicon_path: Path
    encoder: str  # a sentence encoder's Hub name
    masked_lm: str
    word_pattern: regex.Pattern = WORD

    @cached_property
    def thesaurus(self) -> Thesaurus:
        return self.open_thesaurus()

    @cached_property
    def stop_words(self) -> frozenset[str]:
        """Those of any list."""
        return frozenset().union(*self.stop_lists.values())

    def parse(self, value: Input) -> Text:
        return Text.parse(value, self.word_pattern)

    def is_stop_word(self, word: str) -> bool:
        return plain(word) in self.stop_words

    def is_negation(self, word: str) -> bool:
        return plain(word) in self.negations or plain(word).endswith(self.negation_endings)

    def is_number(self, word: str) -> bool:
        return any(map(str.isdigit, word)) or not self.number_words.isdisjoint(plain(word).split("-"))

    def __getstate__(self) -> dict[str, Any]:
        """Ray sends it to a worker without the thesaurus that it has opened."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __repr__(self) -> str:
        return f"Language({self.code!r})"
