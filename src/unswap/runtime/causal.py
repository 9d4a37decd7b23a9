"""Score continuations with a causal language model, computing the tokens that all prompts start with only once."""

import inspect
from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from unswap.runtime.hardware import is_out_of_memory
from unswap.runtime.heads import TokenLogits
from unswap.runtime.linear import QuickLinears
from unswap.runtime.packing import Batching, Tokens
from unswap.runtime.runner import Runner, evaluating, returning_dicts

Ids = tuple[int, ...]

COPIED_BUDGETS = 8  # each row has a copy of the prefix's keys and values: a batch's may hold this many token budgets


class CausalRunner(Runner):
    """`probes` are whole prompts around unlike texts. The prefix is what they share.

    Its keys and values are used only if they give the probes the results of a full pass.
    """

    def __init__(self, model: Any, tokenizer: Any, precision: str, limit: int, probes: Sequence[Ids]) -> None:
        super().__init__(model, tokenizer, TokenLogits(), precision, limit)
        self.probes = probes
        self.prefix = probes[0][: shared_length([probe[:-1] for probe in probes])]
        parameters = inspect.signature(model.forward).parameters
        self._picks_positions = "logits_to_keep" in parameters
        self._cache_name = "cache" if "cache" in parameters else "past_key_values"  # transformers has renamed it
        # Past this length, LongRoPE turns every position by other angles, those of the prefix and of batch mates too.
        rope = getattr(model.config, "rope_parameters", None) or {}
        is_long_rope = rope.get("rope_type") == "longrope"
        self._longest_shared = rope["original_max_position_embeddings"] if is_long_rope else limit

    def log_likelihoods(self, choices: Sequence[Sequence[Ids]], *, fast: bool) -> np.ndarray:
        """(prompts, choices): the log-probability of each sequence, given the tokens that all of its row share."""
        self._notice_new_weights()
        wanted: dict[Tokens, list[tuple[int, int, Ids]]] = {}  # for each pass: the prompt, the choice and its tokens
        for prompt, sequences in enumerate(choices):
            start = shared_length(sequences)
            for choice, sequence in enumerate(sequences):
                ids = _covering(sequence, sequences)
                row = Tokens(ids, reads=range(start - 1, len(ids)))
                wanted.setdefault(row, []).append((prompt, choice, sequence[start:]))

        found = np.zeros((len(choices), len(choices[0])), np.float32)
        for row, table in self._tables(list(wanted), fast):
            for prompt, choice, tokens in wanted[row]:
                found[prompt, choice] = table[list(range(len(tokens))), list(tokens)].sum().item()
        return found

    def _tables(self, rows: Sequence[Tokens], fast: bool) -> Iterator[tuple[Tokens, Tensor]]:
        """Yield each row, with the log-probability of every next token at each position that it reads."""
        may_share = self.batching(fast=fast) is not Batching.ALONE and self._kept is not None
        long = [row for row in rows if len(row.ids) > self._longest_shared]
        rest = [row for row in rows if len(row.ids) <= self._longest_shared]
        # A text's first characters can merge with the prefix's last token.
        sharing = [row for row in rest if may_share and self._follows_prefix(row)]
        whole = [row for row in rest if not (may_share and self._follows_prefix(row))]
        runs = [
            (sharing, self.batched(list(map(self._without_prefix, sharing)), self._after_kept, fast=fast)),
            (whole, self.batched(whole, self._forward, fast=fast)),
            (long, self.in_batches(long, self._forward, Batching.ALONE)),
        ]
        for own, batches in runs:
            for indices, tables in batches:
                yield from zip([own[index] for index in indices], tables)

    def _follows_prefix(self, row: Tokens) -> bool:
        return row.ids[: len(self.prefix)] == self.prefix and row.reads[0] >= len(self.prefix)

    def _without_prefix(self, row: Tokens) -> Tokens:
        size = len(self.prefix)
        return Tokens(row.ids[size:], reads=[read - size for read in row.reads])

    def _after_kept(self, rows: list[Tokens]) -> list[Tensor]:
        return self._after(self._kept, rows)

    def _after(self, kept: Any, rows: Sequence[Tokens]) -> list[Tensor]:
        size = max(COPIED_BUDGETS * self.budget // len(self.prefix), 1)
        tables = []
        for start in range(0, len(rows), size):
            part = rows[start : start + size]
            copies = deepcopy(kept)  # a pass appends to them
            copies.batch_repeat_interleave(len(part))
            tables += self._forward(part, copies)
        return tables

    def _forward(self, rows: Sequence[Tokens], past: Any = None) -> list[Tensor]:
        inputs: dict[str, Any] = self.padded(rows) | self._options
        if past is not None:
            mask = inputs["attention_mask"]
            inputs["attention_mask"] = torch.cat([mask.new_ones(len(rows), len(self.prefix)), mask], 1)
            inputs |= {self._cache_name: past, "use_cache": True}
        positions: Sequence[int] = range(inputs["input_ids"].shape[1])
        if self._picks_positions:
            positions = sorted({read for row in rows for read in row.reads})
            inputs["logits_to_keep"] = torch.tensor(positions, device=self.device)
        logits = self._call(**inputs).logits
        return [own[list(map(positions.index, row.reads))].float().log_softmax(-1) for own, row in zip(logits, rows)]

    @torch.no_grad()
    def _call(self, **inputs: Any) -> Any:
        with evaluating(self.model), returning_dicts(self.model), QuickLinears():
            return self.model(**inputs)

    def _forget_probes(self) -> None:
        super()._forget_probes()
        vars(self).pop("_kept", None)

    @cached_property
    def _kept(self) -> Any:
        """The prefix's keys and values, or None if there is no prefix or they do not give this model's results."""
        by_length = sorted((probe for probe in self.probes if len(probe) <= self._longest_shared), key=len)
        if not self.prefix or not by_length:
            return None
        rows = [Tokens(probe, reads=[len(probe) - 1]) for probe in (by_length[0], by_length[-1])]
        expected = torch.cat([self._forward([row])[0] for row in rows])
        try:
            only_last = {"logits_to_keep": 1} if self._picks_positions else {}
            ids = torch.tensor([self.prefix], device=self.device)
            kept = self._call(input_ids=ids, use_cache=True, **only_last)[self._cache_name]
            found = torch.cat(self._after(kept, list(map(self._without_prefix, rows))))
        except Exception as error:  # a recurrent model, for one, has no keys and values
            if is_out_of_memory(error):
                raise
            return None
        tolerance = 0.05 if self._is_half else 1e-4
        return kept if (found - expected).abs().max() <= tolerance * expected.abs().max() else None


def shared_length(sequences: Sequence[Ids]) -> int:
    """How many tokens all of them start with."""
    for length, tokens in enumerate(zip(*sequences)):
        if len(set(tokens)) > 1:
            return length
    return min(map(len, sequences))


def _covering(sequence: Ids, others: Sequence[Ids]) -> Ids:
    """The longest input among `others` that also scores `sequence`. A last token is predicted, and never read."""
    own = sequence[:-1]
    return max((other[:-1] for other in others if other[:-1][: len(own)] == own), key=len)
