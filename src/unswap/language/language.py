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
    """The word lists, thesaurus and default models of one language. Pass it as `language=`, in place of a code.

    Args:
        code: Its ISO 639-1 code, as the library wordfreq takes it.
        name: Its name, for messages.
        alphabet: The letters that a typo may add.
        stop_lists: Lists of stop words by name, since a published attack names its own.
        negations: The words that negate their neighbours.
        negation_endings: Endings that make a word a negation, as "n't" does.
        reversing_prefixes: Prefixes that make a near neighbour mean something else, as in "misuse".
        number_words: Numbers that are spelt out.
        open_thesaurus: Returns the synonyms and parts of speech. It is called when they are first needed.
        lexicon_path: The built-in lexicon, as made by `unswap lexicon build`.
        encoder: The Hub name of the default sentence encoder.
        masked_lm: The Hub name of the default masked language model.
        passages: Harmless sentences, which an attacker puts around a text to get it past a guard.
        word_pattern: What counts as one word.

    Example:
        from dataclasses import replace
        from unswap.language.languages import open_language

        english = open_language("en")
        medical = replace(english, negations=english.negations | {"denies", "absent"})
        unswap.audit("model/", "notes.csv", language=medical)
    """

    code: str
    name: str
    alphabet: str
    stop_lists: Mapping[str, frozenset[str]]
    negations: frozenset[str]
    negation_endings: tuple[str, ...] = ()
    reversing_prefixes: tuple[str, ...] = ()
    number_words: frozenset[str]
    open_thesaurus: Callable[[], Thesaurus]
    lexicon_path: Path
    encoder: str
    masked_lm: str
    passages: tuple[str, ...] = ()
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
        parts = plain(word).split("-")
        return any(map(str.isdigit, word)) or not self.number_words.isdisjoint(parts)

    def __getstate__(self) -> dict[str, Any]:
        """Ray sends it to a worker without the thesaurus that it has opened."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __repr__(self) -> str:
        return f"Language({self.code!r})"
