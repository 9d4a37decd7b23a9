"""The models and examples that an analysis works on."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from unswap.data.examples import Examples, read_examples
from unswap.data.layout import Layout
from unswap.errors import InputError
from unswap.loading import load
from unswap.models.huggingface import HuggingFaceClassifier


def named_models(models: Any, device: str | None) -> dict[str, HuggingFaceClassifier]:
    """`models` is one model, a list, or a mapping from the names to show to the models."""
    if isinstance(models, str) or not isinstance(models, Sequence | Mapping):
        models = [models]
    entries = models.items() if isinstance(models, Mapping) else [(None, model) for model in models]
    found: dict[str, HuggingFaceClassifier] = {}
    for name, model in entries:
        loaded = load(model, device=device)
        if not isinstance(loaded, HuggingFaceClassifier):
            raise InputError(
                "An analysis looks inside the model, so it needs a Hugging Face classifier with no repair or cut-off."
            )
        if loaded.multi_label:
            raise InputError(
                f"{loaded.name} is a multi-label model, and the analyses follow one class for each text. "
                "Use `unswap audit` to measure it."
            )
        name = name or Path(loaded.name).name
        if name in found:
            name = f"{name} ({len(found) + 1})"
        found[name] = loaded
    if not found:
        raise InputError("An analysis needs at least one model.")
    return found


def labelled_sample(data: Any, n: int, seed: int, label_map: Any, layout: dict[str, Any]) -> Examples:
    examples = read_examples(data, Layout(**layout), n=n, seed=seed, label_map=label_map)
    if not examples.table.columns.label:
        raise InputError(f"{examples.table.name} has no labels. Name their column with --label-column.")
    return examples
