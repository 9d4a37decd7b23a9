"""Prepare the model that training starts from."""

from random import Random
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForSequenceClassification

from unswap.data.examples import Examples
from unswap.data.labels import check_label_order, spelled
from unswap.errors import InputError
from unswap.models.hub import NEW_HEAD, load_model, loading
from unswap.models.huggingface import HuggingFaceClassifier


def starting_model(name: str, tokenizer: Any, examples: Examples, lora: int | None) -> tuple[Any, list[str]]:
    """A fine-tuned classifier keeps its head and label order. Any other model gets a head for the file's labels."""
    with loading(name):
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    if any(kind.endswith("ForSequenceClassification") for kind in config.architectures or ()):
        if config.num_labels < 2 or config.problem_type in ("multi_label_classification", "regression"):
            raise InputError(f"{name} does not have one logit for each class. Start from its base model.")
        labels = [config.id2label[index] for index in range(config.num_labels)]
        model = load_model(AutoModelForSequenceClassification, name, dtype=torch.float32)
        if not examples.label_map:
            _check_order(HuggingFaceClassifier(model, tokenizer), examples)
    else:
        labels = _labels_of(examples)
        model = load_model(
            AutoModelForSequenceClassification,
            name,
            may_lack=NEW_HEAD,
            dtype=torch.float32,
            id2label=dict(enumerate(labels)),
            label2id={label: index for index, label in enumerate(labels)},
        )
    if lora:
        try:
            from peft import LoraConfig, get_peft_model
        except ImportError:
            raise InputError("--lora needs unswap's 'peft' extra.") from None
        layers = [name for name, module in model.base_model.named_modules() if isinstance(module, torch.nn.Linear)]
        targets = [f"{model.base_model_prefix}.{name}" for name in layers]
        model = get_peft_model(
            model, LoraConfig(task_type="SEQ_CLS", r=lora, lora_alpha=2 * lora, target_modules=targets)
        )
    return model, labels


def _check_order(classifier: HuggingFaceClassifier, examples: Examples) -> None:
    """Training on labels in the wrong order would give a model whose label names lie."""
    rows = list(zip(examples.drawn, examples.indices(classifier.labels)))
    sample, truth = zip(*Random(0).sample(rows, min(len(rows), 64)))
    predicted = classifier.logits([example.text for example in sample]).argmax(1).tolist()
    check_label_order(truth, predicted, classifier.labels, [example.label for example in sample])


def _labels_of(examples: Examples) -> list[str]:
    if examples.table.label_names and not examples.label_map:
        return list(examples.table.label_names)
    renamed = {spelled(value).casefold(): str(label) for value, label in examples.label_map.items()}
    values = list(examples.counts)
    # A totals row or a slip of the hand would become a class of its own.
    lone = [value for value in values if examples.counts[value] == 1]
    if len(lone) <= 2 <= len(values) - len(lone) and examples.counts.total() >= 10 * len(values):
        known = {value.casefold() for value in values if value not in lone} | set(renamed)
        if odd := next((value for value in lone if value.casefold() not in known), None):
            raise InputError(
                f"Only one row has the label {odd!r}. Leave it out with --label-map='{odd}=', "
                f"or make it a class with --label-map='{odd}={odd}'."
            )
    numbers = all(value.lstrip("-").isdecimal() for value in values)
    labels: dict[str, str] = {}
    for value in sorted(values, key=int) if numbers else sorted(values, key=str.casefold):
        label = renamed.get(value.casefold(), value)
        labels.setdefault(label.casefold(), label)
    if len(labels) < 2:
        raise InputError(f"Training needs at least two labels, and {examples.table.name} has only {values[0]!r}.")
    return list(labels.values())
