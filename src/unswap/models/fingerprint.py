"""A digest of all that decides a Hugging Face model's answers, since a folder or a Hub branch can change."""

import hashlib
import json
from types import FunctionType
from typing import Any
from weakref import WeakKeyDictionary

import torch

from unswap.runtime.weights import checksum, is_readable

# Saving, loading or computing a loss sets these, and none of them changes a logit.
_INCIDENTAL = ("_name_or_path", "transformers_version", "architectures", "dtype", "problem_type", "use_cache")

_known_weights: WeakKeyDictionary[Any, tuple[str, str]] = WeakKeyDictionary()  # a model's checksum and digest


def fingerprint(model: Any, tokenizer: Any, *settings: Any, state: str | None = None) -> str | None:
    """Of the weights, the config, the tokenizer and `settings`. None if code that is not transformers' has a say.

    `state` is the model's present `checksum`, if the caller has it.
    """
    tokenizer_rules = _tokenizer_rules(tokenizer)
    if tokenizer_rules is None or _has_foreign_code(model):
        return None
    if not all(map(is_readable, model.state_dict().values())):
        return None
    weights = _weights_digest(model, state or checksum(model))
    modules = [(name, type(module).__name__, module.extra_repr()) for name, module in model.named_modules()]
    config = {name: value for name, value in model.config.to_dict().items() if name not in _INCIDENTAL}
    everything = json.dumps([weights, modules, config, tokenizer_rules, settings], sort_keys=True, default=str)
    return hashlib.sha256(everything.encode()).hexdigest()[:16]


def _weights_digest(model: Any, state: str) -> str:
    if model in _known_weights and _known_weights[model][0] == state:
        return _known_weights[model][1]
    digest = hashlib.sha256()
    for name, tensor in sorted(model.state_dict().items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.cpu().contiguous().flatten().view(torch.uint8).numpy())
    _known_weights[model] = (state, digest.hexdigest())
    return digest.hexdigest()


def _tokenizer_rules(tokenizer: Any) -> list[Any] | None:
    """None for a tokenizer that is written in Python, wholly or in part."""
    if not tokenizer.is_fast or not _is_stock(type(tokenizer)):
        return None
    try:
        rules = json.loads(tokenizer.backend_tokenizer.to_str())
    except Exception:  # tokenizers raises a bare Exception for a step that it cannot write out
        return None
    # These two hold whatever the last call asked for.
    del rules["truncation"], rules["padding"]
    return [rules, tokenizer.truncation_side, tokenizer.model_input_names, tokenizer.split_special_tokens]


def _has_foreign_code(model: Any) -> bool:
    if model.config._attn_implementation not in (None, "eager", "sdpa"):
        return True
    for module in model.modules():
        # transformers hooks its own models to collect hidden states, and may bind a class's forward to an instance.
        hooks = [*module._forward_hooks.values(), *module._forward_pre_hooks.values()]
        functions = [value for value in vars(module).values() if isinstance(value, FunctionType)]
        has_own_forward = getattr(module.forward, "__func__", None) is not type(module).forward
        if has_own_forward or not all(map(_is_stock, [type(module), type(module).forward, *hooks, *functions])):
            return True
    return False


def _is_stock(code: Any) -> bool:
    home = getattr(code, "__module__", None) or ""
    return home.split(".")[0] in ("torch", "transformers")
