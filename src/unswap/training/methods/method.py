"""What a training method provides."""

from typing import Any, Protocol, runtime_checkable

from torch import Tensor

from unswap.training.passes import Passes

State = dict[str, Tensor]


class Method(Protocol):
    """One optimizer step's algorithm. It holds settings only."""

    def step(self, passes: Passes, state: State) -> None:
        """Leave the step's gradient on the weights, and the weights as they were."""


@runtime_checkable
class Stateful(Protocol):
    """A method that remembers tensors between steps. They are checkpointed, and optimised if they are Parameters."""

    def initial_state(self, model: Any) -> State: ...


@runtime_checkable
class Lasting(Protocol):
    """A method that also moves the weights outside the optimizer."""

    def start_epoch(self, state: State) -> None: ...

    def after_step(self, model: Any, state: State) -> None: ...
