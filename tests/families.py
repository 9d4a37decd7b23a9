"""Tiny random classifiers of many architectures. All of them read the tokens of conftest's `tokenizer`."""

import torch
from transformers import AutoConfig, AutoModelForSequenceClassification

LEAN = ["bert", "distilbert", "roberta", "xlm-roberta", "modernbert"]

_TOKENS = {"vocab_size": 30522, "pad_token_id": 0, "bos_token_id": 101, "eos_token_id": 102}
# Weights larger than the usual 0.02, so that the answer depends on the text.
_USUAL = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 48,
    "initializer_range": 0.15,
}
_SETTINGS = {
    "bert": _USUAL,
    "distilbert": _USUAL | {"hidden_dim": 48},
    "roberta": _USUAL,
    "xlm-roberta": _USUAL,
    "modernbert": _USUAL | {"local_attention": 16, "cls_token_id": 101, "sep_token_id": 102},
    "albert": _USUAL | {"embedding_size": 16},
    "electra": _USUAL | {"embedding_size": 16},
    "deberta-v2": _USUAL | {"pooler_hidden_size": 32},
    "mpnet": _USUAL,
    "camembert": _USUAL,
    "longformer": _USUAL | {"attention_window": 8, "sep_token_id": 102},
    "fnet": _USUAL,
    "convbert": _USUAL | {"embedding_size": 32},
    "nystromformer": _USUAL,
    "xlnet": {"d_model": 32, "n_layer": 2, "n_head": 2, "d_head": 16, "d_inner": 48, "initializer_range": 0.15},
    "bart": {
        "d_model": 32,
        "encoder_layers": 2,
        "decoder_layers": 2,
        "encoder_attention_heads": 2,
        "decoder_attention_heads": 2,
        "encoder_ffn_dim": 48,
        "decoder_ffn_dim": 48,
        "decoder_start_token_id": 102,
        "init_std": 0.15,
    },
    "t5": {"d_model": 32, "d_kv": 16, "d_ff": 48, "num_layers": 2, "num_heads": 2, "decoder_start_token_id": 0},
    "gpt2": _USUAL,
    "llama": _USUAL | {"num_key_value_heads": 2},
    "bloom": _USUAL,
}
FAMILIES = list(_SETTINGS)


def tiny(family, kind=AutoModelForSequenceClassification, **changes):
    """A seeded model with two labels, in eval mode. `changes` go to its config, as in `pad_token_id=None`."""
    torch.manual_seed(0)
    settings = _TOKENS | _SETTINGS.get(family, _USUAL) | {"num_labels": 2} | changes
    return kind.from_config(AutoConfig.for_model(family, **settings)).eval()
