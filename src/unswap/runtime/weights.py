"""Notice that a model was changed in place, at far less cost than hashing its weights."""

import hashlib
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_INTEGER_OF_SIZE = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def versions(weights: Iterable[Tensor]) -> list[tuple[int, int]]:
    """Torch's own record of writes. It costs almost nothing, but misses a write through `.data`."""
    return [(weight.data_ptr(), 0 if weight.is_inference() else weight._version) for weight in weights]


def checksum(model: Any) -> str:
    """Changes with the weights, modules and hooks. It means nothing outside this process."""
    digest = hashlib.sha256()
    for module in model.modules():
        digest.update(str([id(module), *module._forward_hooks, *module._forward_pre_hooks]).encode())
    for tensor in filter(is_readable, model.state_dict().values()):
        if not tensor.numel():
            continue
        matrix = torch.atleast_1d(tensor).unsqueeze(-1).flatten(1)
        # The sum of the bits shows the smallest change. The rows' weighted sums show a change of order or sign.
        bits = matrix.view(_INTEGER_OF_SIZE[matrix.element_size()])
        digest.update(bits.sum(dtype=bits.dtype).cpu().numpy().tobytes())
        row_sums = matrix.float() @ torch.linspace(1, 2, matrix.shape[1], device=matrix.device)
        digest.update(row_sums.float().cpu().numpy().tobytes())
    return digest.hexdigest()


def is_readable(value: Any) -> bool:
    """Whether this entry of a state dict holds plain numbers. An offloaded or quantized weight does not."""
    return type(value) is Tensor and not (value.is_meta or value.is_quantized or value.is_sparse)
