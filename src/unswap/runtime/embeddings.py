"""Add a perturbation to a model's word embeddings for the length of a block."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from unswap.runtime.hardware import input_device


@contextmanager
def perturbed(model: Any, delta: Tensor) -> Iterator[None]:
    """Add `delta` (rows, tokens, width) to the look-up, before position embeddings and LayerNorm.

    A hook, because passing `inputs_embeds` changes how RoBERTa derives positions.
    """
    given: Tensor | None = None

    def note_ids(_: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        nonlocal given
        given = args[0] if args else kwargs.get("input_ids")

    def add_delta(_: Any, args: tuple[Any, ...], output: Tensor) -> Tensor:
        arranged = delta if given is None or not args else _arranged(delta, given, args[0])
        return output + arranged.to(output)

    with ExitStack() as hooks:
        hooks.enter_context(model.register_forward_pre_hook(note_ids, with_kwargs=True))
        for table in _word_tables(model):
            hooks.enter_context(table.register_forward_hook(add_delta))
        yield


@torch.no_grad()
def embed(model: Any, ids: Sequence[int]) -> Tensor:
    """(tokens, width): what `perturbed` adds to. Some models scale their table, so the module is asked."""
    return model.get_input_embeddings()(torch.tensor(ids, dtype=torch.long, device=input_device(model))).float()


def _word_tables(model: Any) -> list[torch.nn.Module]:
    """An encoder and a decoder each have a module of their own around one shared weight."""
    main = model.get_input_embeddings()
    if not isinstance(main, torch.nn.Embedding):  # an adapter's wrapper, which calls the table itself
        return [main]
    tables = [module for module in model.modules() if isinstance(module, torch.nn.Embedding)]
    return [table for table in tables if table.weight is main.weight]


def _arranged(delta: Tensor, given: Tensor, looked_up: Tensor) -> Tensor:
    """`delta`, moved as the model moved the ids that it was `given` before it looked them up."""
    if looked_up is given:
        return delta
    looked_up = looked_up.to(given.device)
    length = given.shape[1]
    if torch.equal(looked_up[:, :length], given):  # perhaps padded, as Longformer does to fill its window
        return pad(delta, (0, 0, 0, looked_up.shape[1] - length))
    if torch.equal(looked_up, given.T):  # tokens first, as in XLNet
        return delta.transpose(0, 1)
    if torch.equal(looked_up[:, 1:], given[:, :-1]):  # a decoder reads the text one token late
        return pad(delta[:, :-1], (0, 0, 1, 0))
    return delta.new_zeros(())  # ids that are not the text's
