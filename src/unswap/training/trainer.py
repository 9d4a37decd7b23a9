"""A `transformers.Trainer` that trains with a robust method."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.utils.data import Sampler
from transformers import Trainer, TrainerCallback
from transformers.trainer_pt_utils import LengthGroupedSampler, get_length_grouped_indices

from unswap.errors import InputError
from unswap.folders import writing_to
from unswap.training.loop import Training
from unswap.training.methods.method import Method
from unswap.training.methods.swaps import Swaps

STATE_FILE = "method_state.safetensors"
IGNORED_LABEL = -100
EPOCHS_A_SEED = 1000  # so that two seeds share no epoch's order


class RobustTrainer(Trainer):
    """A `transformers.Trainer` whose steps are those of a robust method.

    Args:
        *args: As for `Trainer`.
        method: The algorithm of one step. `Swaps()` by default.
        robust_accuracy: Called with the model at each evaluation. Its result is the metric `eval_robust_accuracy`.
        **kwargs: As for `Trainer`.

    Example:
        trainer = unswap.RobustTrainer(
            model=model, args=args, train_dataset=rows, processing_class=tokenizer, method=unswap.MAWP()
        )
        trainer.train()
    """

    def __init__(
        self,
        *args: Any,
        method: Method | None = None,
        robust_accuracy: Callable[[Any], float] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self._refuse_unsupported()
        self.method = method or Swaps()
        self.robust_accuracy = robust_accuracy
        self._bind()
        # Classifiers return a plain mean, but their **kwargs make Trainer assume that they use the item count.
        self.model_accepts_loss_kwargs = False
        self._micro_batches: list[dict[str, Any]] = []
        self.add_callback(_MethodEvents(self))

    def training_step(self, model: Any, inputs: dict[str, Any], num_items_in_batch: Any = None) -> Tensor:
        """Collect micro-batches and run the method on the last, as it needs them all for each of its passes."""
        self._micro_batches.append(self._prepare_inputs(inputs))
        if not self.accelerator.sync_gradients:
            return torch.zeros((), device=self.args.device)
        model.train()
        if hasattr(self.optimizer, "train"):
            self.optimizer.train()
        batches = self._micro_batches
        self._micro_batches = []
        for parameter in self.training.own_parameters():
            parameter.grad = None  # Trainer clears only the model's
        return self.training.backward(*batches, scaler=self.accelerator.scaler)

    def create_optimizer(self, *args: Any, **kwargs: Any) -> Any:
        if self.training.model is not self.model:  # model_init made a new one
            self._bind()
        optimizer = super().create_optimizer(*args, **kwargs)
        known = {parameter for group in optimizer.param_groups for parameter in group["params"]}
        missing = [parameter for parameter in self.training.own_parameters() if parameter not in known]
        # A group of their own would not match a scheduler that the user has already made.
        optimizer.param_groups[-1]["params"] += missing
        return optimizer

    def evaluation_loop(self, *args: Any, metric_key_prefix: str = "eval", **kwargs: Any) -> Any:
        output = super().evaluation_loop(*args, metric_key_prefix=metric_key_prefix, **kwargs)
        if self.robust_accuracy and metric_key_prefix.startswith("eval"):
            with torch.random.fork_rng(), _without_autocast(self.model):  # measuring must not change what is trained
                output.metrics[f"{metric_key_prefix}_robust_accuracy"] = self.robust_accuracy(self.model)
        return output

    def _bind(self) -> None:
        if self.args.fp16_full_eval or self.args.bf16_full_eval:
            # Trainer would move it only in train(), after the method has made its state beside the weights.
            self._move_model_to_device(self.model, self.args.device)
        overrides_loss = type(self).compute_loss is not Trainer.compute_loss
        has_custom_loss = overrides_loss or self.compute_loss_func or self.label_smoother
        forward = self._forward if has_custom_loss else None
        tokenizer = getattr(self.data_collator, "tokenizer", self.processing_class)
        self.training = Training(self.model, self.method, forward, tokenizer=tokenizer)

    def _forward(self, batch: dict[str, Any]) -> tuple[Tensor, Any]:
        """The micro-batch's mean loss. A loss that divides by `num_items_in_batch` gets this micro-batch's count."""
        items = batch["labels"].ne(IGNORED_LABEL).sum() if isinstance(batch.get("labels"), Tensor) else None
        if items is not None and self.compute_loss_func and self.args.average_tokens_across_devices:
            items = items * self.accelerator.num_processes  # Trainer multiplies that function's loss by it
        with self.compute_loss_context_manager():
            return self.compute_loss(self.model, batch, return_outputs=True, num_items_in_batch=items)

    def _save_checkpoint(self, *args: Any, **kwargs: Any) -> None:
        with writing_to(self.args.output_dir):
            super()._save_checkpoint(*args, **kwargs)

    def _get_train_sampler(self, *args: Any, **kwargs: Any) -> Any:
        sampler = super()._get_train_sampler(*args, **kwargs)
        return _SeededGroups(sampler, self) if isinstance(sampler, LengthGroupedSampler) else sampler

    def _save_optimizer_and_scheduler(self, output_dir: str) -> None:
        super()._save_optimizer_and_scheduler(output_dir)
        if self.args.should_save:
            tensors = {name: tensor.detach() for name, tensor in self.training.state.items()}
            save_file(tensors, Path(output_dir, STATE_FILE))

    def _load_optimizer_and_scheduler(self, checkpoint: str | None) -> None:
        super()._load_optimizer_and_scheduler(checkpoint)
        if checkpoint:
            path = Path(checkpoint, STATE_FILE)
            self.training.load_state(load_file(path) if path.exists() else {})

    def _refuse_unsupported(self) -> None:
        unsupported = {
            "FSDP": self.is_fsdp_enabled,
            "DeepSpeed": self.is_deepspeed_enabled,
            "DataParallel (several GPUs in one process)": self.args.n_gpu > 1,
            "a model split over devices": self.is_model_parallel,
        }
        for name, used in unsupported.items():
            if used:
                raise InputError(f"RobustTrainer does not support {name}. Use one device, or torchrun for several.")
        if "lomo" in self.args.optim or "layerwise" in self.args.optim:
            raise InputError(f"The optimizer {self.args.optim} updates during the backward pass. Use adamw_torch.")
        checkpointing = getattr(self.args, "activation_checkpointing_kwargs", None)  # its name in later versions
        checkpointing = checkpointing or self.args.gradient_checkpointing_kwargs or {}
        if checkpointing.get("use_reentrant"):
            raise InputError("Reentrant gradient checkpointing hides gradients. Set use_reentrant to False.")


@contextmanager
def _without_autocast(model: Any) -> Iterator[None]:
    """For bf16 and fp16, accelerate wraps `forward` in an autocast that no caller can switch off."""
    if "_original_forward" not in vars(model):
        yield
        return
    wrapped = model.forward
    model.forward = model._original_forward
    try:
        yield
    finally:
        model.forward = wrapped


class _MethodEvents(TrainerCallback):
    def __init__(self, trainer: RobustTrainer) -> None:
        self.trainer = trainer

    def on_epoch_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if float(state.epoch or 0).is_integer():  # it also fires on resuming in the middle of an epoch
            self.trainer.training.start_epoch()

    def on_optimizer_step(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.trainer.training.after_step()


class _SeededGroups(Sampler[int]):
    """Trainer's length groups draw from the global generator, so a resumed run would see another order."""

    def __init__(self, groups: LengthGroupedSampler, trainer: Trainer) -> None:
        self.groups = groups
        self.trainer = trainer

    def __len__(self) -> int:
        return len(self.groups)

    def __iter__(self) -> Iterator[int]:
        epoch = int(self.trainer.state.epoch or 0)
        generator = torch.Generator().manual_seed(self.trainer.args.seed * EPOCHS_A_SEED + epoch)
        order = get_length_grouped_indices(self.groups.lengths, self.groups.batch_size, generator=generator)
        *full_batches, last_batch = torch.tensor(order).split(self.groups.batch_size)
        # Shuffled, so that lengths do not fall in step with time. The last batch may be short, and stays last.
        for index in torch.randperm(len(full_batches), generator=generator).tolist():
            yield from full_batches[index].tolist()
        yield from last_batch.tolist()
