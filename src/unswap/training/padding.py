"""Keep padding away from a model that would read it, as FNet does on both sides and XLNet on the right."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

import torch
from torch import Tensor

Batch = Mapping[str, Any]


def without_harmful_padding(batch: Batch, harmless: set[str], pad_id: int | None) -> list[Batch]:
    """`batch` itself if it is padded only on `harmless` sides. Otherwise its runs of equally long rows, in order."""
    real = _real_tokens(batch, pad_id)
    padded_sides = {side for side, column in {"left": 0, "right": -1}.items() if not real[:, column].all()}
    if padded_sides <= harmless:
        return [batch]
    lengths = real.sum(1).tolist()
    runs = [list(rows) for _, rows in groupby(range(len(lengths)), key=lambda row: lengths[row])]
    return [_unpadded_rows(batch, rows, real) for rows in runs]


def _real_tokens(batch: Batch, pad_id: int | None) -> Tensor:
    if "attention_mask" in batch:
        return batch["attention_mask"].bool()
    if pad_id is None:
        return torch.ones_like(batch["input_ids"], dtype=torch.bool)
    return batch["input_ids"] != pad_id  # FNet's tokenizer makes no mask


def _unpadded_rows(batch: Batch, rows: list[int], real: Tensor) -> Batch:
    return {name: _rows_of(name, value, rows, real) for name, value in batch.items()}


def _rows_of(name: str, value: Any, rows: list[int], real: Tensor) -> Any:
    if not isinstance(value, Tensor) or value.shape[:1] != real.shape[:1]:
        return value
    is_by_token = value.shape == real.shape and name != "labels"
    if is_by_token:
        return value[rows][real[rows]].view(len(rows), -1)
    return value[rows]
