"""The denoiser's network: an encoder that reads a text once, unmasked, and corrects each word's log-odds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel

from unswap.models.hub import load_model, load_tokenizer
from unswap.models.passages import Reader
from unswap.repairs.noisy_channel.candidate_index import Origins
from unswap.repairs.noisy_channel.parse import ParsedText
from unswap.runtime.hardware import pick_device
from unswap.runtime.heads import TokenStates
from unswap.runtime.packing import Tokens
from unswap.runtime.runner import Runner

NO_ORIGIN = -1e4  # pads a word's log-odds


@dataclass(frozen=True)
class Passage:
    """As much of a text as the encoder takes at once, and the words that are judged in it."""

    text_number: int
    row: Tokens
    origins: dict[int, Origins]  # by position
    token_counts: list[int]  # of each of those words


class DenoiserNetwork:
    """The head's first output says whether the word was changed. The rest, times an origin's embedding, from what."""

    def __init__(self, encoder: Any, tokenizer: Any, precision: str) -> None:
        self.encoder = encoder
        self.reader = Reader(encoder, tokenizer)
        self.runner = Runner(encoder, tokenizer, TokenStates(), precision, self.reader.limit)
        self.embeddings = encoder.get_input_embeddings().weight.detach()
        self.head = nn.Linear(encoder.config.hidden_size, 1 + self.embeddings.shape[1], device=self.embeddings.device)

    @classmethod
    def from_encoder(cls, name: str, precision: str, device: str | None) -> Self:
        """The head is new."""
        encoder = load_model(AutoModel, name, may_lack=("pooler",))
        return cls(encoder.to(pick_device(device)), load_tokenizer(name), precision)

    @torch.no_grad()
    def __call__(self, parsed_texts: Sequence[ParsedText]) -> list[dict[int, np.ndarray]]:
        """For each text's words, the log-odds of each origin."""
        passages = self.passages(parsed_texts)
        found: list[dict[int, np.ndarray]] = [{} for _ in parsed_texts]
        for indices, states in self.runner.run([passage.row for passage in passages], fast=True):
            batch = [passages[index] for index in indices]
            padded_rows = iter(self.log_odds(states, batch).cpu().numpy())
            for passage in batch:
                for position, origins in passage.origins.items():
                    found[passage.text_number][position] = next(padded_rows)[: len(origins.words)]
        return found

    def passages(self, parsed_texts: Sequence[ParsedText]) -> list[Passage]:
        passages = []
        tokenized = self.reader.pieces([parsed.text.string for parsed in parsed_texts])
        for number, (parsed, pieces) in enumerate(zip(parsed_texts, tokenized)):
            spans = parsed.text.current_spans()
            for positions in pieces.groups({position: spans[position] for position in parsed.origins}):
                row, word_tokens = self.reader.row(pieces, [spans[position] for position in positions], "nothing")
                origins = {position: parsed.origins[position] for position in positions}
                passages.append(Passage(number, row, origins, list(map(len, word_tokens))))
        return passages

    def log_odds(self, states: Tensor, passages: Sequence[Passage]) -> Tensor:
        """A padded row for each word of `passages`, from the states of their tokens."""
        token_counts = [count for passage in passages for count in passage.token_counts]
        word_states = _means(states, np.arange(len(states)), token_counts)

        origins = [own for passage in passages for own in passage.origins.values()]
        origin_counts = [len(own.words) for own in origins]
        origin_tokens = [self.reader.tokens(word) for own in origins for word in own.words]
        origin_vectors = _means(self.embeddings, np.concatenate(origin_tokens), list(map(len, origin_tokens)))

        outputs = self.head(word_states.float())
        outputs = outputs.repeat_interleave(torch.tensor(origin_counts, device=states.device), 0)  # one for each origin
        without_context = torch.from_numpy(np.concatenate([own.log_odds for own in origins])).to(outputs)
        scores = without_context + outputs[:, 0] + (outputs[:, 1:] * origin_vectors).sum(1)
        return pad_sequence(list(scores.split(origin_counts)), batch_first=True, padding_value=NO_ORIGIN)


def _means(table: Tensor, rows: np.ndarray, lengths: Sequence[int]) -> Tensor:
    """The mean in `table` of each run of `rows`, which are cut into runs of these lengths."""
    starts = torch.as_tensor(np.cumsum(lengths) - lengths, device=table.device)
    return embedding_bag(torch.as_tensor(rows, device=table.device), table, starts, mode="mean")
