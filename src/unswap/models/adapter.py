"""Merge a PEFT adapter into its base model, so that it takes the fast path like any checkpoint."""

from typing import Any

from torch import Tensor
from transformers import AutoModelForSequenceClassification
from transformers.utils import cached_file

from unswap.errors import InputError
from unswap.models.hub import load_checkpoint, load_tokenizer, loading

_HEAD_WEIGHTS = ("classifier.weight", "classifier.out_proj.weight", "score.weight")


def load_adapter(name: str) -> tuple[Any, Any]:
    """The model and its tokenizer. An adapter keeps no label names, so they are the base model's or LABEL_0 and on."""
    try:
        from peft import PeftConfig, PeftModel, load_peft_weights
    except ImportError:
        raise InputError(f"{name} is a PEFT adapter, which needs unswap's 'peft' extra.") from None
    with loading(name):
        config = PeftConfig.from_pretrained(name)
        saved = {_name_in_base(key): weight for key, weight in load_peft_weights(name, "cpu").items()}
        has_tokenizer = cached_file(name, "tokenizer_config.json", _raise_exceptions_for_missing_entries=False)
    if config.is_prompt_learning:
        raise InputError(f"{name} learns a prompt and cannot be merged. Wrap it in a function from texts to scores.")
    if config.task_type not in (None, "SEQ_CLS"):
        raise InputError(f"{name} does not classify whole texts. Use an adapter whose task_type is SEQ_CLS.")
    base = _base_model(name, config, saved)
    if has_tokenizer:
        tokenizer = load_tokenizer(name)
    else:
        tokenizer = load_tokenizer(config.base_model_name_or_path, config.revision)
    with loading(name):
        _make_room_for_added_tokens(base, saved)
        model = PeftModel.from_pretrained(base, name).merge_and_unload().eval()
    return model, tokenizer


def _name_in_base(key: str) -> str:
    return key.removeprefix("base_model.model.").replace(".base_layer.", ".").replace(".token_adapter.", ".")


def _base_model(name: str, config: Any, saved: dict[str, Tensor]) -> Any:
    """The adapter must supply every weight that the base checkpoint does not, or that weight would be random."""
    options: dict[str, Any] = {"revision": config.revision}
    for key in _HEAD_WEIGHTS:
        if key in saved:
            options |= {"num_labels": len(saved[key]), "ignore_mismatched_sizes": True}
    base, untrained = load_checkpoint(AutoModelForSequenceClassification, config.base_model_name_or_path, **options)
    for key in untrained:
        if key not in saved:
            raise InputError(
                f"Neither {name} nor its base model has a trained {key}, so its answers would be random. "
                f"Train the adapter with {key.split('.')[-3:][0]!r} in modules_to_save, or save the merged model."
            )
    return base


def _make_room_for_added_tokens(base: Any, saved: dict[str, Tensor]) -> None:
    table = base.get_input_embeddings().weight
    key = next(key for key, weight in base.named_parameters() if weight is table)
    if key in saved and len(saved[key]) != len(table):
        base.resize_token_embeddings(len(saved[key]), mean_resizing=False)
