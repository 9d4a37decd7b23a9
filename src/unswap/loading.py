"""Turn whatever a user calls their model into a `Classifier`."""

import logging
import os
import pkgutil
import re
import sys
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from unswap.core.classifier import Classifier
from unswap.core.engine import summary_of
from unswap.core.text import Input
from unswap.core.wrapper import innermost
from unswap.defenses.defended import flagging_of, with_cutoffs
from unswap.defenses.saved import open_saved
from unswap.errors import InputError, RunError
from unswap.models.cutoffs import Cutoffs, by_index
from unswap.models.estimator import open_estimator
from unswap.models.function import FunctionClassifier, open_function
from unswap.models.http.address import is_url
from unswap.models.http.endpoint import Endpoint, endpoint_at, open_endpoint
from unswap.models.hub_pipeline import open_pipeline
from unswap.models.huggingface import open_checkpoint, open_network
from unswap.models.model_file import is_model_file, read_model_file
from unswap.models.options import LoadOptions
from unswap.models.prompted import open_prompted
from unswap.models.zero_shot import open_zero_shot

# Each gives None for a model that is not of its kind. Many are callable too, so functions come last.
KINDS = [
    open_saved,
    open_checkpoint,
    open_network,
    open_pipeline,
    open_zero_shot,
    open_prompted,
    open_endpoint,
    open_estimator,
    open_function,
]
PICKLES = (".joblib", ".pkl", ".pickle")  # as scikit-learn's users store a model

_log = logging.getLogger("unswap")


def load(
    model: Any,
    tokenizer: Any = None,
    *,
    labels: Sequence[Any] | None = None,
    cutoff: Cutoffs | None = None,
    precision: str = "auto",
    device: str | None = None,
    output: str | None = None,
    timeout: float | None = None,
    max_calls: float | None = None,
    rate_limit: float | None = None,
    announce: Callable[[str], None] | None = None,
    sample: Sequence[Input] | None = None,
    hints: Sequence[str] = (),
) -> Classifier:
    """Open a model as a classifier that can be audited, defended and served.

    Args:
        model: A Hub name, a checkpoint's folder, a folder from `unswap.save`, a PEFT adapter, "module:name", a
            transformers model or pipeline, a scikit-learn pipeline, a function from texts to scores or labels, a URL,
            a `ZeroShot`, `Prompted` or `Endpoint`, or a TOML file that describes one of those three.
        tokenizer: For a transformers model that has none saved beside it.
        labels: Names for the model's outputs, in order.
        cutoff: The probability above which the model flags, such as {"spam": 0.9}. A lone number is for every label
            of a multi-label model, or for a label that is plainly named like spam.
        precision: Of the fast pass that steers searches: auto, fp32, bf16, fp16 or int8.
        device: Where to put a model that is loaded by name. Any other model stays where it is.
        output: What a function returns, if its answers leave that open: logits, probabilities, independent or labels.
        timeout: Seconds to wait for a function's first answers, or for each of an endpoint's.
        max_calls: The most calls to an HTTP endpoint: 1,000 by default, and math.inf for no cap.
        rate_limit: The most calls a second to an HTTP endpoint, 10 by default.
        announce: Called with an endpoint's cap before its first call. By default that goes to the logger "unswap".
        sample: Texts on which to learn a function's labels.
        hints: Labels that a function may have, though `sample` does not show them.

    Example:
        model = unswap.load("distilbert/distilbert-base-uncased-finetuned-sst-2-english")
        model.logits(["A charming film."])
    """
    name = os.fspath(model) if isinstance(model, str | os.PathLike) and not is_url(model) else None
    model = _resolved(model)
    if not isinstance(model, Endpoint) and (max_calls is not None or rate_limit is not None):
        raise InputError("--max-calls and --rate-limit are for opening an HTTP endpoint. Leave them out.")
    options = LoadOptions(
        name=name,
        tokenizer=tokenizer,
        labels=labels,
        precision=precision,
        device=device,
        output=output,
        timeout=timeout,
        max_calls=max_calls,
        rate_limit=rate_limit,
        announce=announce or _log.info,
        sample=sample,
        hints=hints,
    )
    classifier = _opened(model, options)
    if output is not None:
        function = innermost(classifier)
        if not isinstance(function, FunctionClassifier):
            raise InputError("--output says what a function returns, and this model is none. Leave it out.")
        function.declare_output(output)
    classifier = _relabelled(classifier, labels)
    return classifier if cutoff is None else deployed_at(cutoff, classifier)


def is_endpoint(model: Any) -> bool:
    """Whether `load` would open it as an HTTP endpoint. No call is made."""
    return isinstance(_resolved(model), Endpoint)


def deployed_at(cutoff: Cutoffs, classifier: Classifier, flagging: Sequence[int] = ()) -> Classifier:
    """A lone number is for the labels `flagging`, or else for the model's own that flag."""
    flagging = flagging or flagging_of(classifier)
    return with_cutoffs(classifier, by_index(cutoff, classifier.labels, flagging))


def _relabelled(classifier: Classifier, labels: Sequence[Any] | None) -> Classifier:
    if labels is None or list(map(str, labels)) == list(classifier.labels):
        return classifier
    if len(labels) != len(classifier.labels):
        raise InputError(f"--labels has {len(labels)} names for {len(classifier.labels)} outputs.")
    return classifier.with_options(labels=list(map(str, labels)))


def _resolved(model: Any) -> Any:
    """What a URL, a model file or "module:name" stands for. Any other model stays as it is."""
    if is_url(model):
        return endpoint_at(model)
    if is_model_file(model):
        return read_model_file(Path(model))
    name = os.fspath(model) if isinstance(model, str | os.PathLike) else ""
    if Path(name).suffix.lower() in PICKLES and Path(name).is_file():
        raise InputError(
            f"{name} is a pickle, which can run any code, so unswap does not open it. Load it as `model` in a Python "
            "file of your own, such as my_filter.py, and give my_filter:model."
        )
    if re.fullmatch(r"[\w.]+:[\w.]+", name) and not Path(name).exists():
        return _imported(name)
    return model


def _opened(model: Any, options: LoadOptions) -> Classifier:
    if isinstance(model, Classifier):
        return model if options.precision == "auto" else model.with_options(precision=options.precision)
    for open_kind in KINDS:
        if classifier := open_kind(model, options):
            return classifier
    raise InputError(f"Cannot use a {type(model).__name__} as a classifier. Give a function from texts to scores.")


def _imported(name: str) -> Any:
    if str(Path.cwd()) not in sys.path:  # a console script does not look there
        sys.path.insert(0, str(Path.cwd()))
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:
        raise InputError(f"Cannot import {name}: {summary_of(error)}{_place_of(error)}.") from error
    except SystemExit as error:
        raise RunError(f"Importing {name} tried to end the program, with the exit code {error.code}.") from error


def _place_of(error: Exception) -> str:
    """The line of the user's module on which it failed, if it began to run."""
    for frame in traceback.extract_tb(error.__traceback__):
        if frame.name == "<module>":
            return f" ({Path(frame.filename).name}, line {frame.lineno})"
    return ""
