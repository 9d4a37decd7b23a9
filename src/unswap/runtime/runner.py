"""Run token sequences through a model in length-sorted batches, on the lean pass where it is proven right."""

import inspect
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
import torch
from torch import Tensor

from unswap.core.text import Input, encodable
from unswap.runtime.batching import find_batching
from unswap.runtime.encoders import ENCODERS
from unswap.runtime.hardware import input_device, is_out_of_memory, keep_freed_memory, pick_precision, token_budget
from unswap.runtime.heads import Head
from unswap.runtime.linear import QuickLinears
from unswap.runtime.packing import Batching, Pack, Tokens, batches
from unswap.runtime.weights import checksum, versions

# Varied in kind and length, because they also calibrate int8.
PROBE = (
    "Terrible.",
    "what a warm , funny and oddly moving little film .",
    "WINNER!! Claim your $500 voucher now: call 0800 555 0199 before Friday.",
    "I don't think we'll go back; the soup was cold and nobody apologised for the wait.",
    "Shares fell 3 percent on Tuesday after the chip maker said that weak demand in Asia would cut its profit.",
    "The visitors scored twice in the last ten minutes (their first away win) while ministers met to discuss peace.",
)

Work = Callable[[list[Tokens]], Any]


class Runner:
    _checksum: str | None  # of the model on which the probes ran

    def __init__(self, model: Any, tokenizer: Any, head: Head, precision: str, limit: int) -> None:
        self.model, self.tokenizer, self.head, self.limit = model, tokenizer, head, limit
        self.wanted = pick_precision(precision, self.device)
        self.budget = token_budget(self.device)
        self._padding = getattr(model.config, "pad_token_id", None)
        # As in transformers' pipeline: nothing is generated, so a cache would only take memory.
        self._options = {"use_cache": False} if "use_cache" in inspect.signature(model.forward).parameters else {}
        self._forget_probes()
        keep_freed_memory()

    @property
    def device(self) -> torch.device:
        return input_device(self.model)

    @property
    def precision(self) -> str:
        """What the fast pass really runs in, or "stock" if the model has none."""
        return self._lean[0]

    @property
    def lean_pass(self) -> Callable[[Pack], Tensor] | None:
        """None if the model has none. It is built again once the weights have changed."""
        self._notice_new_weights()
        return self._lean[1]

    def batching(self, *, fast: bool = False) -> Batching:
        """Which sequences the stock model can take together and still give each its lone result."""
        if self._is_half and not fast:  # there, a batch's other rounding is enough to undo a narrow win
            return Batching.ALONE
        return self._batching

    @property
    def unpadded_batching(self) -> Batching:
        return Batching.ALONE if self.batching() is Batching.ALONE else Batching.EQUAL_LENGTHS

    def refresh(self) -> str:
        """Drop the fast pass if the model has changed since it was built. Returns the model's checksum."""
        present = checksum(self.model)
        if self._checksum not in (None, present):
            self._forget_probes()
        self._checksum = present
        return present

    def tokenize(self, texts: Sequence[Input]) -> list[Tokens]:
        rows: list[Tokens] = []
        for start in range(0, len(texts), 64):  # the tokenizer keeps what it truncates, which can be large
            rows += self._rows_of(self._encode(texts[start : start + 64], self.limit))
        return rows

    def tokenize_with_spans(self, texts: Sequence[Input]) -> tuple[list[Tokens], list[np.ndarray]]:
        """Tokens, and each one's characters in the last field; (0, 0) for those from elsewhere."""
        encoded = self._encode(texts, self.limit)
        spans = []
        for text, encoding in zip(texts, encoded.encodings):
            last = 0 if isinstance(text, str) else 1
            is_in_last = np.array([field == last for field in encoding.sequence_ids], bool)
            spans.append(np.array(encoding.offsets, int).reshape(-1, 2) * is_in_last[:, None])
        return self._rows_of(encoded), spans

    def truncates(self, text: Input) -> bool:
        return len(self._encode([text], self.limit + 1)["input_ids"][0]) > self.limit

    def rows(self, texts: Sequence[Input], *, fast: bool) -> np.ndarray:
        """The head's row for each of `texts`, of which there is at least one."""
        # Different texts often have the same tokens: any look-alike letter makes a word the unknown token.
        distinct: dict[Tokens, int] = {}
        copies = [distinct.setdefault(row, len(distinct)) for row in self.tokenize(texts)]
        order, parts = zip(*self.run(list(distinct), fast=fast))
        return torch.cat(parts).cpu().numpy()[np.argsort(np.concatenate(order))[copies]]

    def run(self, rows: Sequence[Tokens], *, fast: bool) -> Iterator[tuple[list[int], Tensor]]:
        """Yield, for each batch, the indices of its rows and the head's result."""
        self._notice_new_weights()
        lean = self._lean[1] if fast else None

        @torch.no_grad()
        def forward(batch: list[Tokens]) -> Tensor:
            # RoBERTa gives a padding token that was typed into a text no position, which the lean pass would.
            if lean and not any(self._padding in row.ids for row in batch):
                result = lean(Pack(batch, self.device)).float()
                if result.sum().isfinite():  # low precision can overflow where the stock model does not
                    return result
            return self.stock(batch).float()

        return self.in_batches(rows, forward, Batching.PADDED) if lean else self.batched(rows, forward, fast=fast)

    def batched(self, rows: Sequence[Tokens], work: Work, *, fast: bool = False) -> Iterator[tuple[list[int], Any]]:
        """Apply `work` to batches of `rows` that the stock model can take."""
        return self.in_batches(rows, work, self.batching(fast=fast) if len(rows) > 1 else Batching.ALONE)

    def in_batches(self, rows: Sequence[Tokens], work: Work, batching: Batching) -> Iterator[tuple[list[int], Any]]:
        """A batch that fails is halved. If memory ran out, batches stay smaller for good."""
        waiting = deque(batches([len(row.ids) for row in rows], self.budget, batching))
        with evaluating(self.model):
            while waiting:
                indices = waiting.popleft()
                try:
                    result = work([rows[index] for index in indices])
                except Exception as error:  # BART, for one, refuses a batch whose rows differ in their end tokens
                    if len(indices) == 1:
                        raise
                    half = len(indices) // 2
                    if is_out_of_memory(error):
                        self.budget = min(self.budget, half * len(rows[indices[-1]].ids))
                    waiting.extendleft([indices[half:], indices[:half]])
                else:
                    yield indices, result

    def stock(self, rows: Sequence[Tokens]) -> Tensor:
        """The unmodified model's result."""
        inputs = self.padded(rows)
        with returning_dicts(self.model), QuickLinears():
            outputs = self.model(**inputs, **self._options)
        return self.head.stock(outputs, rows, inputs["attention_mask"])

    def padded(self, rows: Sequence[Tokens]) -> dict[str, Tensor]:
        longest = max(len(row.ids) for row in rows)

        def column(values: list[Any], filler: int) -> Tensor:
            return torch.tensor([[*v, *[filler] * (longest - len(v))] for v in values], device=self.device)

        inputs = {
            "input_ids": column([row.ids for row in rows], self._padding or 0),
            "attention_mask": column([[1] * len(row.ids) for row in rows], 0),
        }
        return inputs | ({} if rows[0].types is None else {"token_type_ids": column([row.types for row in rows], 0)})

    def _encode(self, texts: Sequence[Input], limit: int) -> Any:
        texts = list(map(_tokenizable, texts))
        return self.tokenizer(texts, truncation=True, max_length=limit, return_attention_mask=False)

    def _rows_of(self, encoded: Any) -> list[Tokens]:
        types = map(tuple, encoded["token_type_ids"]) if "token_type_ids" in encoded else repeat(None)
        rows = map(Tokens, map(tuple, encoded["input_ids"]), types)
        # GPT-2's tokenizer makes no token of an empty text, and no model takes an empty sequence.
        blank = Tokens((self.tokenizer.eos_token_id or 0,), (0,) if "token_type_ids" in encoded else None)
        return [row if row.ids else blank for row in rows]

    def _notice_new_weights(self) -> None:
        if versions(self._weights) != self._versions:
            self._forget_probes()

    def _forget_probes(self) -> None:
        for name in ("_lean", "_batching", "_is_half"):
            vars(self).pop(name, None)
        self._weights = [weight for weight in self.model.parameters() if type(weight) is torch.nn.Parameter]
        self._versions = versions(self._weights)
        self._checksum = None

    def _probe_rows(self) -> list[Tokens]:
        return [row._replace(reads=range(len(row.ids))) for row in self.tokenize(PROBE)]

    @cached_property
    def _is_half(self) -> bool:
        return any(weight.dtype in (torch.float16, torch.bfloat16) for weight in self.model.parameters())

    @cached_property
    def _batching(self) -> Batching:
        with torch.no_grad(), evaluating(self.model):
            return find_batching(self.stock, self._probe_rows(), 0.05 if self._is_half else 1e-4)

    @cached_property
    def _lean(self) -> tuple[str, Callable[[Pack], Tensor] | None]:
        if self.model.config.model_type not in ENCODERS or any(weight.is_meta for weight in self.model.parameters()):
            return "stock", None
        self.refresh()
        rows = self._probe_rows()
        chosen = ("stock", None)
        with torch.no_grad(), evaluating(self.model), torch.autocast(self.device.type, enabled=False):
            expected = torch.cat([self.stock([row]) for row in rows]).float()
            # fp32 proves that the arithmetic is this model's; the second check, that rounding does not wreck it.
            exact = 0.05 if self._is_half else 1e-3
            for precision in dict.fromkeys(("fp32", self.wanted)):
                try:
                    lean = self.head.lean(self.model, precision)
                    error = (lean(Pack(rows, self.device)).float() - expected).norm() / expected.norm()
                except (AttributeError, TypeError, RuntimeError):  # a model that only looks like its family
                    break
                if not error <= (exact if precision == "fp32" else 0.2):
                    break
                chosen = precision, lean  # type: ignore[assignment]
        return chosen


def _tokenizable(text: Input) -> Input:
    if isinstance(text, str):
        return encodable(text)
    first, second = map(encodable, text)
    return (first, second) if second else first  # as transformers' pipeline reads a pair with an empty half


@contextmanager
def evaluating(model: Any) -> Iterator[None]:
    """Switch dropout off, and leave a lent model as it was."""
    # Not model.eval(), at which transformers may fetch kernels from the Hub.
    training = [module for module in model.modules() if module.training] if model.training else []
    for module in training:
        module.training = False
    try:
        yield
    finally:
        for module in training:
            module.training = True


@contextmanager
def returning_dicts(model: Any) -> Iterator[None]:
    """Have the model name its outputs. Its inner modules read the config, so an argument would not reach them all."""
    configs = []
    if not model.config.return_dict:
        configs = [module.config for module in model.modules() if hasattr(module, "config")]
        configs = [config for config in configs if not config.return_dict]
    for config in configs:
        config.return_dict = True
    try:
        yield
    finally:
        for config in configs:
            config.return_dict = False
