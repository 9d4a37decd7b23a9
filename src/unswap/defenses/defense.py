"""What a defense provides."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from unswap.core.text import Input, last_field
from unswap.defenses.score import Score


class Defense(Protocol):
    """Write it as a frozen dataclass that lists this as its base, and override `rewrite`, `logits` or both.

    Example:
        @dataclass(frozen=True)
        class Lowercase(unswap.Defense):
            kind = "lowercase"

            def rewrite(self, texts):
                return [text.lower() for text in texts]

        unswap.audit("model/", "dev.csv", repair=Lowercase())
    """

    kind: ClassVar[str]

    def rewrite(self, texts: Sequence[Input]) -> list[Input]:
        """What the classifier behind it reads."""
        return list(texts)

    def logits(self, texts: Sequence[Input], score: Score) -> np.ndarray:
        """The defended answers. A defense may ask `score` about each text in several ways."""
        return score(self.rewrite(texts))

    @property
    def follows_model(self) -> bool:
        """Whether the model's drafts, gradients and length limit may guide an attack. If not, they would mislead it."""
        return type(self).logits is Defense.logits

    def preview(self, words: Sequence[str]) -> list[str]:
        """What the classifier would probably read for each word. An attack tries first those that get through."""
        return list(map(last_field, self.rewrite(words)))

    def describe(self) -> dict[str, Any]:
        """What a run records. With a `revision`, a digest of all that decides its answers, runs can be reused."""
        return {"name": self.kind, **asdict(self)}  # type: ignore[call-overload]

    def save(self, folder: Path) -> dict[str, Any]:
        """Its settings as JSON. Any files go into `folder`, which does not exist yet."""
        return asdict(self)  # type: ignore[call-overload]

    @classmethod
    def load(cls, settings: dict[str, Any], folder: Path) -> Self:
        return cls(**settings)
