"""Train a classifier on a labelled file with one of the methods."""

import json
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from accelerate import PartialState
from transformers import set_seed

from unswap.attacks import ATTACKS
from unswap.core.outcome import AGAINST_DEFENSES
from unswap.data.examples import Examples, read_examples
from unswap.data.layout import Layout
from unswap.errors import InputError, RunError, choose
from unswap.folders import claimed
from unswap.models.hub import load_tokenizer, token_limit
from unswap.models.huggingface import HuggingFaceClassifier
from unswap.training.job import folder
from unswap.training.job.card import model_card
from unswap.training.job.epochs import run_epochs
from unswap.training.job.rows import FEWEST_TO_SPLIT, rows_of, split
from unswap.training.job.schedule import (
    BERT_BASE_RATE,
    USUAL_EPOCHS,
    Schedule,
    default_epochs,
    default_learning_rate,
    trainer_arguments,
)
from unswap.training.job.scores import Result, assess
from unswap.training.job.start import load_config, starting_model, with_lora
from unswap.training.methods import METHODS
from unswap.training.methods.method import Method
from unswap.training.ranks import join_ranks


@dataclass(frozen=True, kw_only=True)
class Job:
    model: str
    examples: Examples
    validation: Examples | None
    augment: Examples | None
    method: Method
    schedule: Schedule
    keep_best: str | None

    def settings(self) -> dict[str, Any]:
        """What a run must share with this one to be resumed by it, as its record stores them."""
        settings = {
            "model": self.model,
            "data": self.examples.digest(),
            "method": repr(self.method),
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
    augment: Any = None,
    validation: Any = None,
    keep_best: str | None = None,
    layout: Layout | None = None,
    label_map: Mapping[Any, Any] | None = None,
    announce: Callable[[str], None] = lambda _: None,
    **options: Any,
) -> dict[str, float]:
    """Write an ordinary checkpoint to `out`. The same call resumes a killed run.

    model: a base model or a fine-tuned classifier, as a Hub name or a folder.
    data: labelled rows, in any form that `unswap.audit` takes.
    method, steps: a method or its name, and ascent steps in place of its own.
    augment: more rows to train on, such as an audit's exported wins.
    validation: rows to measure on. Without them, some rows of `data` are held out.
    keep_best: an attack to run on those rows after each epoch. The epoch that resists it best is kept.
    label_map: the file's labels as the model's.
    announce: gets each line of the closing report.
    options: the fields of `Schedule`, such as `epochs` and `hold_out`, and of `Layout`, such as `text_column`.

    Returns the figures on rows that were not trained on: "accuracy", "recall/LABEL", "precision/LABEL" and, with
    `keep_best`, "robust_accuracy". It is empty if there are no such rows. Raises RunError if the model has not learnt.

        figures = unswap.train("google-bert/bert-base-uncased", "messages.csv", "hardened", text_column="body")
        print(figures["recall/spam"])
    """
    layout, schedule = _sorted_options(layout or Layout(), options)
    if validation is not None and schedule.hold_out:
        raise InputError("Give either --validation (validation=) or --hold-out (hold_out=), not both.")
    if keep_best and choose("attack", keep_best, ATTACKS).name in AGAINST_DEFENSES:
        raise InputError(f"The attack {keep_best!r} is for a defended model. Give --keep-best (keep_best=) another.")
    job = Job(
        model=str(model),
        method=_chosen_method(method, steps),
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
            f"The model has not learnt: {result.failure}. Try more rows or --epochs (epochs=), another "
            f"--learning-rate (learning_rate=), or --method plain to see whether the text can tell the labels. "
            f"Its weights are in {out / folder.NOT_LEARNT}."
        )
    return result.metrics


def _run(job: Job, out: Path, ranks: PartialState) -> Result:
    begun = folder.record_to_resume(out)
    job = _with_defaults(job, begun)
    schedule = job.schedule
    settings = job.settings()
    if begun:
        folder.check_same_settings(out, begun, settings)

    set_seed(schedule.seed)
    tokenizer = load_tokenizer(job.model)
    network, labels = starting_model(job.model, tokenizer, job.examples)
    if schedule.lora:
        network = with_lora(network, schedule.lora)
    share = 0 if job.validation else schedule.hold_out
    extra = rows_of(job.augment, labels, tokenizer)
    rows, held_out = split(rows_of(job.examples, labels, tokenizer), extra, share, schedule.seed)
    held_out += rows_of(job.validation, labels, tokenizer)
    if job.keep_best and not held_out:
        raise InputError(
            f"--keep-best (keep_best=) needs rows that are not trained on, and under {FEWEST_TO_SPLIT} texts none are "
            "held out by default. Give --validation (validation=), or a --hold-out (hold_out=) above 0."
        )
    arguments = trainer_arguments(
        out / folder.CHECKPOINTS, schedule, evaluate=bool(held_out), keep_best=bool(job.keep_best)
    )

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
        keep_best=job.keep_best,
        checkpoint=folder.last_checkpoint(out) if begun else None,
    )
    if schedule.lora:
        network = network.merge_and_unload()
    result = assess(HuggingFaceClassifier(network, tokenizer), rows, held_out, robust_accuracy)
    if ranks.is_main_process:
        record = folder.Record(
            finished=not result.failure, settings=settings, metrics=result.metrics, failure=result.failure
        )
        folder.finish(out, record, network, tokenizer, model_card(settings, labels, result.report))
    ranks.wait_for_everyone()  # torchrun would kill the save if another rank failed first
    return result


def _sorted_options(layout: Layout, options: dict[str, Any]) -> tuple[Layout, Schedule]:
    of_layout = {field.name for field in fields(Layout)}
    of_schedule = {field.name for field in fields(Schedule)}
    if unknown := sorted(options.keys() - of_layout - of_schedule):
        raise TypeError(f"train() got an unexpected keyword argument {unknown[0]!r}")
    layout = replace(layout, **{name: value for name, value in options.items() if name in of_layout})
    return layout, Schedule(**{name: value for name, value in options.items() if name in of_schedule})


def _chosen_method(method: str | Method, steps: int | None) -> Method:
    chosen: Any = choose("method", method, METHODS) if isinstance(method, str) else method
    if steps is None:
        return chosen
    if not hasattr(chosen, "steps"):
        raise InputError(f"The method {method} has no ascent steps. Leave out --steps (steps=).")
    return replace(chosen, steps=steps)


def _labelled(data: Any, layout: Layout | None, label_map: Mapping[Any, Any] | None) -> Examples:
    examples = data if isinstance(data, Examples) else read_examples(data, layout, label_map=label_map)
    if not examples.table.columns.label:
        raise InputError(f"{examples.table.name} has no labels. Name their column with --label-column (label_column=).")
    return examples


def _with_defaults(job: Job, begun: folder.Record | None) -> Job:
    """A run of format 1 goes on with the defaults that it began with: those for BERT-base, on every row."""
    schedule = job.schedule
    method: Any = job.method
    if begun and begun.format == 1:
        epochs = USUAL_EPOCHS
        rate = BERT_BASE_RATE
        schedule = replace(schedule, hold_out=schedule.hold_out or 0)
        if hasattr(method, "ascent"):
            method = replace(method, ascent=replace(method.ascent, warm_up=False))
    else:
        epochs = default_epochs(len(job.examples.drawn), schedule)
        rate = default_learning_rate(load_config(job.model), schedule.lora)
    schedule = replace(schedule, epochs=schedule.epochs or epochs, learning_rate=schedule.learning_rate or rate)
    return replace(job, method=method, schedule=schedule)
