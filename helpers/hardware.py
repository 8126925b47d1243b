"""The device to compute on, and the precision that is fastest there."""

import os
import platform
import re
from functools import cache
from pathlib import Path

import torch


def default_device() -> torch.device:
    """CUDA or MPS where present, else the CPU. Under torchrun, this rank's GPU."""
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


@cache
def has_bfloat16(device_type: str) -> bool:
    """Whether bfloat16 runs natively. Emulated, it is slower than float32."""
    if os.environ.get("SPEN_FLOAT32"):
        return False
    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device_type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def mixed_precision(device: torch.device, enabled: bool = True) -> torch.autocast:
    """Autocast to bfloat16 where that is native."""
    enabled = enabled and has_bfloat16(device.type)
    # A cached cast would go stale inside a CUDA graph.
    return torch.autocast(device.type, torch.bfloat16, enabled, device.type != "cuda")


def describe(device: torch.device) -> str:
    """The hardware and torch version, for result tables."""
    if device.type == "cuda":
        name = torch.cuda.get_device_name(device)
    else:
        info = Path("/proc/cpuinfo")
        found = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
        name = f"{found[1] if found else platform.machine()} ({device.type}), "
        name += f"{torch.get_num_threads()} threads"
    return f"{name}, torch {torch.__version__}"
