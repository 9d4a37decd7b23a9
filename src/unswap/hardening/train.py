"""Train a classifier on a labelled file with one of the methods."""

import json
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import TrainerCallback, TrainingArguments, set_seed

from unswap.attacks import ATTACKS
from unswap.auditing.audit import audit
from unswap.data.examples import Examples, read_examples
from unswap.data.layout import Layout
from unswap.errors import InputError, choose
from unswap.hardening import folder
from unswap.hardening.start import starting_model
from unswap.models.hub import load_tokenizer, token_limit
from unswap.models.huggingface import HuggingFaceClassifier
from unswap.text import fields
from unswap.training import METHODS
from unswap.training.method import Method
from unswap.training.trainer import RobustTrainer


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """Settings that every method shares."""

    epochs: float = 3
    learning_rate: float = 2e-5
    batch_size: int = 32
    accumulation: int = 1
    max_length: int = 256
    lora: int | None = None
    precision: str = "auto"
    seed: int = 0
    save_steps: int = 200

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if name not in ("seed", "precision") and value is not None and not value > 0:
                raise InputError(f"{name.replace('_', ' ').capitalize()} must be above 0, not {value}.")


def train(
    model: str,
    data: Any,
    out: str | Path,
    *,
    method: str | Method = "swaps",
    augment: Any = None,
    validation: Any = None,
    keep_best: str | None = None,
    layout: Layout | None = None,
    label_map: Mapping[Any, Any] | None = None,
    **options: Any,
) -> dict[str, float]:
    """Write an ordinary checkpoint to `out` and return its validation figures. The same call resumes a killed run.

    `augment` holds more rows to train on, such as an audit's exported wins.
    `keep_best` names an attack to run on `validation` after each epoch; the epoch that resists it best is kept.
    `options` are the fields of `Schedule`.
    """
    out, model, schedule = Path(out), str(model), Schedule(**options)
    method = choose("method", method, METHODS) if isinstance(method, str) else method
    examples = data if isinstance(data, Examples) else read_examples(data, layout, label_map=label_map)
    held_out = None if validation is None else read_examples(validation, layout, label_map=label_map)
    extra = None if augment is None else read_examples(augment, label_map=label_map)
    if keep_best and not held_out:
        raise InputError("--keep-best needs --validation, a labelled file that is not trained on.")
    for part in filter(None, (examples, held_out, extra)):
        if not part.table.columns.label:
            raise InputError(f"{part.table.name} has no labels. Name their column with --label-column.")
    settings = {"model": model, "data": examples.digest(), "method": repr(method), **asdict(schedule)}
    settings |= {
        "validation": held_out and held_out.digest(),
        "augment": extra and extra.digest(),
        "keep_best": keep_best,
    }
    settings = json.loads(json.dumps(settings | {"label_map": str(examples.label_map)}))
    folder.check_folder(out, settings)

    set_seed(schedule.seed)
    tokenizer = load_tokenizer(model)
    network, labels = starting_model(model, tokenizer, examples, schedule.lora)
    limit = min(schedule.max_length, token_limit(network, tokenizer))
    trainer = RobustTrainer(
        model=network,
        args=_arguments(out, schedule, evaluate=bool(held_out), keep_best=bool(keep_best)),
        method=method,
        processing_class=tokenizer,
        train_dataset=[row for part in (examples, extra) if part for row in _encoded(part, labels, tokenizer, limit)],
        eval_dataset=held_out and _encoded(held_out, labels, tokenizer, limit),
        compute_metrics=lambda found: {"accuracy": float((found.predictions.argmax(-1) == found.label_ids).mean())},
        robust_accuracy=_attacker(keep_best, held_out, labels, tokenizer) if keep_best and held_out else None,
        callbacks=[_SaveBetweenEpochs()],
    )
    trainer.accelerator.wait_for_everyone()  # every rank has checked the folder before one writes to it
    if trainer.is_world_process_zero():
        folder.record(out, settings)
    with redirect_stdout(sys.stderr):  # Trainer prints its logs
        trainer.train(resume_from_checkpoint=folder.last_checkpoint(out))
    metrics = _kept_metrics(trainer.state)
    if trainer.is_world_process_zero():
        network = trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False)
        (network.merge_and_unload() if schedule.lora else network).save_pretrained(out)
        tokenizer.save_pretrained(out)
        folder.write_card(out, settings, labels, metrics)
        folder.record(out, settings, metrics)
    return metrics


def _arguments(out: Path, schedule: Schedule, *, evaluate: bool, keep_best: bool) -> TrainingArguments:
    cuda = torch.cuda.is_available()
    native = torch.cuda.is_bf16_supported(False) if cuda else bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    options = {"auto": "bf16" if native else "fp32", "fp32": "fp32", "bf16": "bf16", "fp16": "fp16"}
    precision = choose("precision", schedule.precision, options)
    if precision == "fp16" and not cuda:
        raise InputError("Training in fp16 needs a GPU. Use --precision fp32 or bf16.")
    return TrainingArguments(
        output_dir=str(out / folder.CHECKPOINTS),
        num_train_epochs=schedule.epochs,
        learning_rate=schedule.learning_rate,
        lr_scheduler_type="cosine",
        weight_decay=1e-6,
        per_device_train_batch_size=schedule.batch_size,
        per_device_eval_batch_size=schedule.batch_size,
        gradient_accumulation_steps=schedule.accumulation,
        train_sampling_strategy="group_by_length",
        bf16=precision == "bf16",
        fp16=precision == "fp16",
        use_cpu=not torch.accelerator.is_available(),
        dataloader_pin_memory=cuda,
        seed=schedule.seed,
        logging_steps=50,
        eval_strategy="epoch" if evaluate else "no",
        save_strategy="epoch",
        save_steps=schedule.save_steps,
        save_total_limit=2,
        load_best_model_at_end=keep_best,
        metric_for_best_model="robust_accuracy" if keep_best else None,
        report_to="none",
    )


class _SaveBetweenEpochs(TrainerCallback):
    """Trainer saves either by epoch or by step. An epoch can take hours, so add the other."""

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        control.should_save |= state.global_step % args.save_steps == 0


def _encoded(examples: Examples, labels: list[str], tokenizer: Any, limit: int) -> list[dict[str, Any]]:
    encoded = tokenizer([example.text for example in examples.drawn], truncation=True, max_length=limit)
    columns = {**encoded, "label": examples.indices(labels)}
    return [dict(zip(columns, values)) for values in zip(*columns.values())]


def _attacker(attack: str, held_out: Examples, labels: list[str], tokenizer: Any) -> Callable[[Any], float]:
    choose("attack", attack, ATTACKS)
    texts = [example.text for example in held_out.drawn]
    rows = [(*fields(text).values(), index) for text, index in zip(texts, held_out.indices(labels))]
    confirmed = {index: labels[index] for index in range(len(labels))}  # a half-trained model may fit another order

    def robust_accuracy(model: Any) -> float:
        return audit(
            HuggingFaceClassifier(model, tokenizer), rows, attacks=[attack], label_map=confirmed
        ).robust_accuracy

    return robust_accuracy


def _kept_metrics(state: Any) -> dict[str, float]:
    evaluations = [log for log in state.log_history if "eval_accuracy" in log]
    kept = [log for log in evaluations if log["step"] == state.best_global_step] or evaluations
    names = ("accuracy", "robust_accuracy")
    return {name: kept[-1][f"eval_{name}"] for name in names if kept and f"eval_{name}" in kept[-1]}
