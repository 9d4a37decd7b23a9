"""Keep the keys and values of the texts that the lean pass has read last, for drafts to attend to."""

from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from unswap.runtime.packing import Pack, Tokens

DTYPE = torch.float16  # half the memory, for an error far below a draft's own


class RecordingPack(Pack):
    """A `Pack` that remembers what it attended to."""

    def __init__(self, rows: Sequence[Tokens], device: torch.device) -> None:
        super().__init__(rows, device)
        self._layers: list[Tensor] = []

    def attend(self, qkv: Tensor, window: int | None = None) -> Tensor:
        self._layers.append(qkv[:, 1:].to(DTYPE))
        return super().attend(qkv, window)

    def states(self) -> list[Tensor]:
        """For each row, (layers, tokens, 2, heads, width). Each has its own memory, so that it can be freed alone."""
        by_layer = [layer.split(self.lengths.tolist()) for layer in self._layers]
        return [torch.stack(layers) for layers in zip(*by_layer)]


class Kept(NamedTuple):
    logits: np.ndarray
    states: Tensor


class KeptTexts:
    """Holds up to `capacity` bytes, and drops the text that was used longest ago."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.size = 0
        self._texts: OrderedDict[Tokens, Kept] = OrderedDict()

    def get(self, row: Tokens) -> Kept | None:
        if row in self._texts:
            self._texts.move_to_end(row)
        return self._texts.get(row)

    def put(self, row: Tokens, kept: Kept) -> None:
        """`row` is not there yet."""
        self._texts[row] = kept
        self.size += kept.states.nbytes
        while self.size > self.capacity:
            _, oldest = self._texts.popitem(last=False)
            self.size -= oldest.states.nbytes
