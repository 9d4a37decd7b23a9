"""A step's examples as lists of token ids, which can be edited and put back into micro-batches."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from unswap.models.hub import token_limit
from unswap.training.padding import Batch
from unswap.training.passes import Passes

_BY_TOKEN = ("input_ids", "attention_mask", "token_type_ids", "position_ids")


class TokenRows:
    """A copy of the rows that `passes` holds now."""

    def __init__(self, passes: Passes) -> None:
        self.tokenizer = passes.tokenizer()
        self.ids = _unpadded(passes, "input_ids")
        self._types = _unpadded(passes, "token_type_ids")  # empty if the batches have none
        self._original_batches = passes.batches
        self._device = passes.ids.device
        self._limit = token_limit(passes.model, self.tokenizer)
        self._framing = set(self.tokenizer.all_special_ids) - {self.tokenizer.unk_token_id}

    def replace(self, row: int, start: int, stop: int, tokens: list[int]) -> bool:
        """Returns False, and changes nothing, if the row would grow past what the model reads."""
        if len(self.ids[row]) - (stop - start) + len(tokens) > self._limit:
            return False
        self.ids[row][start:stop] = tokens
        if self._types:
            self._types[row][start:stop] = [self._types[row][start]] * len(tokens)
        return True

    def text(self, row: int) -> str:
        """Of a pair, the second text, which is the one that an audit edits."""
        start, stop = self._last_field(row)
        return self.tokenizer.decode(self.ids[row][start:stop])

    def rewrite(self, row: int, text: str) -> None:
        start, stop = self._last_field(row)
        tokens = self.tokenizer.encode(text, add_special_tokens=False, verbose=False)
        if tokens and start < stop:
            self.replace(row, start, stop, tokens)

    def batches(self) -> list[Batch]:
        """The step's micro-batches, with the rows as they now stand."""
        batches: list[Batch] = []
        start = 0
        for old in self._original_batches:
            stop = start + len(old["input_ids"])
            batches.append(self._batch(old, slice(start, stop)))
            start = stop
        return batches

    def _last_field(self, row: int) -> tuple[int, int]:
        ids = self.ids[row]
        stop = len(ids)
        while stop > 0 and ids[stop - 1] in self._framing:
            stop -= 1
        start = stop
        while start > 0 and ids[start - 1] not in self._framing:
            start -= 1
        return start, stop

    def _batch(self, old: Batch, rows: slice) -> dict[str, Any]:
        batch = {name: value for name, value in old.items() if name not in _BY_TOKEN}
        batch["input_ids"] = self._padded(self.ids[rows], self.tokenizer.pad_token_id or 0)
        batch["attention_mask"] = self._padded([[1] * len(ids) for ids in self.ids[rows]], 0)
        if self._types:
            batch["token_type_ids"] = self._padded(self._types[rows], 0)
        return batch

    def _padded(self, rows: list[list[int]], filler: int) -> Tensor:
        tensors = [torch.tensor(row) for row in rows]
        return pad_sequence(tensors, batch_first=True, padding_value=filler).to(self._device)


def _unpadded(passes: Passes, name: str) -> list[list[int]]:
    padded = [row for batch in passes.batches if name in batch for row in batch[name].tolist()]
    rows = []
    for row, mask in zip(padded, passes.mask.tolist()):
        rows.append([value for value, is_real in zip(row, mask) if is_real])
    return rows
