"""Run the epochs of a training job, with checkpoints and the figures that are logged after each."""

import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from typing import Any

from transformers import TrainerCallback, TrainingArguments

from unswap.models.hub import quietly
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
    robust_accuracy: Callable[[Any], float] | None,
    checkpoint: str | None,
) -> float | None:
    """Train `model` in place. With `robust_accuracy`, keep the epoch for which it is highest, and return that value."""
    trainer = RobustTrainer(
        model=model,
        args=arguments,
        method=method,
        processing_class=tokenizer,
        train_dataset=encoded(rows, tokenizer, limit),
        eval_dataset=encoded(held_out, tokenizer, limit) or None,
        preprocess_logits_for_metrics=_answers,
        compute_metrics=_accuracy,
        robust_accuracy=robust_accuracy,
        callbacks=[_SaveBetweenEpochs()],
    )
    with redirect_stdout(sys.stderr), quietly():  # Trainer prints its logs
        trainer.train(resume_from_checkpoint=checkpoint)
    trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False)  # takes autocast off its forward
    return trainer.state.best_metric


class _SaveBetweenEpochs(TrainerCallback):
    """Trainer saves either by epoch or by step. An epoch can take hours, so add the other."""

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if state.global_step % args.save_steps == 0:
            control.should_save = True


def _answers(outputs: Any, labels: Any) -> Any:
    logits = outputs[0] if isinstance(outputs, tuple) else outputs  # BART also returns its encoder's states
    is_multi_label = labels.dim() == 2
    return logits > 0 if is_multi_label else logits.argmax(-1)


def _accuracy(found: Any) -> dict[str, float]:
    is_right = found.predictions == found.label_ids
    has_every_label_right = is_right.reshape(len(is_right), -1).all(1)
    return {"accuracy": float(has_every_label_right.mean())}
