"""The constraints of the `evasion` threat: the payload stays legible, and its links and numbers stay as they are."""

from collections.abc import Collection
from dataclasses import dataclass

import regex

from unswap.core.text import Edit, Text
from unswap.language.addresses import ADDRESS, in_addresses
from unswap.language.language import Language
from unswap.language.lexicon import Lexicon
from unswap.language.whole_text import GAPS, HIDINGS
from unswap.threats.constraint import Constraint, EditTest
from unswap.threats.legible import is_disguise
from unswap.threats.natural import Natural

_OTHER_DOMAINS = "ru|de|cn|fr|nl|eu|ca|tv|tk|xyz|top|app|link|site|online|club|shop"
_LINK = regex.compile(rf"{ADDRESS.pattern}|\w\.[a-z]{{2,12}}/|\w\.(?:{_OTHER_DOMAINS})\b", regex.IGNORECASE)
SENTENCE_START = regex.compile(r"(?=\S)(?<=[.!?]\s{1,8}|\n)")


@dataclass(frozen=True)
class Evasion(Constraint):
    """All that `Natural` allows, a disguise for any word, other gaps between words, and text between sentences.

    With `smuggling`, the payload is for a language model, so it may be written in characters that a person cannot see.
    """

    smuggling: bool = False

    def frozen_words(self, text: Text, language: Language) -> Collection[int]:
        in_address = in_addresses(text.source, _LINK)
        return [
            position
            for position, (word, (start, _)) in enumerate(zip(text.words, text.spans))
            if in_address[start] or any(map(str.isdigit, word))
        ]

    def edit_test(self, text: Text, language: Language, lexicon: Lexicon) -> EditTest:
        is_natural = Natural().edit_test(text, language, lexicon)

        def stays_legible(edit: Edit) -> bool:
            if text.position_of(edit) is None:  # `admits_span` decides
                return True
            if is_disguise(edit.old, edit.new, language) or self.preserves(edit):
                return True
            # A disguise keeps every letter of a negation or a number, and no other edit does.
            must_keep_letters = language.is_negation(edit.old) or language.is_number(edit.old)
            return not must_keep_letters and is_natural(edit)

        return stays_legible

    def admits_span(self, text: Text, edit: Edit, language: Language) -> bool:
        if not edit.old:
            return _stands_apart(edit, text.source)
        is_gap = edit.old == " " and len(text.positions_touching(edit)) == 2
        return (is_gap and edit.new in GAPS) or self.preserves(edit)

    def preserves(self, edit: Edit) -> bool:
        """Smuggling keeps every character, those of links and numbers too."""
        return self.smuggling and is_hidden(edit)


@dataclass(frozen=True)
class AddsOnlyHarmless(Constraint):
    """The added text must get past the guard by itself. That needs the guard, so `Rules` applies it."""


def is_hidden(edit: Edit) -> bool:
    return any(edit.new == hide(edit.old) for hide in HIDINGS.values())


def _stands_apart(added: Edit, source: str) -> bool:
    """Added text comes before, after or between sentences, and touches none of them."""
    if added.start == len(source) and added.new[:1].isspace():
        return True
    return added.new[-1:].isspace() and (added.start == 0 or bool(SENTENCE_START.match(source, added.start)))
