"""Train the denoiser's network on batches of tampered text, with `transformers.Trainer`."""

from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments

from unswap.errors import RunError
from unswap.repairs.denoiser_network import Judge
from unswap.repairs.fit.corrupt import Tamperer, loss

HEAD_RATE_FACTOR = 20


def train_judge(
    judge: Judge,
    tamperer: Tamperer,
    batches: list[list[str]],
    *,
    learning_rate: float,
    rng: Random,
    seed: int,
    out: Path,
    progress: Callable[[str, int, int], None],
) -> None:
    # It starts as the channel alone. The embeddings stay, as they also stand for origins that the domain never uses.
    for weight in judge.head.parameters():
        nn.init.zeros_(weight)
    judge.encoder.get_input_embeddings().requires_grad_(False)
    groups: list[Any] = [
        {"params": [weight for weight in judge.encoder.parameters() if weight.requires_grad]},
        {"params": judge.head.parameters(), "lr": HEAD_RATE_FACTOR * learning_rate},
    ]
    arguments = TrainingArguments(
        output_dir=str(out),
        num_train_epochs=1,  # `batches` holds every epoch
        per_device_train_batch_size=1,  # and each of its items is a whole batch
        train_sampling_strategy="sequential",
        lr_scheduler_type="cosine",
        warmup_steps=len(batches) // 20,
        max_grad_norm=0,  # _EachStep clips the encoder's alone
        seed=seed,
        use_cpu=True,  # or Trainer would spread it over every GPU
        remove_unused_columns=False,
        save_strategy="no",
        logging_strategy="no",
        disable_tqdm=True,
        report_to="none",
    )
    trainer = Trainer(
        model=_Network(judge, tamperer, rng),
        args=arguments,
        train_dataset=batches,
        data_collator=lambda items: {"texts": items[0]},
        optimizers=(torch.optim.AdamW(groups, learning_rate, fused=True), None),
        callbacks=[_EachStep(progress)],
    )
    trainer.remove_callback(PrinterCallback)
    trainer.train()
    judge.encoder.eval()


class _Network(nn.Module):
    """The encoder and the head as one module, which tampers with a batch of texts and returns its loss."""

    def __init__(self, judge: Judge, tamperer: Tamperer, rng: Random) -> None:
        super().__init__()
        self.judge = judge
        self.tamperer = tamperer
        self.rng = rng
        self.parts = nn.ModuleList([judge.encoder, judge.head])

    def to(self, *_: Any, **__: Any) -> Self:
        """Stay on the device that the user chose, which Trainer has no setting for."""
        return self

    def forward(self, texts: list[str]) -> dict[str, Tensor]:
        lessons = self.tamperer.lessons(texts, self.rng)
        readings = [lesson.reading for lesson in lessons]
        passages = self.judge.passages(readings)
        if not passages:  # no word to judge
            return {"loss": torch.zeros((), requires_grad=True)}
        states = self.judge.runner.stock([passage.row for passage in passages])
        log_odds = self.judge.log_odds(states, passages, readings)
        right = [torch.from_numpy(lessons[own.index].answers(at)) for own in passages for at in own.positions]
        return {"loss": loss(log_odds, pad_sequence(right, batch_first=True).to(log_odds.device)).cpu()}


class _EachStep(TrainerCallback):
    def __init__(self, progress: Callable[[str, int, int], None]) -> None:
        self.progress = progress

    def on_pre_optimizer_step(self, args: Any, state: Any, control: Any, model: Any, **_: Any) -> None:
        if not nn.utils.clip_grad_norm_(model.judge.encoder.parameters(), 1.0).isfinite():
            raise RunError("The gradient is not finite, so fitting stopped. Lower --learning-rate (learning_rate=).")

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.progress("Fitting", state.global_step, state.max_steps)
