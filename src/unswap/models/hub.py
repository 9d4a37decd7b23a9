"""Load Hugging Face checkpoints: no remote code, and one clear line on failure."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from transformers import AutoTokenizer
from transformers.utils import logging

from unswap.errors import InputError

NEW_HEAD = ("classifier", "pooler", "score", "head")  # parts of the names of weights that a base model lacks


def load_model(kind: Any, name: str, *, may_lack: tuple[str, ...] = (), **options: Any) -> Any:
    """A weight that the checkpoint lacks would be random, so it is an error unless its name holds one of `may_lack`."""
    with loading(name):
        # With use_kernels, transformers fetches code from the Hub once the model is on a GPU.
        model, report = kind.from_pretrained(
            name, trust_remote_code=False, use_kernels=False, output_loading_info=True, **options
        )
    missing = sorted(key for key in report["missing_keys"] if not any(part in key for part in may_lack))
    if missing:
        raise InputError(
            f"{name} has no trained {missing[0]}, so it is not a {type(model).__name__}. Use a checkpoint that was "
            "trained for this task."
        )
    return model.eval()


def load_tokenizer(name: str) -> Any:
    with loading(name):
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    if len(tokenizer) <= len(tokenizer.all_special_tokens):  # transformers makes an empty one when the files are absent
        raise InputError(f"{name} has no tokenizer. Save it beside the model with tokenizer.save_pretrained.")
    return tokenizer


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
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def token_limit(model: Any, tokenizer: Any) -> int:
    """The most tokens that the model takes at once."""
    positions = getattr(model.config, "max_position_embeddings", None)
    if positions and positions > 0 and "roberta" in model.config.model_type:
        positions -= model.config.pad_token_id + 1  # its positions start after the padding index
    limits = [limit for limit in (positions, tokenizer.model_max_length) if limit and 0 < limit < 10**6]
    return min(limits, default=512)
