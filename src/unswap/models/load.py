"""Turn whatever a user calls their model into a `Classifier`."""

import os
import pkgutil
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from unswap.classifier import Classifier
from unswap.errors import InputError
from unswap.models.function import FunctionClassifier
from unswap.models.hub import load_tokenizer
from unswap.models.huggingface import HuggingFaceClassifier


def load(
    model: Any,
    tokenizer: Any = None,
    *,
    labels: Sequence[Any] | None = None,
    precision: str = "auto",
    device: str | None = None,
    **clues: Any,
) -> Classifier:
    """`model` is a Hub name, a folder, a PEFT adapter, "module:name", a transformers model or pipeline, a
    scikit-learn pipeline, or a function from texts to scores or labels. `labels` names its outputs, in order.
    """
    name = os.fspath(model) if isinstance(model, str | os.PathLike) else None
    if name and re.fullmatch(r"[\w.]+:[\w.]+", name) and not Path(name).exists():
        model = _imported(name)
    if isinstance(model, Classifier):
        return model
    if isinstance(model, str | os.PathLike):
        if Path(model).is_file():
            raise InputError(
                f"{model} is a file. Give a model's folder or Hub name, or module:name for Python objects."
            )
        found = HuggingFaceClassifier.from_pretrained(os.fspath(model), precision=precision, device=device)
    elif hasattr(model, "get_input_embeddings"):
        found = HuggingFaceClassifier(model, tokenizer or load_tokenizer(model.name_or_path), precision=precision)
    elif type(model).__name__ == "TextClassificationPipeline":
        found = HuggingFaceClassifier(model.model, model.tokenizer, precision=precision)
    elif hasattr(model, "predict") and hasattr(model, "classes_"):
        return FunctionClassifier(_scores_of(model), labels or list(model.classes_), name=name or type(model).__name__)
    elif callable(model):
        return FunctionClassifier(model, labels, name=name, **clues)
    else:
        raise InputError(f"Cannot use a {type(model).__name__} as a classifier. Give a function from texts to scores.")
    if labels is not None:
        if len(labels) != len(found.labels):
            raise InputError(f"--labels has {len(labels)} names, and the model has {len(found.labels)} outputs.")
        found.labels = list(map(str, labels))
    return found


def _imported(name: str) -> Any:
    if str(Path.cwd()) not in sys.path:  # a console script does not look there
        sys.path.insert(0, str(Path.cwd()))
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot import {name}: {error}.") from error


def _scores_of(estimator: Any) -> Any:
    """The richest output that a scikit-learn estimator has."""
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba
    if hasattr(estimator, "decision_function"):

        def scores(texts: list[str]) -> np.ndarray:
            found = estimator.decision_function(texts)
            return found if found.ndim == 2 else np.column_stack([-found, found]) / 2

        return scores
    return lambda texts: np.equal.outer(estimator.predict(texts), estimator.classes_).astype(float)
