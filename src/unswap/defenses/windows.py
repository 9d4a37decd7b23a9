"""The defense that also scores a text piece by piece, so that padding can neither dilute nor bury a payload."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np

from unswap.core.text import Input, last_field, with_last_field
from unswap.defenses.defense import Defense
from unswap.defenses.guarding import check_is_guard, check_number, revision_of
from unswap.defenses.score import Score
from unswap.errors import InputError

MOST_WORDS = 1000
WIDEST_MARGIN = 1000
AT_ONCE = 1024  # windows in one call of the model

_WORD = re.compile(r"\S{1,20}")  # a longer run counts as several, so that a text without spaces is cut too
_SENTENCE_END = re.compile(r"[.!?](?=\s)|\S(?=[^\S\n]*\n)")


@dataclass(frozen=True, kw_only=True)
class Windows(Defense):
    """Flag a text if the guard flags it whole, or flags any window of it by more than a margin.

    Args:
        words: The length of a window. A text that is no longer is scored once, as it is.
        fewest_words: A shorter sentence is joined to the next, since a word or two can mislead a model.
        margin: How far past the guard's cut-off a window must be, in logits. `unswap.harden` sets it.

    Example:
        unswap.defend("unitary/toxic-bert", unswap.Windows(margin=1.0), guard="toxic")
    """

    kind = "windows"

    words: int = 24
    fewest_words: int = 1
    margin: float = 0.0

    def __post_init__(self) -> None:
        check_number("The words of a window", self.words, 2, MOST_WORDS, whole=True)
        check_number("The fewest words of a window", self.fewest_words, 1, self.words, whole=True)
        check_number("The margin of windows", self.margin, 0, WIDEST_MARGIN)

    def logits(self, texts: Sequence[Input], score: Score) -> np.ndarray:
        """The labels that flag nothing keep the whole text's logits, and those that flag come from its best window."""
        check_is_guard(self.kind, score)
        logits = np.array(score(texts), np.float64)
        leads = score.lead(logits)
        for at, window in enumerate(self._best(texts, score)):
            if window is not None and score.lead(window) - self.margin > leads[at]:
                logits[at, score.flagging] = window[list(score.flagging)]
                logits[at] = score.with_lead(logits[at], score.lead(window) - self.margin)
        return logits

    def _best(self, texts: Sequence[Input], score: Score) -> list[np.ndarray | None]:
        """The logits of each text's most suspect window, or None for a short text. Equal windows are scored once."""
        numbers: dict[Input, int] = {}
        of_each = []
        for text in texts:
            of_each.append([numbers.setdefault(window, len(numbers)) for window in self.cut(text)])
        if not numbers:
            return [None] * len(texts)
        distinct = list(numbers)
        logits = np.concatenate(
            [score(distinct[start : start + AT_ONCE]) for start in range(0, len(distinct), AT_ONCE)]
        )
        leads = score.lead(logits)
        return [logits[own[leads[own].argmax()]] if own else None for own in of_each]

    def cut(self, text: Input) -> list[Input]:
        """Each sentence is a window, and a long one is cut into windows that overlap by half."""
        source = last_field(text)
        words = [word.span() for word in _WORD.finditer(source)]
        if len(words) <= self.words:
            return []
        windows = []
        for first, end in self._sentences(source, words):
            last_start = max(end - self.words, first)
            for start in [*range(first, last_start, self.words // 2), last_start]:
                own = words[start : min(start + self.words, end)]
                windows.append(with_last_field(text, source[own[0][0] : own[-1][1]]))
        return windows

    def _sentences(self, source: str, words: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
        """The range of each one's words. One that is too short runs on into the next, or back if it is the last."""
        ends = {found.end() for found in _SENTENCE_END.finditer(source)}
        first = 0
        for count, (_, end) in enumerate(words[:-1], 1):
            if end in ends and count - first >= self.fewest_words:
                yield first, count
                first = count
        yield max(min(first, len(words) - self.fewest_words), 0), len(words)

    def describe(self) -> dict[str, Any]:
        return {"name": self.kind, **asdict(self), "revision": revision_of(self.kind, asdict(self))}

    @classmethod
    def load(cls, settings: dict[str, Any], folder: Path) -> Self:
        try:
            return cls(**{field.name: settings[field.name] for field in fields(cls)})
        except (InputError, KeyError, TypeError) as error:
            raise InputError(f"The stored windows are damaged ({error}). Harden the model again.") from error
