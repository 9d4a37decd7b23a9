"""Call any classifier as a transformers text-classification pipeline."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from unswap.core.classifier import Classifier
from unswap.core.decision import probabilities, ranked, sigmoid
from unswap.core.text import Input
from unswap.errors import choose
from unswap.loading import load
from unswap.models.cutoffs import scores_of

_FUNCTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "softmax": probabilities,
    "sigmoid": sigmoid,
    "none": lambda logits: logits,
}


def pipeline(model: Any) -> "Pipeline":
    """A drop-in for `transformers.pipeline("text-classification", ...)`, with the model's defenses applied.

    Args:
        model: Anything that `unswap.load` takes.

    Example:
        unswap.pipeline(unswap.defend("model/"))(["A charmnig film."])
    """
    return Pipeline(load(model))


class Pipeline:
    """Takes and returns what `TextClassificationPipeline` does. Long texts are truncated."""

    task = "text-classification"

    def __init__(self, classifier: Classifier) -> None:
        self.classifier = classifier

    def __call__(
        self,
        inputs: Any,
        *,
        top_k: int | str | None = "",
        function_to_apply: str | None = None,
        batch_size: int | None = None,
        truncation: bool = True,
    ) -> Any:
        """`batch_size` and `truncation` are accepted so that existing calls work; batches are sized by tokens."""
        is_single = isinstance(inputs, str | Mapping)
        items = [inputs] if is_single else inputs
        texts = [_input(item) for item in items]
        logits = self.classifier.logits(texts).astype(float)
        if function_to_apply:
            scores = choose("function_to_apply", function_to_apply, _FUNCTIONS)(logits)
        else:
            scores = scores_of(self.classifier, logits)
        found = [
            ranked(self.classifier.labels, self.classifier.decision, own_logits, own_scores)
            for own_logits, own_scores in zip(logits, scores)
        ]
        if isinstance(top_k, str):  # transformers' own mark for "not given"
            best = [entries[0] for entries in found]
            return best[0] if isinstance(inputs, Mapping) else best
        kept = [entries[:top_k] for entries in found]
        return kept[0] if is_single else kept


def _input(item: Any) -> Input:
    if isinstance(item, Mapping):
        return item["text"] if item.get("text_pair") is None else (item["text"], item["text_pair"])
    return item
