"""Hand a classifier to TextAttack as its victim."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from unswap.errors import InputError
from unswap.models.load import load
from unswap.text import Input


def textattack_victim(model: Any) -> Any:
    """A `textattack.models.wrappers.ModelWrapper` around anything that `unswap.load` takes."""
    try:
        from textattack.models.wrappers import ModelWrapper
    except ImportError as error:
        raise InputError(f"TextAttack cannot be imported: {error}.") from error

    class Victim(ModelWrapper):
        def __init__(self) -> None:
            self.model = load(model)

        def __call__(self, texts: Sequence[Input], **_: Any) -> np.ndarray:
            # In float64, so that TextAttack's softmax saturates later and stalls its search less.
            return self.model.logits(list(texts)).astype(np.float64)

    return Victim()
