"""A text as its original string, its words' spans and the edits made to them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import regex

from unswap.errors import InputError

Input = str | tuple[str, str]  # a text, or a sentence pair whose first field is never edited

MAX_CHARACTERS = 200_000

# Letters, digits and combining marks, joined by the marks that TextAttack allows inside a word.
WORD = regex.compile(r"[\p{L}\p{N}](?:[\p{L}\p{N}\p{M}_'\u2019*@-]*[\p{L}\p{N}\p{M}])?")


@dataclass(frozen=True)
class Edit:
    """`old`, which starts at character `start` of the original text, became `new`."""

    start: int
    old: str
    new: str


@dataclass(frozen=True)
class Text:
    """Words keep their original numbers whatever replaces them, and all that lies between words stays as it was."""

    source: str
    spans: tuple[tuple[int, int], ...]
    first: str | None = None
    swaps: tuple[tuple[int, str], ...] = ()  # (position, new word), in the order in which they were made

    @classmethod
    def parse(cls, value: Input) -> Self:
        check_text(value)
        first, source = (None, value) if isinstance(value, str) else value
        return cls(source, tuple(match.span() for match in WORD.finditer(source)), first)

    def __len__(self) -> int:
        return len(self.spans)

    @cached_property
    def changed(self) -> dict[int, str]:
        return dict(self.swaps)

    def original(self, position: int) -> str:
        return self.source[slice(*self.spans[position])]

    def word(self, position: int) -> str:
        """What stands there now."""
        return self.changed.get(position, self.original(position))

    @property
    def key(self) -> frozenset[tuple[int, str]]:
        """Equal for two edited texts of one source that read the same."""
        return frozenset(self.swaps)

    def swap(self, position: int, word: str) -> Self:
        """Put `word` at `position`, in place of any earlier swap there. The original word undoes the swap."""
        kept = tuple(swap for swap in self.swaps if swap[0] != position)
        return self.with_swaps(kept if word == self.original(position) else (*kept, (position, word)))

    def undo(self, position: int) -> Self:
        return self.swap(position, self.original(position))

    def with_edits(self, edits: Iterable[Edit]) -> Self:
        positions = {start: position for position, (start, _) in enumerate(self.spans)}
        return self.with_swaps((positions[edit.start], edit.new) for edit in edits)

    def with_swaps(self, swaps: Iterable[tuple[int, str]]) -> Self:
        return replace(self, swaps=tuple(swaps))

    @property
    def edits(self) -> list[Edit]:
        return [Edit(self.spans[position][0], self.original(position), new) for position, new in self.swaps]

    @property
    def string(self) -> str:
        return self._render(0, len(self.source))

    @property
    def input(self) -> Input:
        """What a classifier is given."""
        return self.string if self.first is None else (self.first, self.string)

    def head(self, words: int) -> Input:
        """`input`, cut after that many words."""
        if words >= len(self):
            return self.input
        string = self._render(0, self.spans[words][0])
        return string if self.first is None else (self.first, string)

    def current_spans(self) -> list[tuple[int, int]]:
        """Where each word now lies in `string`."""
        spans = []
        shift = 0
        for position, (start, end) in enumerate(self.spans):
            word = self.word(position)
            if not word and self.source[start - 1 : start] == " ":  # a deleted word takes the space before it along
                shift -= 1
            spans.append((start + shift, start + shift + len(word)))
            shift += len(word) - (end - start)
        return spans

    def window(self, position: int, size: int | None) -> str:
        """`size` words around `position`, slid inward at the ends; every word if `size` is None."""
        size = min(size or len(self), len(self))
        low = min(max(position - size // 2, 0), len(self) - size)
        return self._render(self.spans[low][0], self.spans[low + size - 1][1])

    def _render(self, start: int, end: int) -> str:
        parts = []
        for position, new in sorted(self.swaps):
            low, high = self.spans[position]
            if start <= low and high <= end:
                # A deleted word takes the space before it along.
                parts += [self.source[start:low] if new else self.source[start:low].removesuffix(" "), new]
                start = high
        return "".join([*parts, self.source[start:end]])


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
