"""Run token sequences through a model in length-sorted batches, on the lean pass where it is proven right."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
import torch
from torch import Tensor

from unswap.runtime.encoders import ENCODERS
from unswap.runtime.hardware import keep_freed_memory, pick_precision, token_budget
from unswap.runtime.heads import Head
from unswap.runtime.packing import Pack, Tokens, batches
from unswap.text import Input

# Varied in kind and length, because they also calibrate int8.
PROBE = (
    "Terrible.",
    "what a warm , funny and oddly moving little film .",
    "WINNER!! Claim your $500 voucher now: call 0800 555 0199 before Friday.",
    "I don't think we'll go back; the soup was cold and nobody apologised for the wait.",
    "Shares fell 3 percent on Tuesday after the chip maker said that weak demand in Asia would cut its profit.",
    "The visitors scored twice in the last ten minutes (their first away win) while ministers met to discuss peace.",
)


class Runner:
    def __init__(self, model: Any, tokenizer: Any, head: Head, precision: str, limit: int) -> None:
        self.model, self.tokenizer, self.head, self.limit = model, tokenizer, head, limit
        self.wanted = pick_precision(precision, model.device)
        # Without a padding token, as in GPT-2, a model takes one sequence at a time.
        self.budget = 1 if getattr(model.config, "pad_token_id", None) is None else token_budget(model.device)
        keep_freed_memory()

    @property
    def precision(self) -> str:
        """What the fast pass really runs in, or "stock" if the model has none."""
        return self._lean[0]

    def tokenize(self, texts: Sequence[Input]) -> list[Tokens]:
        rows: list[Tokens] = []
        for start in range(0, len(texts), 64):  # the tokenizer keeps what it truncates, which can be large
            part = list(texts[start : start + 64])
            encoded = self.tokenizer(part, truncation=True, max_length=self.limit, return_attention_mask=False)
            types = map(tuple, encoded["token_type_ids"]) if "token_type_ids" in encoded else repeat(None)
            rows += map(Tokens, map(tuple, encoded["input_ids"]), types)
        return rows

    def rows(self, texts: Sequence[Input], *, fast: bool) -> np.ndarray:
        """The head's row for each of `texts`, of which there is at least one."""
        # Different texts often have the same tokens: any look-alike letter makes a word the unknown token.
        distinct: dict[Tokens, int] = {}
        copies = [distinct.setdefault(row, len(distinct)) for row in self.tokenize(texts)]
        order, parts = zip(*self.run(list(distinct), fast=fast))
        return torch.cat(parts).cpu().numpy()[np.argsort(np.concatenate(order))[copies]]

    def run(self, rows: Sequence[Tokens], *, fast: bool) -> Iterator[tuple[list[int], Tensor]]:
        """Yield, for each batch, the indices of its rows and the head's result."""
        lean = self._lean[1] if fast else None

        def forward(batch: list[Tokens]) -> Tensor:
            with torch.no_grad():
                return (lean(Pack(batch, self.model.device)) if lean else self.stock(batch)).float()

        return self.batched(rows, forward)

    def batched(self, rows: Sequence[Tokens], work: Callable[[list[Tokens]], Any]) -> Iterator[tuple[list[int], Any]]:
        """Apply `work` to batches of `rows`, which shrink for good whenever the device runs out of memory."""
        waiting = deque(batches([len(row.ids) for row in rows], self.budget))
        with evaluating(self.model):
            while waiting:
                indices = waiting.popleft()
                try:
                    result = work([rows[index] for index in indices])
                except torch.OutOfMemoryError:
                    if len(indices) == 1:
                        raise
                    half = len(indices) // 2
                    self.budget = min(self.budget, half * len(rows[indices[-1]].ids))
                    waiting.extendleft([indices[half:], indices[:half]])
                else:
                    yield indices, result

    def stock(self, rows: Sequence[Tokens]) -> Tensor:
        """The unmodified model's result."""
        inputs = self.padded(rows)
        return self.head.stock(self.model(**inputs), rows, inputs["attention_mask"])

    def padded(self, rows: Sequence[Tokens]) -> dict[str, Tensor]:
        longest = max(len(row.ids) for row in rows)

        def column(values: list[Any], filler: int) -> Tensor:
            return torch.tensor([[*v, *[filler] * (longest - len(v))] for v in values], device=self.model.device)

        inputs = {
            "input_ids": column([row.ids for row in rows], getattr(self.model.config, "pad_token_id", None) or 0),
            "attention_mask": column([[1] * len(row.ids) for row in rows], 0),
        }
        return inputs | ({} if rows[0].types is None else {"token_type_ids": column([row.types for row in rows], 0)})

    @cached_property
    def _lean(self) -> tuple[str, Callable[[Pack], Tensor] | None]:
        if self.model.config.model_type not in ENCODERS:
            return "stock", None
        rows = [row._replace(reads=range(len(row.ids))) for row in self.tokenize(PROBE)]
        pack, chosen = Pack(rows, self.model.device), ("stock", None)
        with torch.no_grad(), evaluating(self.model), torch.autocast(self.model.device.type, enabled=False):
            expected = self.stock(rows).float()
            # fp32 proves that the arithmetic is this model's; the second check, that rounding does not wreck it.
            exact = 1e-3 if self.model.dtype == torch.float32 else 0.05
            for precision in dict.fromkeys(("fp32", self.wanted)):
                try:
                    lean = self.head.lean(self.model, precision)
                    error = (lean(pack).float() - expected).norm() / expected.norm()
                except (AttributeError, TypeError, RuntimeError):  # a model that only looks like its family
                    break
                if not error <= (exact if precision == "fp32" else 0.2):
                    break
                chosen = precision, lean  # type: ignore[assignment]
        return chosen


@contextmanager
def evaluating(model: Any) -> Iterator[None]:
    """Switch dropout off, and leave a lent model as it was."""
    training = model.training
    if training:
        model.eval()
    try:
        yield
    finally:
        if training:
            model.train()
