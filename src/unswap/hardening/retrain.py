"""Train a copy of the model with `swaps`."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

from unswap.core.classifier import Classifier
from unswap.core.text import fields
from unswap.core.wrapper import innermost
from unswap.data.examples import Example, Examples, read_examples
from unswap.defenses.saved import is_checkpoint
from unswap.errors import InputError, RunError
from unswap.folders import writing_to
from unswap.hardening.auditor import Auditor
from unswap.hardening.workspace import Workspace
from unswap.loading import deployed_at
from unswap.models.cutoffs import is_multi_label
from unswap.models.hub import quietly
from unswap.models.huggingface import MULTI_LABEL, HuggingFaceClassifier


def check_can_retrain(model: Classifier) -> None:
    if not is_checkpoint(model):
        raise InputError(
            f"--retrain needs a plain transformers classifier, and {model.describe().model} is not one. "
            "Leave it out: the other defenses work for any model."
        )
    network: Any = innermost(model)
    if network.model.config.num_labels == 1:
        raise InputError("--retrain needs a model with a logit for each label, and this has only one. Leave it out.")


def retrained(
    model: Classifier,
    source: Examples,
    rows: Sequence[Example],
    auditor: Auditor,
    work: Workspace,
    *,
    epochs: float | None,
    announce: Callable[[str], None],
) -> Classifier:
    """With the labels, token limit and cut-offs of `model`, which stays as it is. `rows` are some of `source`."""
    network: Any = innermost(model)
    start = work.folder / "start"
    trained = work.folder / "trained"
    if not (trained / "config.json").exists():  # training writes it last
        from unswap.training.job.train import train  # only this needs Trainer, which is slow to import

        examples = _to_train_on(model, source, rows, auditor)
        _write_checkpoint(network, start)
        announce(f"Training a copy of the model with swaps, on {len(rows):,} texts.")
        try:
            train(start, examples, trained, language=auditor.language, epochs=epochs, seed=auditor.seed, hold_out=0)
        except (InputError, RunError) as error:  # it may name options that only that command has
            raise type(error)(f"--retrain stopped, as unswap train says: {error}") from error
    loaded = HuggingFaceClassifier.from_pretrained(str(trained), device=str(network.model.device))
    copy = HuggingFaceClassifier(
        loaded.model,
        loaded.tokenizer,
        precision=network.asked_precision,
        name=f"{network.name}, retrained",
        max_length=network.runner.limit,
        labels=network.labels,
        multi_label=network.multi_label,
    )
    cutoffs = model.describe().cutoffs
    return deployed_at(cutoffs, copy) if cutoffs else copy


def _write_checkpoint(network: HuggingFaceClassifier, folder: Path) -> None:
    """Training starts from a folder, and matches a file's labels to those in its config."""
    config = deepcopy(network.model.config)
    config.architectures = [type(network.model).__name__]
    config.id2label = dict(enumerate(network.labels))
    config.label2id = {label: index for index, label in enumerate(network.labels)}
    config.problem_type = MULTI_LABEL if network.multi_label else "single_label_classification"
    with writing_to(folder), quietly():
        network.model.save_pretrained(folder)
        network.tokenizer.save_pretrained(folder)
        config.save_pretrained(folder)


def _to_train_on(model: Classifier, source: Examples, rows: Sequence[Example], auditor: Auditor) -> Examples:
    if not auditor.flagging:
        return _named(rows, model.labels)
    if len(model.labels) == 2 and not is_multi_label(model):
        (flagged,) = auditor.flagging
        return _named(rows, [model.labels[1 - flagged], model.labels[flagged]])
    # To be flagged says too little for a model of more labels, so training reads the file's own.
    return replace(source, drawn=list(rows))


def _named(rows: Sequence[Example], names: Sequence[str]) -> Examples:
    records = [fields(example.text) | {"label": names[example.label_index]} for example in rows]
    return read_examples(records, label_map=dict(zip(names, names)))
