"""Swap words in a step's token ids for those that the gradient favours."""

from collections.abc import Sequence
from itertools import islice
from math import ceil
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from unswap.models.hub import token_limit
from unswap.models.swap_gains import TokenLists, swap_gains
from unswap.training.edits.token_candidates import TokenCandidates, TokenizedWord
from unswap.training.padding import Batch
from unswap.training.passes import Passes

_BY_TOKEN = ("input_ids", "attention_mask", "token_type_ids", "position_ids")


class _BestSwap(NamedTuple):
    word: TokenizedWord
    gain: float
    replacements: TokenLists
    choice: int  # among `replacements`


class TokenSwapper:
    """Rewrites the `chosen` rows of `passes`. Each word changes once at most."""

    def __init__(self, passes: Passes, candidates: TokenCandidates, chosen: Sequence[bool]) -> None:
        self.passes = passes
        self.limit = token_limit(passes.model, candidates.tokenizer)
        self.pad_id = candidates.tokenizer.pad_token_id or 0
        self.ids = _unpadded(passes, "input_ids")
        self.types = _unpadded(passes, "token_type_ids")  # empty if the batches have none
        # In each row, the words that may still change.
        self.words = [candidates.words(ids) if is_chosen else [] for ids, is_chosen in zip(self.ids, chosen)]

    def swap(self, gradient: Tensor, replacements: Sequence[TokenLists], share: float) -> None:
        """In each row, swap the `share` of its words that promise the most. `replacements` has an entry for each."""
        best_swaps = iter(self._best_swaps(gradient, replacements))
        for row, words in enumerate(self.words):
            harmful = [swap for swap in islice(best_swaps, len(words)) if swap.gain > 0]
            harmful.sort(key=lambda swap: -swap.gain)
            taken = harmful[: ceil(share * len(words))]
            taken.sort(key=lambda swap: -swap.word.start)  # last first, so that the others stay where they are
            for swap in taken:
                self._replace(row, swap.word, swap.replacements.pick(swap.choice))
        self.passes.use(self._batches())

    @torch.no_grad()
    def _best_swaps(self, gradient: Tensor, replacements: Sequence[TokenLists]) -> list[_BestSwap]:
        """For each word of each row, the replacement that would raise the loss most."""
        words = [word for row in self.words for word in row]
        if not any(own.size for own in replacements):
            return []
        table = self.passes.embeddings.weight
        is_real = self.passes.mask.bool()
        vectors = table[self.passes.ids[is_real]]
        gains = swap_gains(vectors, gradient[is_real], self._positions(), table, replacements)
        best = pad_sequence(gains, batch_first=True, padding_value=-torch.inf).max(1)
        return list(map(_BestSwap, words, best.values.tolist(), replacements, best.indices.tolist()))

    def _positions(self) -> TokenLists:
        """Of each word's tokens, when the rows are laid end to end."""
        positions = []
        row_start = 0
        for ids, words in zip(self.ids, self.words):
            positions += [range(row_start + word.start, row_start + word.stop) for word in words]
            row_start += len(ids)
        return TokenLists.of(positions)

    def _replace(self, row: int, word: TokenizedWord, tokens: list[int]) -> None:
        growth = len(tokens) - (word.stop - word.start)
        if len(self.ids[row]) + growth > self.limit:
            return
        self.ids[row][word.start : word.stop] = tokens
        if self.types:
            token_type = self.types[row][word.start]
            self.types[row][word.start : word.stop] = [token_type] * len(tokens)
        earlier = [other for other in self.words[row] if other.start < word.start]
        later = [other for other in self.words[row] if other.start > word.start]
        shifted = [TokenizedWord(other.start + growth, other.stop + growth, other.text) for other in later]
        self.words[row] = earlier + shifted

    def _batches(self) -> list[Batch]:
        """The step's micro-batches, with the rows as they now stand."""
        batches: list[Batch] = []
        start = 0
        for old in self.passes.batches:
            stop = start + len(old["input_ids"])
            batches.append(self._batch(old, slice(start, stop)))
            start = stop
        return batches

    def _batch(self, old: Batch, rows: slice) -> dict[str, Any]:
        batch = {name: value for name, value in old.items() if name not in _BY_TOKEN}
        batch["input_ids"] = self._padded(self.ids[rows], self.pad_id)
        batch["attention_mask"] = self._padded([[1] * len(ids) for ids in self.ids[rows]], 0)
        if self.types:
            batch["token_type_ids"] = self._padded(self.types[rows], 0)
        return batch

    def _padded(self, rows: list[list[int]], filler: int) -> Tensor:
        tensors = [torch.tensor(row) for row in rows]
        return pad_sequence(tensors, batch_first=True, padding_value=filler).to(self.passes.ids.device)


def _unpadded(passes: Passes, name: str) -> list[list[int]]:
    padded = [row for batch in passes.batches if name in batch for row in batch[name].tolist()]
    rows = []
    for row, mask in zip(padded, passes.mask.tolist()):
        rows.append([value for value, is_real in zip(row, mask) if is_real])
    return rows
