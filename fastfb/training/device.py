"""Where training runs, and in which precision."""

import torch
from llvmlite import binding

from fastfb.errors import InputError


def pick_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("the device cuda was asked for, but torch finds no CUDA device; use cpu or auto")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def compute_type(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has instructions for it. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = binding.get_host_cpu_features().get("avx512bf16", False)
    return torch.bfloat16 if native else torch.float32
