"""Tell which rows a guard should flag."""

from collections.abc import Sequence

from unswap.data.examples import Examples


def should_flag(
    examples: Examples, labels: Sequence[str], flagging: Sequence[int], *, is_multi_label: bool
) -> list[bool]:
    """For each drawn example, whether it has one of the model's `labels` at the indices `flagging`."""
    return [index in flagging for index in examples.indices(labels)]
