"""Run the epochs of a training job, with checkpoints and the figures that are logged after each."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import partial
from typing import Any

from transformers import TrainerCallback, TrainingArguments

from unswap.auditing.audit import audit
from unswap.core.text import fields
from unswap.errors import RunError
from unswap.models.hub import quietly
from unswap.models.huggingface import HuggingFaceClassifier
from unswap.training.job.rows import Row, encoded
from unswap.training.methods.method import Method
from unswap.training.trainer import RobustTrainer


def run_epochs(
    model: Any,
    tokenizer: Any,
    arguments: TrainingArguments,
    *,
    method: Method,
    rows: Sequence[Row],
    held_out: Sequence[Row],
    limit: int,
    keep_best: str | None,
    checkpoint: str | None,
) -> float | None:
    """Train `model` in place. With `keep_best`, return the kept epoch's accuracy under that attack."""
    trainer = RobustTrainer(
        model=model,
        args=arguments,
        method=method,
        processing_class=tokenizer,
        train_dataset=encoded(rows, tokenizer, limit),
        eval_dataset=encoded(held_out, tokenizer, limit) or None,
        preprocess_logits_for_metrics=_answers,
        compute_metrics=lambda found: {"accuracy": float((found.predictions == found.label_ids).mean())},
        robust_accuracy=partial(_robust_accuracy, keep_best, held_out, tokenizer) if keep_best else None,
        callbacks=[_SaveBetweenEpochs()],
    )
    with redirect_stdout(sys.stderr), quietly():  # Trainer prints its logs
        trainer.train(resume_from_checkpoint=checkpoint)
    trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False)  # takes autocast off its forward
    return trainer.state.best_metric


class _SaveBetweenEpochs(TrainerCallback):
    """Trainer saves either by epoch or by step. An epoch can take hours, so add the other."""

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        control.should_save |= state.global_step % args.save_steps == 0


def _answers(outputs: Any, labels: Any) -> Any:
    logits = outputs[0] if isinstance(outputs, tuple) else outputs  # BART also returns its encoder's states
    return logits.argmax(-1)


def _robust_accuracy(attack: str, held_out: Sequence[Row], tokenizer: Any, model: Any) -> float:
    classifier = HuggingFaceClassifier(model, tokenizer)
    rows = [(*fields(row.text).values(), row.label) for row in held_out]
    confirmed = dict(enumerate(classifier.labels))  # a half-trained model may fit another order
    try:
        return audit(classifier, rows, attacks=[attack], label_map=confirmed).robust_accuracy
    except RunError as error:
        raise RunError(f"--keep-best (keep_best=) cannot rank the epochs, so leave it out. {error}") from error
