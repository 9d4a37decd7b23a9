"""The settings that every method shares, their defaults, and the arguments that they give `Trainer`."""

from dataclasses import asdict, dataclass
from math import ceil
from pathlib import Path
from typing import Any

import torch
from transformers import TrainingArguments

from unswap.errors import InputError, choose
from unswap.training.methods.warm_up import BERT_BASE_WIDTH

USUAL_EPOCHS = 3
MOST_EPOCHS = 20
ENOUGH_STEPS = 150
BERT_BASE_RATE = 2e-5
HIGHEST_RATE = 1e-3
LORA_FACTOR = 10
HIGHEST_LORA_RATE = 3e-3


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """None for `learning_rate` suits it to the model's size, and for `epochs` and `hold_out` to the number of rows."""

    epochs: float | None = None
    learning_rate: float | None = None
    batch_size: int = 32
    accumulation: int = 1
    max_length: int = 256
    lora: int | None = None
    precision: str = "auto"
    seed: int = 0
    save_steps: int = 200
    hold_out: float | None = None

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if name not in ("seed", "precision", "hold_out") and value is not None and not value > 0:
                raise InputError(f"--{name.replace('_', '-')} ({name}=) must be above 0, not {value}.")
        if self.hold_out is not None and not 0 <= self.hold_out <= 0.5:
            raise InputError(f"--hold-out (hold_out=) is a share of the rows from 0 to 0.5, not {self.hold_out}.")


def default_epochs(rows: int, schedule: Schedule) -> int:
    """Three epochs of a small file are too few steps to learn anything in."""
    steps_an_epoch = ceil(rows / (schedule.batch_size * schedule.accumulation))
    return min(max(USUAL_EPOCHS, ceil(ENOUGH_STEPS / steps_an_epoch)), MOST_EPOCHS)


def default_learning_rate(config: Any, lora: int | None) -> float:
    """BERT-base's rate for its width or more. A narrower model needs a higher one: 3e-4 at a width of 128."""
    width = min(getattr(config, "hidden_size", BERT_BASE_WIDTH), BERT_BASE_WIDTH)
    rate = min(BERT_BASE_RATE * (BERT_BASE_WIDTH / width) ** 1.5, HIGHEST_RATE)
    if lora:
        rate = min(LORA_FACTOR * rate, HIGHEST_LORA_RATE)
    return float(f"{rate:.0e}")


def trainer_arguments(checkpoints: Path, schedule: Schedule, *, evaluate: bool, keep_best: bool) -> TrainingArguments:
    precision = _precision(schedule.precision)
    return TrainingArguments(
        output_dir=str(checkpoints),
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
        dataloader_pin_memory=torch.cuda.is_available(),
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


def _precision(wanted: str) -> str:
    cuda = torch.cuda.is_available()
    native = torch.cuda.is_bf16_supported(False) if cuda else bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    options = {"auto": "bf16" if native else "fp32", "fp32": "fp32", "bf16": "bf16", "fp16": "fp16"}
    precision = choose("precision", wanted, options)
    if precision == "fp16" and not cuda:
        raise InputError("Training in fp16 needs a GPU. Set --precision (precision=) to fp32 or bf16.")
    return precision
