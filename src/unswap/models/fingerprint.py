"""A digest of all that decides a Hugging Face model's answers, since a folder or a Hub branch can change."""

import hashlib
import json
from typing import Any

import torch

_INCIDENTAL = ("_name_or_path", "transformers_version")


def fingerprint(model: Any, tokenizer: Any, *settings: Any) -> str | None:
    """Of the weights, the config, the tokenizer and `settings`. None if code that is not transformers' has a say."""
    if _has_own_code(model, tokenizer):
        return None
    digest = hashlib.sha256()
    for tensor in model.state_dict().values():
        digest.update(tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy())
    config = {name: value for name, value in model.config.to_dict().items() if name not in _INCIDENTAL}
    rest = [type(model).__name__, config, _tokenizer_state(tokenizer), settings]
    digest.update(json.dumps(rest, sort_keys=True, default=str).encode())
    return digest.hexdigest()[:16]


def _tokenizer_state(tokenizer: Any) -> list[Any]:
    rules = json.loads(tokenizer.backend_tokenizer.to_str())
    # These two hold whatever the last call asked for.
    del rules["truncation"], rules["padding"]
    return [rules, tokenizer.truncation_side, tokenizer.model_input_names, tokenizer.split_special_tokens]


def _has_own_code(model: Any, tokenizer: Any) -> bool:
    if not tokenizer.is_fast or not type(tokenizer).__module__.startswith("transformers."):
        return True
    for module in model.modules():
        is_stock = type(module).__module__.startswith(("torch.", "transformers."))
        is_hooked = module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module)
        if is_hooked or not is_stock:
            return True
    return False
