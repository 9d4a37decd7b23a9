"""The denoiser's network: an encoder that reads a text once, unmasked, and corrects each word's log-odds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag
from torch.nn.utils.rnn import pad_sequence

from unswap.models.passages import Reader
from unswap.repairs.noisy_channel.parse import Reading
from unswap.runtime.heads import TokenStates
from unswap.runtime.packing import Tokens
from unswap.runtime.runner import Runner

NO_ORIGIN = -1e4  # pads a word's log-odds


@dataclass(frozen=True)
class Passage:
    index: int  # of its text
    positions: list[int]
    row: Tokens
    pieces: list[int]  # how many tokens each word has


class Judge:
    """The head's first output says whether the word was changed. The rest, times an origin's embedding, from what."""

    def __init__(self, encoder: Any, tokenizer: Any, precision: str) -> None:
        self.encoder, self.reader = encoder, Reader(encoder, tokenizer)
        self.runner = Runner(encoder, tokenizer, TokenStates(), precision, self.reader.limit)
        self.table = encoder.get_input_embeddings().weight.detach()
        self.head = nn.Linear(encoder.config.hidden_size, 1 + self.table.shape[1], device=self.table.device)

    def __call__(self, readings: Sequence[Reading]) -> list[dict[int, np.ndarray]]:
        """For each text's words, the log-odds of each origin."""
        passages, found = self.passages(readings), [dict[int, np.ndarray]() for _ in readings]
        for indices, states in self.runner.run([passage.row for passage in passages], fast=True):
            batch = [passages[index] for index in indices]
            with torch.no_grad():
                rows = iter(self.log_odds(states, batch, readings).cpu().numpy())
            for passage in batch:
                origins = readings[passage.index].origins
                found[passage.index] |= {at: next(rows)[: len(origins[at].words)] for at in passage.positions}
        return found

    def passages(self, readings: Sequence[Reading]) -> list[Passage]:
        passages = []
        for index, pieces in enumerate(self.reader.pieces([reading.text.string for reading in readings])):
            spans = readings[index].text.current_spans()
            for group in pieces.groups({position: spans[position] for position in readings[index].origins}):
                row, truths = self.reader.row(pieces, [spans[position] for position in group], "nothing")
                passages.append(Passage(index, group, row, list(map(len, truths))))
        return passages

    def log_odds(self, states: Tensor, passages: Sequence[Passage], readings: Sequence[Reading]) -> Tensor:
        """A padded row for each word of `passages`, from the states of their tokens."""

        def means(rows: Tensor, indices: Any, lengths: Sequence[int]) -> Tensor:
            indices, starts = (torch.as_tensor(a, device=rows.device) for a in (indices, np.cumsum(lengths) - lengths))
            return embedding_bag(indices, rows, starts, mode="mean")

        origins = [readings[passage.index].origins[at] for passage in passages for at in passage.positions]
        counts = [len(own.words) for own in origins]
        tokens = [self.reader.tokens(word) for own in origins for word in own.words]
        embedded = means(self.table, np.concatenate(tokens), list(map(len, tokens)))
        words = means(states, np.arange(len(states)), [count for passage in passages for count in passage.pieces])
        said = self.head(words.float()).repeat_interleave(torch.tensor(counts, device=states.device), 0)
        prior = torch.from_numpy(np.concatenate([own.log_odds for own in origins])).to(said)
        scores = prior + said[:, 0] + (said[:, 1:] * embedded).sum(1)
        return pad_sequence(list(scores.split(counts)), batch_first=True, padding_value=NO_ORIGIN)
