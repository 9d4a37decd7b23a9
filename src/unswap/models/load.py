"""Turn whatever a user calls their model into a `Classifier`."""

import os
import pkgutil
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from unswap.classifier import Classifier
from unswap.errors import InputError, RunError
from unswap.models.estimator import EstimatorClassifier
from unswap.models.function import PROBES, FunctionClassifier
from unswap.models.hub import load_tokenizer
from unswap.models.hub_pipeline import from_pipeline, is_pipeline
from unswap.models.huggingface import HuggingFaceClassifier
from unswap.text import Input


def load(
    model: Any,
    tokenizer: Any = None,
    *,
    labels: Sequence[Any] | None = None,
    precision: str = "auto",
    device: str | None = None,
    output: str | None = None,
    timeout: float | None = None,
    sample: Sequence[Input] = PROBES,
    hints: Sequence[str] = (),
) -> Classifier:
    """Open a model as a classifier that can be audited, defended and served.

    Args:
        model: A Hub name, a folder, a PEFT adapter, "module:name", a transformers model or pipeline, a scikit-learn
            pipeline, or a function from texts to scores or labels.
        tokenizer: For a transformers model that has none saved beside it.
        labels: Names for the model's outputs, in order.
        precision: Of the fast pass that steers searches: auto, fp32, bf16, fp16 or int8.
        device: Where to put a model that is loaded by name. Any other model stays where it is.
        output: What a function returns, if its answers leave that open: logits, probabilities or labels.
        timeout: Seconds to wait for a function's first answers.
        sample: Texts on which to learn a function's labels.
        hints: Labels that a function may have, though `sample` does not show them.

    Example:
        model = unswap.load("distilbert/distilbert-base-uncased-finetuned-sst-2-english")
        model.logits(["A charming film."])
    """
    name = os.fspath(model) if isinstance(model, str | os.PathLike) else None
    if name and re.fullmatch(r"[\w.]+:[\w.]+", name) and not Path(name).exists():
        model = _imported(name)

    if isinstance(model, Classifier):
        classifier = model if precision == "auto" else model.with_options(precision=precision)
    elif isinstance(model, str | os.PathLike):
        if Path(model).is_file():
            raise InputError(f"{model} is a file. Give a model's folder or Hub name, or module:name for an object.")
        classifier = HuggingFaceClassifier.from_pretrained(os.fspath(model), precision=precision, device=device)
    elif hasattr(model, "get_input_embeddings"):
        classifier = HuggingFaceClassifier(model, tokenizer or load_tokenizer(model.name_or_path), precision=precision)
    elif is_pipeline(model):
        classifier = from_pipeline(model, precision)
    elif hasattr(model, "predict") and hasattr(model, "classes_"):
        classifier = EstimatorClassifier(model, name=name)
    elif callable(model):
        return FunctionClassifier(model, labels, name=name, output=output, timeout=timeout, sample=sample, hints=hints)
    else:
        raise InputError(f"Cannot use a {type(model).__name__} as a classifier. Give a function from texts to scores.")

    if output is not None:
        function = classifier.bare or classifier
        if not isinstance(function, FunctionClassifier):
            raise InputError("--output (output=) says what a function returns, and this model is none. Leave it out.")
        function.declare_output(output)
    if labels is None or list(map(str, labels)) == list(classifier.labels):
        return classifier
    if len(labels) != len(classifier.labels):
        raise InputError(f"--labels (labels=) has {len(labels)} names for {len(classifier.labels)} outputs.")
    return classifier.with_options(labels=list(map(str, labels)))


def _imported(name: str) -> Any:
    if str(Path.cwd()) not in sys.path:  # a console script does not look there
        sys.path.insert(0, str(Path.cwd()))
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot import {name}: {error}.") from error
    except SystemExit as error:
        raise RunError(f"Importing {name} tried to end the program, with the exit code {error.code}.") from error
