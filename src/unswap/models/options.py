"""What a user may say about a model that is being opened."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from unswap.core.text import Input


@dataclass(frozen=True, kw_only=True)
class LoadOptions:
    """`unswap.load` explains them. `name` is what the user called the model, if they gave a string."""

    name: str | None
    tokenizer: Any
    labels: Sequence[Any] | None
    precision: str
    device: str | None
    output: str | None
    timeout: float | None
    max_calls: float | None
    rate_limit: float | None
    announce: Callable[[str], None]
    sample: Sequence[Input] | None
    hints: Sequence[str]
