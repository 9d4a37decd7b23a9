"""Load Hugging Face checkpoints: no remote code, and one clear line on failure."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils import logging

from unswap.errors import InputError

NEW_HEAD = ("classifier", "pooler", "score", "head")  # parts of the names of weights that a base model lacks
DEFAULT_LIMIT = 4096  # tokens, where neither model nor tokenizer has a limit: attention's memory needs one
_NO_LIMIT = 10**6  # a tokenizer without a limit states a huge one

# Each of the last three would let a checkpoint or a GPU make transformers fetch code from the Hub.
_NO_HUB_CODE = {
    "trust_remote_code": False,
    "use_kernels": False,
    "attn_implementation": None,
    "experts_implementation": None,
}


def load_model(kind: Any, name: str, *, may_lack: tuple[str, ...] = (), **options: Any) -> Any:
    """A weight that the checkpoint lacks would be random, so it is an error unless its name holds one of `may_lack`."""
    model, untrained = load_checkpoint(kind, name, **options)
    missing = [key for key in untrained if not any(part in key for part in may_lack)]
    if missing:
        raise InputError(
            f"{name} has no trained {missing[0]}, so it is not a {type(model).__name__}. Use a checkpoint that was "
            "trained for this task."
        )
    if kind is AutoModelForSequenceClassification and not may_lack:
        _check_saved_class(model, name)
    return model


def load_checkpoint(kind: Any, name: str, **options: Any) -> tuple[Any, list[str]]:
    """The model, in fp32 whatever it was saved in, and the names of the weights that the checkpoint did not fill."""
    options = {"dtype": torch.float32, "return_dict": True, **options, **_NO_HUB_CODE}
    with loading(name), _hub_kernels_off():
        model, report = kind.from_pretrained(name, output_loading_info=True, **options)
    for auto_class, code in (getattr(model.config, "auto_map", None) or {}).items():
        if auto_class.startswith("AutoModel"):
            raise _needs_own_code(name, code)
    reshaped = [key for key, *_ in report["mismatched_keys"]]
    return model.eval(), sorted([*report["missing_keys"], *reshaped])


def load_tokenizer(name: str, revision: str | None = None) -> Any:
    with loading(name):
        tokenizer = AutoTokenizer.from_pretrained(name, revision=revision, trust_remote_code=False)
    if tokenizer.init_kwargs.get("auto_map"):
        raise _needs_own_code(name, "its tokenizer")
    if len(tokenizer) <= len(tokenizer.all_special_tokens):  # transformers makes an empty one when the files are absent
        raise InputError(f"{name} has no tokenizer. Save it beside the model with tokenizer.save_pretrained.")
    return tokenizer


def _check_saved_class(model: Any, name: str) -> None:
    """The weights of another class can fit the stock classifier, which would then compute something else."""
    for saved_as in model.config.architectures or ():
        if not hasattr(transformers, saved_as):
            raise _needs_own_code(name, saved_as)
        if saved_as.endswith(("ForTokenClassification", "ForMultipleChoice")):
            raise InputError(f"{name} is a {saved_as}. Use a checkpoint that was trained to classify whole texts.")


def _needs_own_code(name: str, code: str) -> InputError:
    return InputError(
        f"{name} needs code of its own ({code}), and unswap runs none. "
        "Load it yourself, and pass the object: in Python, or as module:name."
    )


@contextmanager
def _hub_kernels_off() -> Iterator[None]:
    """Some layers fetch a kernel as they are built, whatever `use_kernels` says."""
    before = os.environ.get("USE_HUB_KERNELS")
    os.environ["USE_HUB_KERNELS"] = "0"
    try:
        yield
    finally:
        if before is None:
            del os.environ["USE_HUB_KERNELS"]
        else:
            os.environ["USE_HUB_KERNELS"] = before


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Keep transformers' load reports off the terminal, and turn its failures into InputError."""
    if name.startswith((".", "/", "~")) and not Path(name).is_dir():
        raise InputError(f"There is no model folder {name}.")
    try:
        with quietly():
            yield
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot load the model {name}: {str(error).strip().splitlines()[0]}") from error


@contextmanager
def quietly() -> Iterator[None]:
    verbosity = logging.get_verbosity()
    bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def token_limit(model: Any, tokenizer: Any, max_length: int | None = None) -> int:
    """The most tokens that the model takes at once. `max_length` stands in for the tokenizer's own limit."""
    limits = [_positions(model), max_length or tokenizer.model_max_length]
    return min((limit for limit in limits if limit and 0 < limit < _NO_LIMIT), default=DEFAULT_LIMIT)


def _positions(model: Any) -> int | None:
    positions = getattr(model.config, "max_position_embeddings", None)
    for name, module in model.named_modules():
        padding = getattr(module, "padding_idx", None)
        if positions and name.endswith(".position_embeddings") and padding is not None:
            return positions - padding - 1  # as in RoBERTa, whose positions start after the padding index
    return positions
