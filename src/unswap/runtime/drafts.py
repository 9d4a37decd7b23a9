"""Drafts: score an edited text by recomputing only its first token, the new tokens and their neighbours.

A draft's tokens attend to each other, and to the kept keys and values of the rest of the unedited text. So its matrix
products do not grow with the text. `DraftPack` stands in for `Pack`, and the encoders know nothing of drafts.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from unswap.runtime.packing import Pack, Tokens

# Draft tokens that share one attention matrix. More of them share a copy of the text's keys, but meet in vain.
SMALLEST_BLOCK = 32
LARGEST_BLOCK = 96


class Draft(NamedTuple):
    tokens: Tokens
    positions: tuple[int, ...]
    replaced: range  # the text's tokens that it stands in for, besides the first


class Block(NamedTuple):
    """A few drafts of one text."""

    states: Tensor  # the text's keys and values, as `RecordingPack` gives them
    drafts: Sequence[Draft]

    @property
    def size(self) -> int:
        return sum(len(draft.positions) for draft in self.drafts)


def draft_of(text: Tokens, old: range, new_ids: Sequence[int], neighbours: int) -> Draft:
    """With `new_ids` for the tokens at `old`. Later tokens keep their positions, as their keys were computed there."""
    last = len(text.ids) - 1
    before = [0, *range(max(old.start - neighbours, 1), old.start)]
    after = range(old.stop, min(old.stop + neighbours, last + 1))
    ids = (*[text.ids[place] for place in before], *new_ids, *[text.ids[place] for place in after])
    new_positions = [min(old.start + offset, last) for offset in range(len(new_ids))]
    positions = (*before, *new_positions, *after)
    types = None if text.types is None else tuple(text.types[position] for position in positions)
    return Draft(Tokens(ids, types), positions, range(old.start - len(before) + 1, old.stop + len(after)))


def in_blocks(states: Tensor, drafts: Sequence[Draft]) -> Iterator[Block]:
    most = min(max(states.shape[1] // 2, SMALLEST_BLOCK), LARGEST_BLOCK)
    start = 0
    size = 0
    for index, draft in enumerate(drafts):
        if size and size + len(draft.positions) > most:
            yield Block(states, drafts[start:index])
            start = index
            size = 0
        size += len(draft.positions)
    if size:
        yield Block(states, drafts[start:])


class DraftPack(Pack):
    """The tokens of the blocks' drafts. It is good for one pass, as it counts the layers."""

    def __init__(self, blocks: Sequence[Block], device: torch.device) -> None:
        drafts = [draft for block in blocks for draft in block.drafts]
        positions = np.array([position for draft in drafts for position in draft.positions])
        super().__init__([draft.tokens for draft in drafts], device, positions)

        texts = {id(block.states): block.states for block in blocks}
        self._layers = zip(*texts.values())
        lengths = [states.shape[1] for states in texts.values()]
        starts = dict(zip(texts, np.cumsum([0, *lengths])))
        layout = _Layout(blocks, [starts[id(block.states)] for block in blocks], sum(lengths))
        key_positions = np.concatenate([*map(np.arange, lengths), positions])[layout.keys]
        distances = np.abs(positions[layout.queries][:, :, None] - key_positions[:, None, :])

        self._queries = torch.from_numpy(layout.queries).to(device)
        self._keys = torch.from_numpy(layout.keys).to(device)
        self._outputs = torch.from_numpy(layout.outputs).to(device)
        self._visible = torch.from_numpy(layout.visible[:, None]).to(device)
        self._distances = torch.from_numpy(distances[:, None]).to(device)

    def attend(self, qkv: Tensor, window: int | None = None) -> Tensor:
        memory = torch.cat([*(kept.to(qkv.dtype) for kept in next(self._layers)), qkv[:, 1:]])
        query = _gather(qkv[:, 0], self._queries).transpose(1, 2)
        key, value = _gather(memory, self._keys).permute(2, 0, 3, 1, 4)
        visible = self._visible if window is None else self._visible & (self._distances <= window)
        mixed = scaled_dot_product_attention(query, key, value, visible)
        return mixed.transpose(1, 2).flatten(0, 1).flatten(1).index_select(0, self._outputs)


class _Layout:
    """Pads the blocks to one shape, so that a layer takes one attention call.

    `queries` (blocks, width) picks from the drafts' tokens, and `keys` (blocks, length + width) from the kept tokens
    followed by the drafts'. `visible` says which key each query sees, and `outputs` which queries are not padding.
    """

    def __init__(self, blocks: Sequence[Block], text_starts: Sequence[int], kept_tokens: int) -> None:
        sizes = np.array([block.size for block in blocks])
        lengths = np.array([block.states.shape[1] for block in blocks])
        is_query = np.arange(sizes.max()) < sizes[:, None]
        places = np.arange(lengths.max())
        self.outputs = np.flatnonzero(is_query)

        def spread(per_token: np.ndarray) -> np.ndarray:
            """Padding copies the first token of all, and its results are dropped."""
            padded = np.full(is_query.shape, per_token[0])
            padded[is_query] = per_token
            return padded

        drafts = [draft for block in blocks for draft in block.drafts]
        owners = np.repeat(np.arange(len(drafts)), [len(draft.positions) for draft in drafts])
        self.queries = spread(np.arange(len(owners)))
        text_keys = np.array(text_starts)[:, None] + np.minimum(places, lengths[:, None] - 1)
        self.keys = np.hstack([text_keys, kept_tokens + self.queries])

        owner = spread(owners)[:, :, None]
        replaced_from = np.array([draft.replaced.start for draft in drafts])[owner]
        replaced_to = np.array([draft.replaced.stop for draft in drafts])[owner]
        is_kept = (places > 0) & ((places < replaced_from) | (places >= replaced_to))
        sees_text = is_kept & (places < lengths[:, None, None])
        sees_draft = (owner == owner.transpose(0, 2, 1)) & (is_query[:, None, :] == is_query[:, :, None])
        self.visible = np.concatenate([sees_text, sees_draft], axis=2)


def _gather(rows: Tensor, indices: Tensor) -> Tensor:
    return rows.index_select(0, indices.flatten()).unflatten(0, indices.shape)
