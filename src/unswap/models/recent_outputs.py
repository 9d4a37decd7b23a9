"""Remember a model's outputs for its latest inputs, within a budget of memory."""

from collections import OrderedDict

from torch import Tensor

from unswap.runtime.packing import Tokens


class RecentOutputs:
    """Bounded by bytes and not by entries, as one output can be a hundred times the size of another."""

    def __init__(self, most_bytes: int) -> None:
        self.bytes_held = 0
        self._most_bytes = most_bytes
        self._outputs: OrderedDict[Tokens, Tensor] = OrderedDict()  # the least recently used first

    def __contains__(self, row: Tokens) -> bool:
        return row in self._outputs

    def get(self, row: Tokens) -> Tensor:
        self._outputs.move_to_end(row)
        return self._outputs[row]

    def add(self, row: Tokens, output: Tensor) -> None:
        """For a row that is not here yet."""
        self._outputs[row] = output.clone()  # a view would keep its whole batch alive
        self.bytes_held += output.nbytes
        while self.bytes_held > self._most_bytes:
            _, oldest = self._outputs.popitem(last=False)
            self.bytes_held -= oldest.nbytes
