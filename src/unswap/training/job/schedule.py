"""The settings that every method shares, their defaults, and the arguments that they give `Trainer`."""

from dataclasses import dataclass
from math import ceil, inf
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
WIDTH_EXPONENT = 1.5
HIGHEST_RATE = 1e-3
LORA_FACTOR = 10
HIGHEST_LORA_RATE = 3e-3
LARGEST_HOLD_OUT = 0.5
LARGEST_SEED = 2**32 - 1  # numpy's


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
        for name in ("epochs", "learning_rate", "batch_size", "accumulation", "max_length", "lora", "save_steps"):
            value = getattr(self, name)
            if value is not None and not 0 < value < inf:
                flag = "--" + name.replace("_", "-")
                raise InputError(f"{flag} must be a number above 0, not {value}.")
        if self.hold_out is not None and not 0 <= self.hold_out <= LARGEST_HOLD_OUT:
            raise InputError(f"--hold-out is a share of the rows from 0 to {LARGEST_HOLD_OUT}, not {self.hold_out}.")
        if not 0 <= self.seed <= LARGEST_SEED:
            raise InputError(f"--seed must be from 0 to {LARGEST_SEED}, not {self.seed}.")


def default_epochs(rows: int, schedule: Schedule) -> int:
    """Three epochs of a small file are too few steps to learn anything in."""
    steps_an_epoch = ceil(rows / (schedule.batch_size * schedule.accumulation))
    enough = ceil(ENOUGH_STEPS / steps_an_epoch)
    return min(max(USUAL_EPOCHS, enough), MOST_EPOCHS)


def default_learning_rate(config: Any, lora: int | None) -> float:
    """BERT-base's rate for its width or more. A narrower model needs a higher one: 3e-4 at a width of 128."""
    width = min(getattr(config.get_text_config(), "hidden_size", BERT_BASE_WIDTH), BERT_BASE_WIDTH)
    rate = min(BERT_BASE_RATE * (BERT_BASE_WIDTH / width) ** WIDTH_EXPONENT, HIGHEST_RATE)
    if lora:
        rate = min(LORA_FACTOR * rate, HIGHEST_LORA_RATE)
    return float(f"{rate:.0e}")  # one significant digit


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
    best = "bf16" if _has_native_bf16() else "fp32"
    precision = choose("precision", wanted, {"auto": best, "fp32": "fp32", "bf16": "bf16", "fp16": "fp16"})
    if precision == "fp16" and not torch.cuda.is_available():
        raise InputError("Training in fp16 needs a GPU. Set --precision to fp32 or bf16.")
    return precision


def _has_native_bf16() -> bool:
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
