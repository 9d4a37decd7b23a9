"""What a training method provides."""

from typing import Any, Protocol, runtime_checkable

from torch import Tensor

from unswap.training.passes import Passes

State = dict[str, Tensor]


class Method(Protocol):
    """One optimizer step's algorithm. Write it as a frozen dataclass that holds settings only.

    Example:
        @dataclass(frozen=True)
        class Noise:
            size: float = 0.01

            def step(self, passes, state):
                passes.train(passes.zeros().normal_(std=self.size))

        unswap.train("google-bert/bert-base-uncased", "train.csv", "noisy", method=Noise())
    """

    def step(self, passes: Passes, state: State) -> None:
        """Leave the step's gradient on the weights, and the weights as they were.

        Args:
            passes: Runs the model on the step's examples, with a perturbation added to their word embeddings.
            state: The tensors from the method's `initial_state(model)`, if it has one.
        """


@runtime_checkable
class Stateful(Protocol):
    """A method that remembers tensors between steps. They are checkpointed, and optimised if they are Parameters."""

    def initial_state(self, model: Any) -> State: ...


@runtime_checkable
class UpdatesWeights(Protocol):
    """A method that also moves the weights outside the optimizer."""

    def start_epoch(self, state: State) -> None: ...

    def after_step(self, model: Any, state: State) -> None: ...
