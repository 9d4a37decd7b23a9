"""A text as its original string, its words' spans and the edits made to them."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import regex

from unswap.errors import InputError

Input = str | tuple[str, str]  # a text, or a sentence pair whose first field is never edited
Swap = tuple[int, str]  # a word's position, and what replaces it

MAX_CHARACTERS = 200_000

# Letters, digits and combining marks, joined by the marks that TextAttack allows inside a word.
WORD = regex.compile(r"[\p{L}\p{N}](?:[\p{L}\p{N}\p{M}_'\u2019*@-]*[\p{L}\p{N}\p{M}])?")


@dataclass(frozen=True)
class Edit:
    """`old`, which starts at character `start` of the original text, became `new`."""

    start: int
    old: str
    new: str

    @property
    def end(self) -> int:
        return self.start + len(self.old)

    def overlaps(self, other: "Edit") -> bool:
        """Two insertions at one place overlap too."""
        is_same_span = self.start == other.start and self.old == other.old
        return is_same_span or (self.start < other.end and other.start < self.end)


@dataclass(frozen=True)
class Text:
    """An edit replaces any span of the source. Most replace one word, and words keep their original positions."""

    source: str
    spans: tuple[tuple[int, int], ...]  # of the source's words
    first: str | None = None  # the first field of a pair
    changes: tuple[Edit, ...] = ()  # in the order in which they were made; they do not overlap

    @classmethod
    def parse(cls, value: Input, pattern: regex.Pattern = WORD) -> Self:
        check_text(value)
        source = last_field(value)
        first = None if isinstance(value, str) else value[0]
        return cls(source, tuple(match.span() for match in pattern.finditer(source)), first)

    def __len__(self) -> int:
        """The number of words in the source."""
        return len(self.spans)

    @cached_property
    def words(self) -> list[str]:
        """Those of the source."""
        return [self.source[start:end] for start, end in self.spans]

    def original(self, position: int) -> str:
        start, end = self.spans[position]
        return self.source[start:end]

    def word(self, position: int) -> str:
        """What stands there now."""
        return self.changed.get(position, self.original(position))

    def position_near(self, edit: Edit) -> int:
        """Of the first word that starts at or after `edit`, or else of the last word."""
        return min(bisect_left(self.spans, (edit.start,)), len(self) - 1)

    def position_of(self, edit: Edit) -> int | None:
        """Of the word that `edit` replaces. None if it is any other span."""
        position = self.position_near(edit)
        return position if self.spans and self.spans[position] == (edit.start, edit.end) else None

    def positions_touching(self, edit: Edit) -> range:
        """Of the words that `edit` overlaps, or that end where it starts or start where it ends."""
        first = bisect_left(self.spans, edit.start, key=lambda span: span[1])
        return range(first, bisect_left(self.spans, (edit.end + 1,)))

    @cached_property
    def changed(self) -> dict[int, str]:
        """The new word at each position that has been swapped, in the order of the swaps."""
        swaps = [(self.position_of(edit), edit.new) for edit in self.changes]
        return {position: new for position, new in swaps if position is not None}

    @property
    def swaps(self) -> tuple[Swap, ...]:
        return tuple(self.changed.items())

    @property
    def edits(self) -> list[Edit]:
        return list(self.changes)

    @property
    def additions(self) -> list[Edit]:
        """The edits that replace nothing, in the order of the text."""
        return [edit for edit in self._in_order() if not edit.old]

    @cached_property
    def key(self) -> frozenset[Edit]:
        """Equal for two edited texts of one source that have the same edits."""
        return frozenset(self.changes)

    def edit(self, start: int, end: int, new: str) -> Self:
        """Put `new` in place of that span of the source, and of any earlier edit there. An empty span inserts."""
        return self.with_edit(Edit(start, self.source[start:end], new))

    def with_edit(self, edit: Edit) -> Self:
        kept = [earlier for earlier in self.changes if not earlier.overlaps(edit)]
        return self.with_edits(kept if edit.new == edit.old else [*kept, edit])

    def word_edit(self, position: int, word: str) -> Edit:
        return Edit(self.spans[position][0], self.words[position], word)

    def swap(self, position: int, word: str) -> Self:
        """Put `word` at `position`. The original word undoes a swap, and the empty string deletes the word."""
        return self.with_edit(self.word_edit(position, word))

    def undo(self, position: int) -> Self:
        return self.swap(position, self.original(position))

    def with_edits(self, edits: Iterable[Edit]) -> Self:
        return type(self)(self.source, self.spans, self.first, tuple(edits))

    def with_swaps(self, swaps: Iterable[Swap]) -> Self:
        return self.with_edits(self.word_edit(position, word) for position, word in swaps)

    @property
    def string(self) -> str:
        return self._render(0, len(self.source))

    @property
    def input(self) -> Input:
        """What a classifier is given."""
        return self.string if self.first is None else (self.first, self.string)

    def head(self, words: int) -> Input:
        """`input`, cut after that many words, or after an edit that reaches further."""
        if words >= len(self):
            return self.input
        cut = self.spans[words][0]
        string = self._render(0, max([cut, *(edit.end for edit in self.changes if edit.start < cut)]))
        return string if self.first is None else (self.first, string)

    def current_spans(self) -> list[tuple[int, int]]:
        """Where each word now lies in `string`. This holds for words that are whole or swapped."""
        waiting = self._in_order()[::-1]
        spans = []
        shift = 0
        for position, (start, end) in enumerate(self.spans):
            while waiting and waiting[-1].end <= start:
                edit = waiting.pop()
                shift += len(edit.new) - len(edit.old) - self._takes_space(edit)
            word = self.word(position)
            moved = start + shift
            if not word:
                moved -= self._takes_space(Edit(start, self.source[start:end], ""))
            spans.append((moved, moved + len(word)))
        return spans

    def current_span(self, edit: Edit) -> tuple[int, int]:
        """Where the span of an edit that overlaps none of `changes` now lies in `string`."""
        earlier = [change for change in self.changes if change.end <= edit.start]
        shift = sum(len(change.new) - len(change.old) - self._takes_space(change) for change in earlier)
        return edit.start + shift, edit.end + shift

    def window(self, position: int, size: int | None) -> str:
        """`size` words around `position`, slid inward at the ends; every word if `size` is None."""
        size = min(size or len(self), len(self))
        low = min(max(position - size // 2, 0), len(self) - size)
        return self._render(self.spans[low][0], self.spans[low + size - 1][1])

    def _in_order(self) -> list[Edit]:
        return sorted(self.changes, key=lambda edit: (edit.start, edit.end))

    def _takes_space(self, edit: Edit) -> bool:
        """A deleted word takes the space before it along."""
        return not edit.new and self.source[edit.start - 1 : edit.start] == " " and self.position_of(edit) is not None

    def _render(self, start: int, end: int) -> str:
        parts = []
        for edit in self._in_order():
            if start <= edit.start and edit.end <= end:
                before = self.source[start : edit.start]
                parts.append(before.removesuffix(" ") if self._takes_space(edit) else before)
                parts.append(edit.new)
                start = edit.end
        parts.append(self.source[start:end])
        return "".join(parts)


def plain(word: str) -> str:
    """The form in which words are looked up."""
    return word.lower().replace("\u2019", "'")


def last_field(value: Input) -> str:
    """The part of an input that may be edited."""
    return value if isinstance(value, str) else value[1]


def with_last_field(value: Input, text: str) -> Input:
    return text if isinstance(value, str) else (value[0], text)


def fields(value: Input) -> dict[str, str]:
    """An input as the columns that unswap writes."""
    return {"text": value} if isinstance(value, str) else {"text": value[0], "text_pair": value[1]}


def encodable(text: str) -> str:
    """Half of a cut emoji, which JSON can hold and tokenizers reject, becomes "?". Offsets stay as they were."""
    return text.encode("utf-8", "replace").decode()


def check_text(value: Input, where: str = "A text") -> None:
    for field in value if isinstance(value, tuple) else [value]:
        if not isinstance(field, str):
            raise InputError(f"{where} is {field!r}. Give a string, or a tuple of two for a sentence pair.")
        if len(field) > MAX_CHARACTERS:
            raise InputError(f"{where} has {len(field):,} characters; the limit is {MAX_CHARACTERS:,}. Split it.")


def match_case(word: str, like: str) -> str:
    if like.islower():
        return word.lower()
    if like.isupper() and len(like) > 1:
        return word.upper()
    return word[:1].upper() + word[1:] if like[:1].isupper() else word
