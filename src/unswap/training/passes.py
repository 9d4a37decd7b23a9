"""Forward and backward passes over one optimizer step's examples, however they are split into micro-batches."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.functional import pad

from unswap.errors import InputError
from unswap.runtime.embeddings import perturbed
from unswap.training.padding import Batch, without_harmful_padding

Forward = Callable[[dict[str, Any]], tuple[Tensor, Any]]  # a micro-batch to its mean loss and the model's outputs
Gradients = dict[Tensor, Tensor]  # by weight; the word embeddings' may be sparse

_FIRST_TOKEN_HEADS = {f"{family}ForSequenceClassification" for family in ("Bert", "Roberta", "XLMRoberta")}


@dataclass(frozen=True)
class MicroBatchOutput:
    """One micro-batch after its forward pass."""

    loss: Tensor
    outputs: Any
    delta: Tensor
    mask: Tensor
    scale: Tensor | float  # of the fp16 loss


# Returns the loss to train on and, if delta should follow another gradient than that loss's, that gradient.
Objective = Callable[[MicroBatchOutput], tuple[Tensor, Tensor | None]]


class Passes:
    """Lets a method treat accumulated micro-batches as one batch, so accumulation never changes its result.

    All gradients come from `autograd.grad`, which DistributedDataParallel does not see: ranks exchange them once,
    after the last pass. They carry the fp16 loss scale; normalising a direction cancels it.
    """

    def __init__(
        self,
        model: Any,
        batches: Sequence[Batch],
        weights: list[Tensor],
        forward: Forward | None,
        scale: Tensor | float,
        tokenizer: Callable[[], Any],
        harmless_padding: set[str],
    ) -> None:
        self.model = model
        self.weights = weights
        self.forward = forward
        self.scale = scale
        self.tokenizer = tokenizer
        self.harmless_padding = harmless_padding
        self.embeddings = model.get_input_embeddings()
        self.use(batches)
        self.loss = torch.zeros((), device=self.ids.device)  # of the passes that were trained on
        self._last_loss = self.loss
        self.logits: list[Tensor] = []  # of the last pass, by micro-batch
        self.strength = 1.0  # multiplies every delta

    def use(self, batches: Sequence[Batch]) -> None:
        """Run the passes from here on over `batches`: the same examples, perhaps reworded."""
        pad_id = getattr(self.model.config, "pad_token_id", None)
        self.batches: list[Batch] = []
        for batch in batches:
            self.batches += without_harmful_padding(batch, self.harmless_padding, pad_id)
        self.ids = _stack([batch["input_ids"] for batch in self.batches])
        self.mask = _stack([_attention_mask(batch) for batch in self.batches])

    def zeros(self) -> Tensor:
        """A perturbation of nothing: (examples, tokens, width)."""
        table = self.embeddings.weight
        return table.new_zeros((*self.ids.shape, table.shape[1]))

    def input_gradient(self, delta: Tensor) -> Tensor:
        """The loss's gradient at x + delta with respect to delta alone, which costs a third less."""
        gradient, _ = self._run(delta, [], None)
        return gradient

    def gradients(self, delta: Tensor, objective: Objective | None = None) -> tuple[Tensor, Gradients]:
        """The loss's gradients at x + delta with respect to delta and to the weights."""
        return self._run(delta, self.weights, objective)

    def weight_gradients(self, delta: Tensor) -> Gradients:
        _, gradients = self.gradients(delta)
        return gradients

    def learn(self, gradients: Gradients, share: float = 1.0) -> None:
        """Add `share` of the last pass's gradients to the ones that the optimizer will follow."""
        for weight in gradients:
            if weight.grad is None:
                weight.grad = torch.zeros_like(weight)
        torch._foreach_add_([weight.grad for weight in gradients], list(gradients.values()), alpha=share)  # type: ignore[misc]
        self.loss = self.loss + share * self._last_loss

    def train(self, delta: Tensor, share: float = 1.0, objective: Objective | None = None) -> Tensor:
        """Learn from a pass at x + delta and return the gradient with respect to delta."""
        input_gradient, weight_gradients = self.gradients(delta, objective)
        self.learn(weight_gradients, share)
        return input_gradient

    def _own_loss(self, batch: dict[str, Any]) -> tuple[Tensor, Any]:
        outputs = self.model(**dict(batch, return_dict=True))
        if outputs.loss is None:
            raise InputError("The model returned no loss. Give each batch a 'labels' entry.")
        return outputs.loss, outputs

    def _run(self, delta: Tensor, weights: list[Tensor], objective: Objective | None) -> tuple[Tensor, Gradients]:
        """One pass over every micro-batch. Returns the gradients with respect to `delta` and to `weights`."""
        input_gradient = torch.zeros_like(delta)
        totals: Gradients = {}
        self._last_loss = torch.zeros_like(self.loss)
        self.logits = []
        start = 0
        for batch in self.batches:
            rows, tokens = batch["input_ids"].shape
            where = (slice(start, start + rows), slice(tokens))
            input_gradient[where], gradients = self._run_batch(
                batch, delta[where], self.mask[where], weights, objective
            )
            _add_to(totals, weights, gradients)
            start += rows
        for weight, gradient in totals.items():
            if gradient.is_sparse:
                totals[weight] = gradient.coalesce()
        return input_gradient * self.mask[..., None], totals

    def _run_batch(
        self, batch: Batch, delta: Tensor, mask: Tensor, weights: list[Tensor], objective: Objective | None
    ) -> tuple[Tensor, list[Tensor | None]]:
        """One micro-batch's share of both gradients. A weight that the pass did not use gets None."""
        share = len(delta) / len(self.ids)
        delta = (self.strength * delta).detach().requires_grad_()
        inputs = dict(batch, output_hidden_states=True) if objective else dict(batch)
        forward = self.forward or self._own_loss
        with perturbed(self.model, delta), _without_needless_work(self.model, own_loss=not self.forward):
            loss, outputs = forward(inputs)
            self._last_loss += share * loss.detach()
            if isinstance(outputs, Mapping) and "logits" in outputs:  # a user's loss may return anything
                self.logits.append(outputs["logits"].detach())
            objectives_gradient = None
            if objective:
                loss, objectives_gradient = objective(MicroBatchOutput(loss, outputs, delta, mask, self.scale))
            scaled_loss = loss * share * self.scale
            input_gradient, *gradients = torch.autograd.grad(scaled_loss, [delta, *weights], allow_unused=True)
        if objectives_gradient is not None:
            input_gradient = objectives_gradient * share
        return input_gradient, list(gradients)


def average_over_ranks(tensors: list[Tensor], *, mean: bool = True) -> None:
    """Replace each tensor by its mean (or sum) over all ranks."""
    if dist.is_available() and dist.is_initialized():
        exchanges = [dist.all_reduce(tensor, async_op=True) for tensor in tensors]
        for exchange in exchanges:
            exchange.wait()
        if mean:
            torch._foreach_div_(tensors, dist.get_world_size())


@contextmanager
def _without_needless_work(model: Any, *, own_loss: bool) -> Iterator[None]:
    """Skip work that cannot change the gradient."""
    with ExitStack() as stack:
        table = model.get_input_embeddings()
        if isinstance(table, nn.Embedding) and table.weight.device.type == "cpu":
            # A batch touches a few hundred rows of a table that can be half of the model.
            stack.callback(setattr, table, "sparse", table.sparse)
            table.sparse = True
        stock = model.get_base_model() if hasattr(model, "get_base_model") else model
        if own_loss and type(stock).__name__ in _FIRST_TOKEN_HEADS:  # a user's loss might read any token
            attention = stock.base_model.encoder.layer[-1].attention
            stack.enter_context(attention.register_forward_hook(_keep_first_token))
        yield


def _keep_first_token(attention: nn.Module, inputs: Any, outputs: tuple[Any, ...]) -> tuple[Any, ...]:
    states, *others = outputs
    return states[:, :1], *others


def _add_to(totals: Gradients, weights: list[Tensor], gradients: list[Tensor | None]) -> None:
    for weight, gradient in zip(weights, gradients):
        if gradient is None:
            continue
        if weight in totals:
            totals[weight].add_(gradient)
        else:
            totals[weight] = gradient


def _attention_mask(batch: Batch) -> Tensor:
    return batch.get("attention_mask", torch.ones_like(batch["input_ids"]))


def _stack(parts: list[Tensor]) -> Tensor:
    longest = max(part.shape[1] for part in parts)
    return torch.cat([pad(part, (0, longest - part.shape[1])) for part in parts])
