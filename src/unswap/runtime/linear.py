"""Linear layers for inference, in a chosen precision. The model's own weights are never changed."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from unswap.runtime.hardware import weight_levels

Linear = Callable[[Tensor], Tensor]

DTYPES = {"fp32": torch.float32, "int8": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def fused(precision: str, *layers: nn.Linear) -> Linear:
    """One layer that computes all of `layers`, side by side."""
    weight = torch.cat([layer.weight.detach() for layer in layers]) if layers[1:] else layers[0].weight.detach()
    bias = torch.cat([weight.new_zeros(len(x.weight)) if x.bias is None else x.bias.detach() for x in layers])
    weight, bias = weight.to(DTYPES[precision]), bias.to(DTYPES[precision])
    if precision == "int8":
        return Int8Linear(weight, bias)
    return lambda x: torch.addmm(bias, x.to(weight.dtype), weight.t())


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
        product = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 128, self.packed, self.steps, self.zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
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
