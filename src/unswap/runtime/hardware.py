"""Choose the device, and the fastest precision that it really has."""

from typing import Any

import torch

from unswap.errors import InputError, choose

PRECISIONS = ("auto", "fp32", "bf16", "fp16", "int8")

# Only CUDA has an error class for it. The allocators of the CPU and of MPS raise a plain RuntimeError.
_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "not enough memory", "bad_alloc", "invalid buffer size")


def pick_device(name: str | torch.device | None) -> torch.device:
    if name in (None, "auto"):
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"Cannot use the device {name!r} ({str(error).splitlines()[0]}). Try cpu or cuda.") from None


def pick_precision(name: str, device: torch.device) -> str:
    name = choose("precision", name, dict(zip(PRECISIONS, PRECISIONS)))
    has_int8 = has_onednn(device) and _cpu_has("avx2")
    if name == "int8" and not has_int8:
        raise InputError("int8 needs an x86 CPU with AVX2. Use --precision auto.")
    if name != "auto":
        return name
    if device.type == "cuda":
        return "fp16"
    if has_int8:
        return "int8"
    return "bf16" if has_onednn(device) and _cpu_has("bf16") else "fp32"  # without oneDNN, bf16 is slow too


def has_onednn(device: torch.device) -> bool:
    return device.type == "cpu" and torch.backends.mkldnn.is_available()


def input_device(model: Any) -> torch.device:
    """Where a model's inputs go. A weight that `device_map` has offloaded is on no device."""
    return next((weight.device for weight in model.parameters() if not weight.is_meta), torch.device("cpu"))


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, torch.OutOfMemoryError | MemoryError):
        return True
    return isinstance(error, RuntimeError) and any(words in str(error).lower() for words in _OUT_OF_MEMORY)


def token_budget(device: torch.device) -> int:
    """Tokens in a batch: on a CPU, few enough that activations stay in cache."""
    return 768 if device.type == "cpu" else 32768


def kept_bytes(device: torch.device) -> int:
    """Memory for the keys and values that drafts attend to."""
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory // 8
    return 192 << 20


def keep_freed_memory() -> None:
    """glibc returns large blocks to the system and faults them in again, up to the largest size it has seen freed."""
    torch.empty(31 << 20, dtype=torch.uint8)


def _cpu_has(*features: str) -> bool:
    return any(map(torch.cpu.get_capabilities().get, features))
