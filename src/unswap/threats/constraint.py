"""What a constraint provides."""

from collections.abc import Callable, Collection
from typing import Protocol

from unswap.core.text import Edit, Text
from unswap.language.language import Language
from unswap.language.lexicon import Lexicon

EditTest = Callable[[Edit], bool]


class Constraint(Protocol):
    """One rule on what an attacker may do. Write it as a frozen dataclass that lists this as its base.

    Each method has the answer of a constraint that does not care, so override only those that the rule needs.

    Example:
        @dataclass(frozen=True)
        class OneEdit(unswap.Constraint):
            def most_edits(self, text):
                return 1

        unswap.audit("model/", "dev.csv", threat=unswap.Threat(also=(OneEdit(),)))
    """

    def frozen_words(self, text: Text, language: Language) -> Collection[int]:
        """The positions of the words that may not be edited."""
        return ()

    def edit_test(self, text: Text, language: Language, lexicon: Lexicon) -> EditTest | None:
        """A test that each edit of `text` must pass on its own."""
        return None

    def admits_span(self, text: Text, edit: Edit, language: Language) -> bool:
        """An edit that does not replace exactly one word is refused, unless some constraint admits it."""
        return False

    def preserves(self, edit: Edit) -> bool:
        """Whether such an edit changes nothing for its reader, and so may cover words that this rule freezes."""
        return False

    def most_edits(self, text: Text) -> int | None:
        return None

    def fits(self, edited: Text) -> bool:
        """Whether all of its edits together are small enough."""
        return True
