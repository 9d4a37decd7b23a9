"""Put a repair in front of a classifier, and call the result as a text-classification pipeline."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from unswap.classifier import Classifier
from unswap.decision import probabilities, ranked
from unswap.errors import choose
from unswap.models.load import load
from unswap.repairs import open_repair
from unswap.repairs.defended import Defended
from unswap.repairs.repair import Repair
from unswap.text import Input


def defend(model: Any, repair: str | Path | Repair = "auto") -> Defended:
    """`model` is anything that `unswap.load` takes. The result is a classifier that can be audited."""
    return Defended(load(model), open_repair(repair))


def pipeline(model: Any) -> "Pipeline":
    return Pipeline(load(model))


class Pipeline:
    """Takes and returns what `TextClassificationPipeline` does, around any classifier. Long texts are truncated."""

    task = "text-classification"

    def __init__(self, classifier: Classifier) -> None:
        self.classifier = classifier

    def __call__(
        self,
        inputs: Any,
        *,
        top_k: int | str | None = "",
        function_to_apply: str | None = "softmax",
        batch_size: int | None = None,
        truncation: bool = True,
    ) -> Any:
        """`batch_size` and `truncation` are accepted so that existing calls work; batches are sized by tokens."""
        single = isinstance(inputs, str | Mapping)
        logits = self.classifier.logits([_input(item) for item in ([inputs] if single else inputs)]).astype(float)
        scores = choose("function_to_apply", function_to_apply or "softmax", _FUNCTIONS)(logits)
        found = [ranked(self.classifier.labels, self.classifier.decision, *row) for row in zip(logits, scores)]
        if isinstance(top_k, str):
            best = [entries[0] for entries in found]
            return best[0] if isinstance(inputs, Mapping) else best
        return found[0][:top_k] if single else [entries[:top_k] for entries in found]


_FUNCTIONS: dict[str, Any] = {
    "softmax": probabilities,
    "sigmoid": lambda logits: np.exp(-np.logaddexp(0, -logits)),
    "none": lambda logits: logits,
}


def _input(item: Any) -> Input:
    if isinstance(item, Mapping):
        return item["text"] if item.get("text_pair") is None else (item["text"], item["text_pair"])
    return item
