"""A transformers text-classification pipeline as a `Classifier`, with the settings that it was made with."""

from collections.abc import Sequence
from typing import Any

from unswap.core.classifier import Classifier
from unswap.core.text import Input, fields
from unswap.errors import InputError
from unswap.models.function import FunctionClassifier
from unswap.models.huggingface import HuggingFaceClassifier, scores_each_label
from unswap.models.options import LoadOptions

# Tokenizer settings under which a pipeline reads a text as unswap's own pass does.
_PLAIN_SETTINGS = {"truncation": (True, False, None, "longest_first"), "padding": (True, False, None, "longest")}


def open_pipeline(pipeline: Any, options: LoadOptions) -> Classifier | None:
    """On unswap's fast pass if that gives the pipeline's answers, and otherwise by calling it."""
    if not any(kind.__name__ == "TextClassificationPipeline" for kind in type(pipeline).__mro__):
        return None
    multi_label = _is_multi_label(pipeline)
    if type(pipeline).__name__ != "TextClassificationPipeline":  # a subclass may decide in any way
        return _by_calling(pipeline, pipeline.model.config.id2label.values(), "independent" if multi_label else None)
    if _function_of(pipeline) == "none" and pipeline.model.config.num_labels == 1:
        raise InputError("This pipeline gives one raw score. Wrap it in a function that applies your cut-off.")
    settings = dict(pipeline._preprocess_params)
    max_length = settings.pop("max_length", None)
    if not _cuts_at_max_length(settings):
        max_length = None
    classifier = HuggingFaceClassifier(
        pipeline.model, pipeline.tokenizer, precision=options.precision, max_length=max_length, multi_label=multi_label
    )
    if all(value in _PLAIN_SETTINGS.get(name, ()) for name, value in settings.items()):
        return classifier
    if multi_label:
        return _by_calling(pipeline, classifier.labels, "independent", top_k=None, function_to_apply="sigmoid")
    return _by_calling(pipeline, classifier.labels, "logits", top_k=None, function_to_apply="none")


def _cuts_at_max_length(settings: dict[str, Any]) -> bool:
    """Where `truncation` is not set, a tokenizer takes `max_length` as a reason to cut only if it does not pad."""
    if settings.get("truncation") is None:
        return not settings.get("padding")
    return bool(settings["truncation"])


def _function_of(pipeline: Any) -> str | None:
    """What it was told to apply to its logits."""
    function = pipeline._postprocess_params.get("function_to_apply")
    return getattr(function, "value", function)


def _is_multi_label(pipeline: Any) -> bool:
    config = pipeline.model.config
    function = _function_of(pipeline)
    if config.num_labels == 1 or function == "softmax":
        return False
    return function == "sigmoid" or scores_each_label(config)


def _by_calling(pipeline: Any, labels: Sequence[str], output: str | None, **options: Any) -> Classifier:
    has_one_logit = pipeline.model.config.num_labels == 1

    def answers(texts: list[Input]) -> Any:
        found = pipeline([text if isinstance(text, str) else fields(text) for text in texts], **options)
        return [entries[0]["score"] for entries in found] if options and has_one_logit else found

    return FunctionClassifier(answers, list(labels), name=pipeline.model.name_or_path or "pipeline", output=output)
