"""Run a method on a model from any training loop."""

from functools import cache
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn

from unswap.errors import InputError, RunError
from unswap.models.hub import load_tokenizer
from unswap.training.methods.method import Method, State, Stateful, UpdatesWeights
from unswap.training.methods.warm_up import WarmUp, needs_warm_up
from unswap.training.padding import Batch
from unswap.training.passes import Forward, Passes, average_over_ranks
from unswap.training.probe import check_perturbable, harmless_padding


class Training:
    """A method bound to a Hugging Face classifier, for a training loop of your own.

    If a process group exists, gradients are averaged over its ranks. `state` holds what the method remembers between
    steps: save it with your checkpoints, and restore it with `load_state`.

    Args:
        model: The bare model, on its final device, with its trainable weights in fp32.
        method: The algorithm of one step, such as `Swaps()` or `MAWP()`.
        forward: In place of the model's own loss, a function from a batch to its mean loss and the model's outputs.
        tokenizer: For a method that swaps words. By default, the one saved beside the model.

    Example:
        training = unswap.Training(model, unswap.MAWP())
        optimizer = torch.optim.AdamW(training.parameters(), lr=2e-5)
        training.start_epoch()
        for batch in batches:
            loss = training.backward(batch)
            optimizer.step()
            training.after_step()
            optimizer.zero_grad()
    """

    def __init__(self, model: Any, method: Method, forward: Forward | None = None, *, tokenizer: Any = None) -> None:
        _check(model)
        self.model = model
        self.method = method
        self.forward = forward
        self._harmless_padding = harmless_padding(model)
        self._overflowed = False
        self._tokenizer = cache(lambda: load_tokenizer(model.name_or_path) if tokenizer is None else tokenizer)
        self._method_state: State = method.initial_state(model) if isinstance(method, Stateful) else {}
        self.state: State = dict(self._method_state)
        self._warm_up = WarmUp(model) if needs_warm_up(model, method) else None
        if self._warm_up:
            self.state |= self._warm_up.state
        if dist.is_available() and dist.is_initialized():
            for tensor in [*self.parameters(), *self.state.values()]:
                dist.broadcast(tensor.detach(), 0)

    def own_parameters(self) -> list[Tensor]:
        return [tensor for tensor in self.state.values() if isinstance(tensor, nn.Parameter)]

    def parameters(self) -> list[Tensor]:
        """Everything that the optimizer must update: the model's trainable weights and the method's own."""
        return [weight for weight in self.model.parameters() if weight.requires_grad] + self.own_parameters()

    def start_epoch(self) -> None:
        """Call before each epoch's first step."""
        if isinstance(self.method, UpdatesWeights):
            self.method.start_epoch(self._method_state)

    def backward(self, *batches: Batch, scaler: torch.amp.GradScaler | None = None) -> Tensor:
        """In place of `loss.backward()`, once per optimizer step. Returns the step's loss.

        Args:
            *batches: All of the step's micro-batches.
            scaler: For fp16, the one that will take the optimizer's step.
        """
        weights = self.parameters()
        scale = scaler.scale(weights[0].new_ones(())) if scaler else 1.0
        passes = Passes(self.model, batches, weights, self.forward, scale, self._tokenizer, self._harmless_padding)
        if self._warm_up:
            passes.strength = float(self._warm_up.strength)
        self.method.step(passes, self._method_state)
        if self._warm_up:
            self._warm_up.update(passes)
        gradients = [weight.grad for weight in weights if weight.grad is not None]
        average_over_ranks([passes.loss, *gradients])
        # Under a scaler, infinite gradients are routine and it skips that step.
        self._overflowed = not nn.utils.get_total_norm(gradients).isfinite()
        if not passes.loss.isfinite() or (self._overflowed and not scaler):
            raise RunError(
                f"The loss ({passes.loss.item():g}) or its gradient is not finite, so training stopped before this "
                "update. Saved checkpoints are intact. Lower the learning rate, or use bf16 or fp32 in place of fp16."
            )
        return passes.loss

    def after_step(self) -> None:
        """Call after `optimizer.step()`. It does nothing after a step that the scaler skipped."""
        if isinstance(self.method, UpdatesWeights) and not self._overflowed:
            self.method.after_step(self.model, self._method_state)
            torch.clear_autocast_cache()

    @torch.no_grad()
    def load_state(self, state: State) -> None:
        """Restore a saved `state`. One without the warm-up's tensors is whole too: the warm-up then starts anew."""
        if not self._method_state.keys() <= state.keys() <= self.state.keys():
            raise InputError(f"This checkpoint was not made by {type(self.method).__name__} on this model.")
        for name, tensor in state.items():
            self.state[name].copy_(tensor)


def _check(model: Any) -> None:
    if not hasattr(model, "get_input_embeddings"):
        raise InputError(f"Cannot train a {type(model).__name__}. Pass an unwrapped Hugging Face classifier.")
    if any(weight.requires_grad and weight.element_size() < 4 for weight in model.parameters()):
        raise InputError(
            "The trainable weights are in half precision, where small perturbations round away. "
            "Load the model with dtype=torch.float32 and use bf16 or fp16 autocast."
        )
    check_perturbable(model)
