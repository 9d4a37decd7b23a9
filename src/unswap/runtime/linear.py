"""Linear layers for inference, in a chosen precision. The model's own weights are never changed."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad
from torch.overrides import TorchFunctionMode

from unswap.runtime.hardware import has_onednn

Linear = Callable[[Tensor], Tensor]

DTYPES = {"fp32": torch.float32, "int8": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def fused(precision: str, *layers: nn.Linear) -> Linear:
    """One layer that computes all of `layers`, side by side."""
    weight = torch.cat([layer.weight.detach() for layer in layers]) if layers[1:] else layers[0].weight.detach()
    bias = torch.cat([weight.new_zeros(len(x.weight)) if x.bias is None else x.bias.detach() for x in layers])
    weight, bias = weight.to(DTYPES[precision]), bias.to(DTYPES[precision])
    if precision == "int8":
        return Int8Linear(weight, bias)
    return lambda x: quick_linear(x.to(weight.dtype), weight, bias)


def quick_linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """torch's `linear`. In fp32 on a CPU that calls MKL, which on AMD's has half the speed of oneDNN."""
    is_plain = type(weight) in (Tensor, nn.Parameter) and weight.dim() == 2 and input.dim() > 1 and input.numel() > 0
    is_fp32 = input.dtype == weight.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    if is_plain and is_fp32 and has_onednn(input.device) and not torch.is_grad_enabled():
        rows = input.flatten(0, -2)
        product = torch.ops.mkldnn._linear_pointwise(_to_a_round_size(rows), weight, bias, "none", [], "")
        return product[: len(rows)].view(*input.shape[:-1], -1)
    return linear(input, weight, bias)


class QuickLinears(TorchFunctionMode):
    """Within this context, any model's linear layers run `quick_linear`. Only the order of the sums changes."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        return (quick_linear if function is linear else function)(*args, **(kwargs or {}))


class Int8Linear:
    """Each token has its own scale, so a text's result does not depend on its batch mates.

    The first input calibrates it: channels are centred, and a few huge ones are shrunk at the weights' expense
    (Xiao et al. 2023, SmoothQuant), as they would otherwise take up the whole range.
    """

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self.weight: Tensor | None = weight
        self.bias = bias

    def __call__(self, x: Tensor) -> Tensor:
        if self.weight is not None:
            self._calibrate(x, self.weight)
        levels, step = self.quantize(x)
        product = _int8_product(_to_a_round_size(levels), self.packed, self.steps, self.zeros)[: len(x)]
        return torch.addcmul(self.bias, product, step, out=product)

    def quantize(self, x: Tensor) -> tuple[Tensor, Tensor]:
        x = torch.addcmul(self.shift, x, self.gain)
        step = torch.maximum(x.amax(1, keepdim=True), -x.amin(1, keepdim=True)).clamp_(min=1e-12).div_(127)
        return torch.addcmul(self.middle, x, step.reciprocal(), out=x).to(torch.uint8), step

    def _calibrate(self, x: Tensor, weight: Tensor) -> None:
        mean = x.mean(0)
        spread = (x - mean).square().mean(0).sqrt()
        spread = spread + 0.5 * spread.mean() + 1e-6  # the probe is small, so trust it only for the outliers
        self.gain = ((weight.square().mean(0).sqrt() + 1e-6) / spread).sqrt()
        self.shift, self.middle = -mean * self.gain, torch.full_like(mean, 128.5)
        self.bias = self.bias + weight @ mean
        weight = weight / self.gain
        self.steps = torch.maximum(weight.amax(1), -weight.amin(1)).clamp(min=1e-12) / weight_levels()
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        self.packed = torch.ops.onednn.qlinear_prepack(weight.div_(self.steps[:, None]).round_().to(torch.int8), None)
        self.weight = None


@cache
def weight_levels() -> int:
    """Without VNNI, pairs of 8-bit products are summed in 16 bits, and only 7-bit weights cannot overflow that.

    This tries the largest product, since oneDNN can be set to use less than the CPU has.
    """
    size = 64
    packed = torch.ops.onednn.qlinear_prepack(torch.full((size, size), 127, dtype=torch.int8), None)
    levels = torch.full((size, size), 255, dtype=torch.uint8)
    product = _int8_product(levels, packed, torch.ones(size), torch.zeros(size, dtype=torch.long))
    return 127 if bool((product == size * 127 * 127).all()) else 63


def _int8_product(levels: Tensor, packed: Tensor, steps: Tensor, zeros: Tensor) -> Tensor:
    return torch.ops.onednn.qlinear_pointwise(
        levels, 1.0, 128, packed, steps, zeros, None, 1.0, 0, torch.float32, "none", [], ""
    )


def _to_a_round_size(rows: Tensor) -> Tensor:
    """Add up to an eighth more rows. oneDNN compiles and keeps half a megabyte of code for each shape that it meets."""
    step = max(4, 2 ** len(rows).bit_length() // 16)
    missing = -len(rows) % step
    return pad(rows, (0, 0, 0, missing)) if missing else rows
