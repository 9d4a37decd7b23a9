"""Estimate from one gradient what each of many word swaps would gain. Attacks and training both rank swaps by it."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag


class TokenLists(NamedTuple):
    """Several lists of tokens, or of their positions, laid end to end."""

    tokens: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, lists: Sequence[Sequence[int]]) -> Self:
        tokens = np.fromiter(chain.from_iterable(lists), np.int32)
        lengths = np.fromiter(map(len, lists), np.int32)
        return cls(tokens, lengths)

    @property
    def size(self) -> int:
        """The number of lists."""
        return len(self.lengths)

    def pick(self, index: int) -> list[int]:
        start = self.lengths[:index].sum()
        return self.tokens[start : start + self.lengths[index]].tolist()


@torch.no_grad()
def swap_gains(
    vectors: Tensor, gradient: Tensor, words: TokenLists, table: Tensor, replacements: Sequence[TokenLists]
) -> list[Tensor]:
    """For each word, the first-order gain of each of its replacements: (new embedding - old) . gradient.

    A replacement of several tokens is taken as their mean, in the place of each token of the old word.

    Args:
        vectors: (tokens, width), the embeddings of the text.
        gradient: (tokens, width), with respect to those.
        words: Each word's positions among the tokens.
        table: The embeddings of the replacements' tokens.
        replacements: For each word, its replacements as rows of `table`.
    """
    counts = [own.size for own in replacements]
    if not any(counts):
        return [gradient.new_zeros(0) for _ in counts]
    every_replacement = TokenLists(
        tokens=np.concatenate([own.tokens for own in replacements]),
        lengths=np.concatenate([own.lengths for own in replacements]),
    )
    word_of_replacement = torch.repeat_interleave(torch.tensor(counts, device=gradient.device))
    old_scores = _pooled((vectors * gradient).sum(1, keepdim=True), words, "sum")[:, 0]
    word_gradients = _pooled(gradient, words, "sum")
    new_vectors = _pooled(table, every_replacement, "mean")
    new_scores = new_vectors.mul_(word_gradients[word_of_replacement]).sum(1)
    gains = new_scores - old_scores[word_of_replacement]
    return list(gains.split(counts))


def _pooled(rows: Tensor, lists: TokenLists, mode: str) -> Tensor:
    """For each list, the "sum" or "mean" of the `rows` that it names."""
    indices = torch.as_tensor(lists.tokens, dtype=torch.long, device=rows.device)
    starts = torch.as_tensor(np.cumsum(lists.lengths) - lists.lengths, dtype=torch.long, device=rows.device)
    return embedding_bag(indices, rows, starts, mode=mode)
