"""A step's examples as token ids, in which words are swapped for those that the gradient favours."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag
from torch.nn.utils.rnn import pad_sequence

from unswap.models.hub import token_limit
from unswap.training.methods.token_candidates import Options, Substitutes, Word
from unswap.training.passes import Passes

_BY_TOKEN = ("input_ids", "attention_mask", "token_type_ids", "position_ids")


class Draft:
    """Rewrites the `chosen` rows of `passes`. Each word changes once at most."""

    def __init__(self, passes: Passes, substitutes: Substitutes, chosen: Sequence[bool]) -> None:
        self.passes, tokenizer = passes, substitutes.tokenizer
        self.limit, self.padding = token_limit(passes.model, tokenizer), tokenizer.pad_token_id or 0
        self.ids, self.types = _unpadded(passes, "input_ids"), _unpadded(passes, "token_type_ids")
        self.words = [substitutes.words(ids) if wanted else [] for ids, wanted in zip(self.ids, chosen)]

    def swap(self, gradient: Tensor, options: Sequence[Options], share: float) -> None:
        """In each row, swap the `share` of its words that promise the most. `options` has an entry for every word."""
        choices = zip(options, *self._best(gradient, options))
        for row, words in enumerate(self.words):
            own = {word: next(choices) for word in words}
            ranked = sorted((word for word in words if own[word][1] > 0), key=lambda word: -own[word][1])
            for word in sorted(ranked[: ceil(share * len(words))], reverse=True):  # so that earlier ones stay put
                self._put(row, word, own[word][0].pick(own[word][2]))
        rows = iter(range(len(self.ids)))
        self.passes.use([self._batch(b, [next(rows) for _ in b["input_ids"]]) for b in self.passes.batches])

    @torch.no_grad()
    def _best(self, gradient: Tensor, options: Sequence[Options]) -> tuple[list[float], list[int]]:
        """For each word, the first-order gain in loss of its best option, and that option's index."""
        counts = [len(own.lengths) for own in options]
        if not any(counts):
            return [0.0] * len(options), [0] * len(options)
        table, real = self.passes.embeddings.weight, self.passes.mask.bool()

        def tensor(values: Any) -> Tensor:
            return torch.as_tensor(values, dtype=torch.long, device=table.device)

        def bags(rows: Tensor, indices: Any, lengths: Any, mode: str) -> Tensor:
            return embedding_bag(tensor(indices), rows, tensor(np.cumsum(lengths) - lengths), mode=mode)

        starts = np.cumsum([0, *map(len, self.ids)])
        spans = [range(at + w.start, at + w.stop) for at, words in zip(starts, self.words) for w in words]
        places, sizes = [place for span in spans for place in span], list(map(len, spans))
        gradient = gradient[real]
        old = bags((table[self.passes.ids[real]] * gradient).sum(1, keepdim=True), places, sizes, "sum")[:, 0]
        # A word of several pieces is taken as their mean, in the place of each piece of the old word.
        tokens, lengths = map(np.concatenate, zip(*options))
        new = bags(table, tokens, lengths, "mean")
        slopes = bags(gradient, places, sizes, "sum").repeat_interleave(tensor(counts), 0)
        gains = pad_sequence(list(new.mul_(slopes).sum(1).split(counts)), batch_first=True, padding_value=-torch.inf)
        best = gains.max(1)
        return (best.values - old).tolist(), best.indices.tolist()

    def _put(self, row: int, word: Word, tokens: list[int]) -> None:
        growth = len(tokens) - (word.stop - word.start)
        if len(self.ids[row]) + growth > self.limit:
            return
        self.ids[row][word.start : word.stop] = tokens
        if self.types:
            self.types[row][word.start : word.stop] = [self.types[row][word.start]] * len(tokens)
        self.words[row] = [
            other if other.start < word.start else Word(other.start + growth, other.stop + growth, other.text)
            for other in self.words[row]
            if other.start != word.start
        ]

    def _batch(self, old: Any, rows: list[int]) -> dict[str, Any]:
        def padded(values: list[list[int]], filler: int) -> Tensor:
            return pad_sequence(list(map(torch.tensor, values)), True, filler).to(self.passes.ids.device)

        batch = {name: value for name, value in old.items() if name not in _BY_TOKEN}
        batch["input_ids"] = padded([self.ids[row] for row in rows], self.padding)
        batch["attention_mask"] = padded([[1] * len(self.ids[row]) for row in rows], 0)
        return batch | ({"token_type_ids": padded([self.types[row] for row in rows], 0)} if self.types else {})


def _unpadded(passes: Passes, name: str) -> list[list[int]]:
    rows = [row for batch in passes.batches if name in batch for row in batch[name].tolist()]
    return [[value for value, real in zip(row, mask) if real] for row, mask in zip(rows, passes.mask.tolist())]
