"""Train the denoiser's network on batches of corrupted text, with `transformers.Trainer`."""

from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments

from unswap.errors import RunError
from unswap.repairs.denoiser_network import DenoiserNetwork
from unswap.repairs.fit.corrupt import Corrupter

HEAD_RATE_FACTOR = 20
WARM_UP_PART = 20  # the rate rises over one part in this many of the steps
MAX_GRADIENT_NORM = 1.0


def train_network(
    network: DenoiserNetwork,
    corrupter: Corrupter,
    batches: list[list[str]],
    *,
    learning_rate: float,
    rng: Random,
    seed: int,
    out: Path,
    progress: Callable[[str, int, int], None],
) -> None:
    # It starts as the channel alone. The embeddings stay, as they also stand for origins that the domain never uses.
    for weight in network.head.parameters():
        nn.init.zeros_(weight)
    network.encoder.get_input_embeddings().requires_grad_(False)
    groups: list[Any] = [
        {"params": [weight for weight in network.encoder.parameters() if weight.requires_grad]},
        {"params": network.head.parameters(), "lr": HEAD_RATE_FACTOR * learning_rate},
    ]
    arguments = TrainingArguments(
        output_dir=str(out),
        num_train_epochs=1,  # `batches` holds every epoch
        per_device_train_batch_size=1,  # and each of its items is a whole batch
        train_sampling_strategy="sequential",
        lr_scheduler_type="cosine",
        warmup_steps=len(batches) // WARM_UP_PART,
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
        model=_TrainingStep(network, corrupter, rng),
        args=arguments,
        train_dataset=batches,
        data_collator=lambda items: {"texts": items[0]},
        optimizers=(torch.optim.AdamW(groups, learning_rate, fused=True), None),
        callbacks=[_EachStep(progress)],
    )
    trainer.remove_callback(PrinterCallback)
    trainer.train()
    network.encoder.eval()


def choice_loss(log_odds: Tensor, is_right: Tensor) -> Tensor:
    """Cross-entropy over keeping each word and its origins. Both have a padded row for each word."""
    scores = nn.functional.pad(log_odds, (1, 0))  # keeping the word has log-odds 0
    right_scores = scores.masked_fill(~is_right, -torch.inf)
    return (scores.logsumexp(1) - right_scores.logsumexp(1)).mean()


class _TrainingStep(nn.Module):
    """The encoder and the head as one module, which corrupts a batch of texts and returns its loss."""

    def __init__(self, network: DenoiserNetwork, corrupter: Corrupter, rng: Random) -> None:
        super().__init__()
        self.network = network
        self.corrupter = corrupter
        self.rng = rng
        self.parts = nn.ModuleList([network.encoder, network.head])

    def to(self, *_: Any, **__: Any) -> Self:
        """Stay on the device that the user chose, which Trainer has no setting for."""
        return self

    def forward(self, texts: list[str]) -> dict[str, Tensor]:
        examples = self.corrupter.examples(texts, self.rng)
        passages = self.network.passages([example.parsed for example in examples])
        if not passages:  # no word has an origin
            return {"loss": torch.zeros((), requires_grad=True)}
        states = self.network.runner.stock([passage.row for passage in passages])
        log_odds = self.network.log_odds(states, passages)
        answers = [
            torch.from_numpy(examples[passage.text_number].answers(position))
            for passage in passages
            for position in passage.origins
        ]
        is_right = pad_sequence(answers, batch_first=True).to(log_odds.device)
        return {"loss": choice_loss(log_odds, is_right).cpu()}


class _EachStep(TrainerCallback):
    def __init__(self, progress: Callable[[str, int, int], None]) -> None:
        self.progress = progress

    def on_pre_optimizer_step(self, args: Any, state: Any, control: Any, model: Any, **_: Any) -> None:
        norm = nn.utils.clip_grad_norm_(model.network.encoder.parameters(), MAX_GRADIENT_NORM)
        if not norm.isfinite():
            raise RunError("The gradient is not finite, so fitting stopped. Lower --learning-rate.")

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.progress("Fitting", state.global_step, state.max_steps)
