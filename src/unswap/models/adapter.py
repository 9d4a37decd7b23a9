"""Merge a PEFT adapter into its base model, so that it takes the fast path like any checkpoint."""

from typing import Any

from transformers import AutoModelForSequenceClassification
from transformers.utils import cached_file

from unswap.errors import InputError
from unswap.models.hub import NEW_HEAD, load_model, load_tokenizer, loading


def load_adapter(name: str) -> tuple[Any, Any]:
    """The model and its tokenizer. An adapter keeps no label names, so they are the base model's or LABEL_0 and on."""
    try:
        from peft import PeftConfig, PeftModel, load_peft_weights
    except ImportError:
        raise InputError(f"{name} is a PEFT adapter, which needs unswap's 'peft' extra.") from None
    with loading(name):
        config = PeftConfig.from_pretrained(name)
        if config.is_prompt_learning:
            raise InputError(
                f"{name} learns a prompt and cannot be merged. Wrap it in a function from texts to scores."
            )
        heads = [w for key, w in load_peft_weights(name, "cpu").items() if key.endswith(_HEAD_WEIGHTS)]
        options: dict[str, Any] = {"may_lack": NEW_HEAD, "num_labels": len(heads[0])} if heads else {}
        base = load_model(AutoModelForSequenceClassification, config.base_model_name_or_path, **options)
        model = PeftModel.from_pretrained(base, name).merge_and_unload().eval()
        own_tokenizer = cached_file(name, "tokenizer_config.json", _raise_exceptions_for_missing_entries=False)
    return model, load_tokenizer(name if own_tokenizer else config.base_model_name_or_path)


_HEAD_WEIGHTS = (".classifier.weight", ".classifier.out_proj.weight", ".score.weight")
