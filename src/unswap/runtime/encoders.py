"""The lean forward pass: a stock model's weights on packed tokens, with the last layer only where it is read."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import layer_norm

from unswap.runtime.linear import DTYPES, fused
from unswap.runtime.packing import Pack

# A family's layers, and in each: query, key, value, attention output and norm, up, activation, down, norm.
_BERT = (
    "encoder.layer attention.self.query attention.self.key attention.self.value attention.output.dense "
    "attention.output.LayerNorm intermediate.dense intermediate.intermediate_act_fn output.dense output.LayerNorm"
)
_DISTILBERT = (
    "transformer.layer attention.q_lin attention.k_lin attention.v_lin attention.out_lin "
    "sa_layer_norm ffn.lin1 ffn.activation ffn.lin2 output_layer_norm"
)


class PostNormEncoder:
    """BERT, DistilBERT, RoBERTa and XLM-R."""

    def __init__(self, base: Any, precision: str) -> None:
        self.embeddings, self.heads, self.dtype = base.embeddings, base.config.num_attention_heads, DTYPES[precision]
        self.has_types = base.config.model_type != "distilbert"
        self.first_position = base.config.pad_token_id + 1 if "roberta" in base.config.model_type else 0
        stack, *parts = (_BERT if self.has_types else _DISTILBERT).split()
        self.layers = [
            (
                fused(precision, query, key, value),
                fused(precision, out),
                _norm(middle_norm, self.dtype),
                fused(precision, up),
                activation,
                fused(precision, down),
                _norm(last_norm, self.dtype),
            )
            for query, key, value, out, middle_norm, up, activation, down, last_norm in map(
                attrgetter(*parts), attrgetter(stack)(base)
            )
        ]

    def __call__(self, pack: Pack, reads: Tensor | None) -> Tensor:
        inputs = {"input_ids": pack.ids, "position_ids": pack.positions + self.first_position}
        inputs |= {"token_type_ids": pack.types} if self.has_types else {}
        x = self.embeddings(**{name: value[None, pack.distinct] for name, value in inputs.items()})[0].to(self.dtype)
        for depth, (qkv, out, middle_norm, up, activation, down, last_norm) in enumerate(self.layers, 1):
            mixed = qkv(x)
            if depth == 1:
                x, mixed = x.index_select(0, pack.copies), mixed.index_select(0, pack.copies)
            mixed = pack.attend(mixed.view(len(x), 3, self.heads, -1))
            if depth == len(self.layers) and reads is not None:
                x, mixed = x[reads], mixed[reads]
            x = middle_norm(out(mixed).add_(x))
            x = last_norm(down(activation(up(x))).add_(x))
        return x


class ModernEncoder:
    """ModernBERT: norms first, rotary positions, local attention and a gated feed-forward."""

    def __init__(self, base: Any, precision: str) -> None:
        self.base, self.final_norm = base, _norm(base.final_norm, torch.float32)
        self.layers: list[Any] = [
            (
                layer,
                *(_norm(norm, torch.float32) for norm in (layer.attn_norm, layer.mlp_norm)),
                *(fused(precision, part) for part in (layer.attn.Wqkv, layer.attn.Wo, layer.mlp.Wi, layer.mlp.Wo)),
            )
            for layer in base.layers
        ]

    def __call__(self, pack: Pack, reads: Tensor | None) -> Tensor:
        config = self.base.config
        x = self.base.embeddings(pack.ids).float()  # the residual stream outgrows half precision
        angles = {kind: self.base.rotary_emb(x, pack.positions[None], kind) for kind in set(config.layer_types)}
        for depth, (layer, first_norm, second_norm, qkv, out, up, down) in enumerate(self.layers, 1):
            mixed = qkv(first_norm(x)).view(len(x), 3, config.num_attention_heads, -1)
            cos, sin = (part[0, :, None, None] for part in angles[layer.attention_type])
            low, high = mixed[:, :2].chunk(2, dim=-1)
            mixed[:, :2] = mixed[:, :2] * cos + torch.cat([-high, low], dim=-1) * sin
            mixed = pack.attend(mixed, config.sliding_window if layer.attention_type == "sliding_attention" else None)
            if depth == len(self.layers) and reads is not None:
                x, mixed = x[reads], mixed[reads]
            x = x + out(mixed)
            value, gate = up(second_norm(x)).chunk(2, dim=-1)
            x = x + down(layer.mlp.act(value) * gate)
        return self.final_norm(x)


ENCODERS: dict[str, Callable[[Any, str], Callable[[Pack, Tensor | None], Tensor]]] = {
    **dict.fromkeys(("bert", "distilbert", "roberta", "xlm-roberta"), PostNormEncoder),
    "modernbert": ModernEncoder,
}


def _norm(module: Any, dtype: torch.dtype) -> Callable[[Tensor], Tensor]:
    if not isinstance(module, torch.nn.LayerNorm):
        return module
    weight, bias = (None if tensor is None else tensor.detach().to(dtype) for tensor in (module.weight, module.bias))
    return lambda x: layer_norm(x, module.normalized_shape, weight, bias, module.eps)
