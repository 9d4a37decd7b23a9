"""Train a classifier on a labelled file with one of the methods."""

import json
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from accelerate import PartialState
from transformers import set_seed

from unswap.data.examples import Examples, read_examples
from unswap.data.layout import Layout
from unswap.errors import InputError, RunError, choose
from unswap.folders import claimed
from unswap.language.language import Language
from unswap.language.languages import DEFAULT_LANGUAGE, open_language
from unswap.models.hub import load_tokenizer, token_limit
from unswap.models.huggingface import HuggingFaceClassifier, scores_each_label
from unswap.training.job import folder
from unswap.training.job.card import model_card
from unswap.training.job.epochs import run_epochs
from unswap.training.job.keep_best import RobustAccuracy, check_attack
from unswap.training.job.rows import FEWEST_TO_SPLIT, Row, rows_of, split
from unswap.training.job.schedule import (
    BERT_BASE_RATE,
    USUAL_EPOCHS,
    Schedule,
    default_epochs,
    default_learning_rate,
    trainer_arguments,
)
from unswap.training.job.scores import Assessment, assess
from unswap.training.job.start import load_config, starting_model, with_lora
from unswap.training.methods import METHODS
from unswap.training.methods.method import Method
from unswap.training.methods.swaps import Swaps
from unswap.training.ranks import join_ranks


@dataclass(frozen=True, kw_only=True)
class TrainingJob:
    model: str
    examples: Examples
    validation: Examples | None
    augment: Examples | None
    method: Method
    language: Language
    schedule: Schedule
    keep_best: str | None

    def settings(self) -> dict[str, Any]:
        """What a run must share with this one to be resumed by it, as its record stores them."""
        settings = {
            "model": self.model,
            "data": self.examples.digest(),
            "method": repr(self.method),
            "language": self.language.code,
            **asdict(self.schedule),
            "validation": self.validation and self.validation.digest(),
            "augment": self.augment and self.augment.digest(),
            "keep_best": self.keep_best,
            "label_map": str(self.examples.label_map),
        }
        return json.loads(json.dumps(settings))


def train(
    model: str | Path,
    data: Any,
    out: str | Path,
    *,
    method: str | Method = "swaps",
    steps: int | None = None,
    language: str | Language | None = None,
    epochs: float | None = None,
    learning_rate: float | None = None,
    batch_size: int = Schedule.batch_size,
    accumulation: int = Schedule.accumulation,
    max_length: int = Schedule.max_length,
    lora: int | None = None,
    precision: str = Schedule.precision,
    seed: int = Schedule.seed,
    save_steps: int = Schedule.save_steps,
    augment: Any = None,
    validation: Any = None,
    hold_out: float | None = None,
    keep_best: str | None = None,
    label_map: Mapping[Any, Any] | None = None,
    announce: Callable[[str], None] = lambda _: None,
    layout: Layout | None = None,
    **layout_fields: Any,
) -> dict[str, float]:
    """Train a classifier that resists word swaps, and save it as an ordinary checkpoint.

    Args:
        model: A base model or a fine-tuned classifier, as a Hub name or a folder.
        data: Labelled rows, in any form that `unswap.audit` takes. With a column for each label, or lists of
            labels, a base model becomes a multi-label one.
        out: The folder for the trained model. The same call resumes an interrupted run there.
        method: A method, such as `unswap.MAWP()`, or its name.
        steps: Ascent steps, in place of the method's own.
        language: That of the texts, for `swaps` and `keep_best`. By default the method's own, or English.
        epochs: By default 3, and more for a small file.
        learning_rate: By default 2e-5, and higher for a small model or with `lora`.
        batch_size: Rows in a batch, on each device.
        accumulation: Batches in one optimizer step.
        max_length: Tokens read of each text.
        lora: Train LoRA adapters of this rank, and merge them at the end.
        precision: "auto", "fp32", "bf16" or "fp16". The weights stay in fp32.
        seed: Seeds the held-out rows and every random choice.
        save_steps: Steps between checkpoints.
        augment: More rows to train on, such as an audit's exported wins.
        validation: Rows to measure on, in place of some that are held out.
        hold_out: The share of `data` to measure on, or 0 for none. By default about a tenth.
        keep_best: An attack to run on those rows after each epoch. The epoch that resists it best is kept.
        label_map: The model's label for each of the file's.
        announce: Called with each line of the closing report.
        layout: How to read `data` and `validation`.
        **layout_fields: The same, as the fields of `Layout`, such as `text_column`.

    Returns:
        The figures on the rows measured: "accuracy", "recall/LABEL", "precision/LABEL" and, with `keep_best`,
        "robust_accuracy". It is empty if every row was trained on.

    Raises:
        RunError: The model has not learnt.

    Example:
        figures = unswap.train("google-bert/bert-base-uncased", "messages.csv", "hardened", text_column="body")
        print(figures["recall/spam"])
    """
    schedule = Schedule(
        epochs=epochs,
        learning_rate=learning_rate,
        batch_size=batch_size,
        accumulation=accumulation,
        max_length=max_length,
        lora=lora,
        precision=precision,
        seed=seed,
        save_steps=save_steps,
        hold_out=hold_out,
    )
    if validation is not None and hold_out:
        raise InputError("Give either --validation or --hold-out, not both.")
    if keep_best:
        check_attack(keep_best)
    method = _chosen_method(method, steps, language)
    layout = replace(layout or Layout(), **layout_fields)
    job = TrainingJob(
        model=str(model),
        method=method,
        language=open_language(language or getattr(method, "language", DEFAULT_LANGUAGE)),
        examples=_labelled(data, layout, label_map),
        validation=None if validation is None else _labelled(validation, layout, label_map),
        augment=None if augment is None else _labelled(augment, None, label_map),
        schedule=schedule,
        keep_best=keep_best,
    )
    out = Path(out)
    ranks = join_ranks()
    with ExitStack() as stack:
        if ranks.is_main_process:
            stack.enter_context(claimed(out, folder.RECORD, "empty or a training run"))
        result = _run(job, out, ranks)
    if ranks.is_main_process:
        for line in result.report:
            announce(line)
    if result.failure:
        raise RunError(
            f"The model has not learnt: {result.failure}. Try more rows or --epochs, another "
            f"--learning-rate, or --method plain to see whether the text can tell the labels. "
            f"Its weights are in {out / folder.NOT_LEARNT}."
        )
    return result.metrics


def _run(job: TrainingJob, out: Path, ranks: PartialState) -> Assessment:
    begun = folder.record_to_resume(out)
    job = _with_defaults(job, begun)
    schedule = job.schedule
    settings = job.settings()
    if begun:
        folder.check_same_settings(out, begun, settings)

    set_seed(schedule.seed)
    tokenizer = load_tokenizer(job.model)
    network, labels = starting_model(job.model, tokenizer, job.examples)
    multi_label = scores_each_label(network.config)
    if multi_label and job.keep_best:
        raise InputError(
            "--keep-best needs one class for each text. An attack on a multi-label model only takes labels away, so "
            "an epoch that flags everything would be the best. Leave it out."
        )
    if schedule.lora:
        network = with_lora(network, schedule.lora)
    rows, held_out = _split_rows(job, partial(rows_of, labels=labels, tokenizer=tokenizer, multi_label=multi_label))
    arguments = trainer_arguments(
        out / folder.CHECKPOINTS, schedule, evaluate=bool(held_out), keep_best=bool(job.keep_best)
    )
    measure = None
    if job.keep_best:
        measure = RobustAccuracy(attack=job.keep_best, language=job.language, held_out=held_out, tokenizer=tokenizer)
        measure.check_can_run(network)

    ranks.wait_for_everyone()  # every rank has read the folder before one writes to it
    if ranks.is_main_process and not begun:
        folder.begin(out, settings)
    robust_accuracy = run_epochs(
        network,
        tokenizer,
        arguments,
        method=job.method,
        rows=rows,
        held_out=held_out,
        limit=min(schedule.max_length, token_limit(network, tokenizer)),
        robust_accuracy=measure,
        checkpoint=folder.last_checkpoint(out) if begun else None,
    )
    if schedule.lora:
        network = network.merge_and_unload()
    result = assess(HuggingFaceClassifier(network, tokenizer), rows, held_out, robust_accuracy)
    if ranks.is_main_process:
        record = folder.TrainingRecord(
            finished=not result.failure, settings=settings, metrics=result.metrics, failure=result.failure
        )
        folder.finish(out, record, network, tokenizer, model_card(settings, labels, result.report))
    ranks.wait_for_everyone()  # torchrun would kill the save if another rank failed first
    return result


def _split_rows(job: TrainingJob, read: Callable[[Examples | None], list[Row]]) -> tuple[list[Row], list[Row]]:
    """The rows to train on, and those to measure on."""
    rows = read(job.examples)
    extra = read(job.augment)
    if job.validation:
        return rows + extra, read(job.validation)
    rows, held_out = split(rows, extra, job.schedule.hold_out, job.schedule.seed)
    if job.keep_best and not held_out:
        raise InputError(
            f"--keep-best needs rows that are not trained on, and under {FEWEST_TO_SPLIT} texts none are held out by "
            "default. Give --validation, or a --hold-out above 0."
        )
    return rows, held_out


def _chosen_method(method: str | Method, steps: int | None, language: str | Language | None) -> Method:
    chosen: Any = choose("method", method, METHODS) if isinstance(method, str) else method
    if steps is not None:
        if not hasattr(chosen, "steps"):
            raise InputError(f"The method {method} has no ascent steps. Leave out --steps.")
        chosen = replace(chosen, steps=steps)
    if language is not None and hasattr(chosen, "language"):  # the papers' methods never see a word
        chosen = replace(chosen, language=language)
    return chosen


def _labelled(data: Any, layout: Layout | None, label_map: Mapping[Any, Any] | None) -> Examples:
    examples = data if isinstance(data, Examples) else read_examples(data, layout, label_map=label_map)
    if not examples.table.columns.label:
        raise InputError(f"{examples.table.name} has no labels. Name their column with --label-column.")
    return examples


def _with_defaults(job: TrainingJob, begun: folder.TrainingRecord | None) -> TrainingJob:
    """A run of format 1 goes on with the defaults that it began with: those for BERT-base, on every row."""
    schedule = job.schedule
    method: Any = job.method
    if begun and begun.format == 1:
        epochs = USUAL_EPOCHS
        rate = BERT_BASE_RATE
        schedule = replace(schedule, hold_out=schedule.hold_out or 0)
        if hasattr(method, "ascent"):
            method = replace(method, ascent=replace(method.ascent, warm_up=False))
        if isinstance(method, Swaps):
            method = replace(method, masked_lm=None, disguises=0, padding=0)
    else:
        epochs = default_epochs(len(job.examples.drawn), schedule)
        rate = default_learning_rate(load_config(job.model), schedule.lora)
    schedule = replace(schedule, epochs=schedule.epochs or epochs, learning_rate=schedule.learning_rate or rate)
    return replace(job, method=method, schedule=schedule)
