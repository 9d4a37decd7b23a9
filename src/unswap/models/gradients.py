"""Estimate from a Hugging Face classifier's gradient what each swap would gain, once a probe shows that it can."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from unswap.core.classifier import GradientQuery
from unswap.core.goal import Goal
from unswap.core.text import encodable
from unswap.models.swap_gains import TokenLists, swap_gains
from unswap.runtime.embeddings import embed, perturbed
from unswap.runtime.hardware import is_out_of_memory
from unswap.runtime.heads import two_sided
from unswap.runtime.packing import Tokens
from unswap.runtime.runner import PROBE, Runner, evaluating

# Shares of the embeddings' norm. Rounding hides a short step in half precision, and curvature spoils a long one.
_STEPS = (1e-3, 1e-2, 1e-4, 1e-1)


class EmbeddingGradients:
    """The first-order change in the attacker's margin when a word's embedding is replaced."""

    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self._pieces = lru_cache(1 << 16)(self._tokenize_word)

    def gains(self, queries: Sequence[GradientQuery]) -> list[list[np.ndarray]]:
        rows, spans = self.runner.tokenize_with_spans([query.text for query in queries])
        goals = {id(row): query.goal for row, query in zip(rows, queries)}
        found: list[Any] = [None] * len(queries)
        for indices, gradients in self.runner.batched(rows, partial(self._gradients, goals), fast=True):
            for index, gradient in zip(indices, gradients):
                found[index] = self._gains(queries[index], rows[index], spans[index], gradient)
        return found

    def _tokenize_word(self, word: str) -> list[int]:
        return self.runner.tokenizer(" " + encodable(word), add_special_tokens=False)["input_ids"]

    def _gradients(self, goals: dict[int, Goal], batch: list[Tokens]) -> Tensor:
        """Of the attacker's margin, with respect to each token's embedding."""
        with torch.inference_mode(False), torch.enable_grad():
            delta = _zero_delta(self.runner, batch)
            logits = perturbed_logits(self.runner, batch, delta)
            scores = logits.detach().cpu().numpy()
            weights = np.array([goals[id(row)].weights(own) for row, own in zip(batch, scores)])
            (gradient,) = torch.autograd.grad(logits, delta, logits.new_tensor(weights))
        return gradient.nan_to_num(0, 0, 0)  # half precision can overflow

    def _gains(self, query: GradientQuery, row: Tokens, spans: np.ndarray, gradient: Tensor) -> list[np.ndarray]:
        words = []
        replacements = []
        tokens: list[int] = []  # of every replacement; only these are embedded
        for (start, end), candidates in query.swaps:
            words.append(np.flatnonzero((spans[:, 0] < end) & (spans[:, 1] > start)).tolist())
            own = TokenLists.of([self._pieces(candidate) for candidate in candidates])
            rows_in_table = len(tokens) + np.arange(len(own.tokens))
            replacements.append(TokenLists(rows_in_table, own.lengths))
            tokens += own.tokens.tolist()
        vectors = embed(self.runner.model, row.ids)
        table = embed(self.runner.model, tokens)
        gains = swap_gains(vectors, gradient[: len(vectors)].float(), TokenLists.of(words), table, replacements)
        return [own.cpu().numpy() for own in gains]


def perturbed_logits(runner: Runner, rows: Sequence[Tokens], delta: Tensor) -> Tensor:
    """The logits with `delta` (rows, tokens, width) added to the word embeddings."""
    with perturbed(runner.model, delta):
        return two_sided(runner.stock(rows)).float()


def can_perturb(runner: Runner) -> bool:
    """Whether moving a text's embeddings onto another text's gives that text's logits."""
    return _holds_on_a_probe(runner, _moving_equals_swapping)


def gradient_works(runner: Runner) -> bool:
    """Whether the gradient with respect to the embeddings can be taken, and agrees with finite differences."""
    return can_perturb(runner) and _holds_on_a_probe(runner, _gradient_equals_difference)


def _holds_on_a_probe(runner: Runner, check: Any) -> bool:
    """One text is enough, as on another the model may be too flat to measure."""
    try:
        with evaluating(runner.model), torch.inference_mode(False), torch.no_grad():
            return any(check(runner, row) for row in runner.tokenize(PROBE[1:]))
    except Exception as error:
        if is_out_of_memory(error):  # that says nothing about the model
            raise
        return False


def _moving_equals_swapping(runner: Runner, row: Tokens) -> bool:
    (source,) = runner.tokenize([" ".join(PROBE)])
    special = set(runner.tokenizer.all_special_ids)
    new_ids = [old if old in special or new in special else new for old, new in zip(row.ids, source.ids)]
    delta = embed(runner.model, new_ids) - embed(runner.model, row.ids)
    before = two_sided(runner.stock([row])).float()
    swapped = two_sided(runner.stock([row._replace(ids=new_ids)])).float()
    moved = perturbed_logits(runner, [row], delta[None])
    return bool((moved - swapped).norm() < 0.1 * (swapped - before).norm())


def _gradient_equals_difference(runner: Runner, row: Tokens) -> bool:
    def margin(delta: Tensor) -> Tensor:
        (logits,) = perturbed_logits(runner, [row], delta)
        return logits[1] - logits[0]

    with torch.enable_grad():
        origin = _zero_delta(runner, [row])
        (gradient,) = torch.autograd.grad(margin(origin), origin)
    size = embed(runner.model, row.ids).norm()
    for share in _STEPS:
        step = gradient / gradient.norm() * size * share
        predicted = (gradient * step).sum().item()
        measured = (margin(step) - margin(-step)).item() / 2
        if abs(measured - predicted) < 0.2 * predicted:
            return True
    return False


def _zero_delta(runner: Runner, rows: Sequence[Tokens]) -> Tensor:
    (vector,) = embed(runner.model, rows[0].ids[:1])
    longest = max(len(row.ids) for row in rows)
    return vector.new_zeros(len(rows), longest, len(vector)).requires_grad_()
