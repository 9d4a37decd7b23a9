"""Choose the device, and the fastest precision that it really has."""

import torch

from unswap.errors import InputError, choose

PRECISIONS = ("auto", "fp32", "bf16", "fp16", "int8")


def pick_device(name: str | torch.device | None) -> torch.device:
    if name in (None, "auto"):
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"Cannot use the device {name!r} ({str(error).splitlines()[0]}). Try cpu or cuda.") from None


def pick_precision(name: str, device: torch.device) -> str:
    name = choose("precision", name, dict(zip(PRECISIONS, PRECISIONS)))
    has_int8 = device.type == "cpu" and _cpu_has("avx2") and torch.backends.mkldnn.is_available()
    if name == "int8" and not has_int8:
        raise InputError("int8 needs an x86 CPU with AVX2. Use --precision auto.")
    if name != "auto":
        return name
    if device.type == "cuda":
        return "fp16"
    return "int8" if has_int8 else "bf16" if device.type == "cpu" and _cpu_has("bf16") else "fp32"


def weight_levels() -> int:
    """Without VNNI, pairs of 8-bit products are summed in 16 bits, and only 7-bit weights cannot overflow that."""
    return 127 if _cpu_has("avx512_vnni", "avx_vnni") else 63


def token_budget(device: torch.device) -> int:
    """Tokens in a batch: on a CPU, few enough that activations stay in cache."""
    return 768 if device.type == "cpu" else 32768


def keep_freed_memory() -> None:
    """glibc returns large blocks to the system and faults them in again, up to the largest size it has seen freed."""
    torch.empty(31 << 20, dtype=torch.uint8)


def _cpu_has(*features: str) -> bool:
    return any(map(torch.cpu.get_capabilities().get, features))
