"""Choosing a device, and the few things that differ between the CPU and CUDA."""

import ctypes
import platform
from contextlib import AbstractContextManager, nullcontext

import numpy as np
import torch

from dqn.basics import Array
from dqn.errors import UserError

CPU = torch.device("cpu")
_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3  # from glibc's malloc.h


def choose_device(name: str) -> torch.device:
    """Resolve `auto`, `cpu`, `cuda` or `cuda:N`, and make that device repeatable and quick."""
    _keep_freed_memory()
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return CPU
    index, found = int(name.partition(":")[2] or 0), count_gpus()
    if index >= found:
        raise UserError(
            f"device={name}, but PyTorch {torch.__version__} finds {found} CUDA devices. "
            "Use device=auto or device=cpu."
        )
    torch.cuda.set_device(index)
    torch.backends.cudnn.deterministic = True
    torch.backends.cudnn.benchmark = False
    return torch.device("cuda", index)


def count_gpus() -> int:
    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def describe(device: torch.device) -> str:
    return f"{device} ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else "cpu"


def own_memory(device: torch.device, share: float) -> float:
    """Free bytes on an accelerator, up to a share of all that it has. The CPU has none."""
    free, total = torch.cuda.mem_get_info(device) if device.type == "cuda" else (0, 0)
    return min(free, share * total)


def allocate(shape: tuple[int, ...], dtype: str, device: torch.device) -> torch.Tensor:
    """Uninitialized. On the host NumPy asks for huge pages, which fill several times sooner."""
    if device == CPU:
        return torch.from_numpy(np.empty(shape, dtype))
    return torch.empty(shape, dtype=getattr(torch, dtype), device=device)


def send(values: Array | torch.Tensor, device: torch.device) -> torch.Tensor:
    """Move to the device without waiting for the work that is queued on it."""
    tensor = torch.as_tensor(values)
    if device.type == "cuda" and not tensor.is_cuda:
        tensor = tensor.pin_memory()
    return tensor.to(device, non_blocking=device.type == "cuda")


def wait_for(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize(device)


class SideQueue:
    """Work done inside `with queue():` runs beside the device's main queue, not behind it."""

    def __init__(self, device: torch.device) -> None:
        self._stream = torch.cuda.Stream(device) if device.type == "cuda" else None

    def __call__(self) -> AbstractContextManager[object]:
        return nullcontext() if self._stream is None else torch.cuda.stream(self._stream)


def _keep_freed_memory() -> None:
    """By default glibc returns big blocks to the kernel, and each update faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)
        mallopt(_M_TOP_PAD, 64 << 20)
