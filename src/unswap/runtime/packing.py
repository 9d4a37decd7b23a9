"""Sequences laid end to end with no padding, and attention that keeps them apart."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention


class Tokens(NamedTuple):
    ids: Sequence[int]
    types: Sequence[int] | None = None
    reads: Sequence[int] = ()  # the positions whose output is wanted, for a head that works on tokens


class Batching(Enum):
    PADDED = auto()
    EQUAL_LENGTHS = auto()  # for a model that mixes padding into its answer, as XLNet and FNet do
    ALONE = auto()


def batches(lengths: Sequence[int], budget: int, batching: Batching = Batching.PADDED) -> Iterator[list[int]]:
    """Indices from shortest to longest, cut so that a batch has at most `budget` tokens even when padded."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch:
            is_full = batching is Batching.ALONE or (len(batch) + 1) * lengths[index] > budget
            needs_padding = lengths[index] != lengths[batch[0]]
            if is_full or (needs_padding and batching is Batching.EQUAL_LENGTHS):
                yield batch
                batch = []
        batch.append(index)
    if batch:
        yield batch


class Pack:
    """One batch. Sequences of equal length should be adjacent, as they share an attention call."""

    def __init__(self, rows: Sequence[Tokens], device: torch.device, positions: np.ndarray | None = None) -> None:
        lengths = np.array([len(row.ids) for row in rows])
        starts = lengths.cumsum() - lengths
        ids = np.fromiter(chain.from_iterable(row.ids for row in rows), np.int64)
        types = np.fromiter(chain.from_iterable(row.types or [0] * len(row.ids) for row in rows), np.int64)
        if positions is None:
            positions = np.arange(len(ids)) - starts.repeat(lengths)
        reads = np.array([start + read for start, row in zip(starts, rows) for read in row.reads], np.int64)
        # Candidates differ in one word, so most tokens enter the first layer exactly as in a neighbour.
        keys = (ids * (positions.max() + 1) + positions) * (types.max() + 1) + types
        _, distinct, copies = np.unique(keys, return_index=True, return_inverse=True)
        self.runs = [(length, len(list(same))) for length, same in groupby(lengths.tolist())]
        self.ids, self.types, self.positions, self.lengths, self.starts, self.reads, self.distinct, self.copies = (
            torch.from_numpy(array).to(device)
            for array in (ids, types, positions, lengths, starts, reads, distinct, copies)
        )

    def attend(self, qkv: Tensor, window: int | None = None) -> Tensor:
        """(tokens, 3, heads, width) to (tokens, heads * width). With a `window`, tokens further apart do not meet."""
        parts = []
        for run, (length, count) in zip(qkv.split([length * count for length, count in self.runs]), self.runs):
            mask = None
            if window is not None and length > window + 1:
                index = torch.arange(length, device=qkv.device)
                mask = (index[:, None] - index).abs() <= window
            query, key, value = run.unflatten(0, (count, length)).permute(2, 0, 3, 1, 4)
            parts.append(scaled_dot_product_attention(query, key, value, mask).transpose(1, 2).reshape(len(run), -1))
        return torch.cat(parts) if parts[1:] else parts[0]

    def mean(self, hidden: Tensor) -> Tensor:
        return torch.segment_reduce(hidden.float(), "mean", lengths=self.lengths)
