"""Choosing a device, and the few things that differ between the CPU and CUDA."""

import ctypes
import platform
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import numpy as np
import torch

from dqn.basics import Array
from dqn.errors import UserError
from dqn.runtime.gpus import count_gpus as count_gpus
from dqn.runtime.gpus import open_gpu

CPU = torch.device("cpu")
AMPERE = (8, 0)
_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3  # from glibc's malloc.h


def choose_device(name: str) -> torch.device:
    """Resolve the key `device`, and make that device repeatable and quick."""
    _keep_freed_memory()
    if name == "cpu" or (name == "auto" and not count_gpus()):
        return CPU
    if name == "mps":
        if not torch.backends.mps.is_available():
            raise UserError("device=mps needs a Mac with Apple silicon. Use device=cpu.")
        return torch.device(name)
    device = open_gpu(name)
    torch.backends.cudnn.deterministic = True
    torch.backends.cudnn.benchmark = False
    return device


def turn_to(device: torch.device) -> bool:
    """Make `device` this thread's GPU, and say whether it is one.

    Every thread starts on GPU 0, and would take memory there to pin a tensor or to leave a stream.
    All work reaches a GPU through this package, which calls this first, so no caller has to.
    """
    if device.type == "cuda":
        torch.cuda.set_device(device)
    return device.type == "cuda"


def has_bfloat16(device: torch.device) -> bool:
    """Whether it multiplies in bfloat16 natively. Emulating that is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= AMPERE
    return device == CPU and torch.cpu._is_avx512_bf16_supported()  # which AMX implies


def has_quick_executors(device: torch.device) -> bool:
    """They lean on PyTorch's internals, so they serve only where they have been tested."""
    return device.type == "cuda" or (device == CPU and sys.platform == "linux")


def describe(device: torch.device) -> str:
    card = f" ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else ""
    return f"{device}{card}"


def own_memory(device: torch.device, share: float) -> float:
    """Free bytes on an accelerator, up to a share of all that it has. The CPU has none."""
    free, total = torch.cuda.mem_get_info(device) if turn_to(device) else (0, 0)
    return min(free, share * total)


def allocate(shape: tuple[int, ...], dtype: str, device: torch.device) -> torch.Tensor:
    """Uninitialized. On the host NumPy asks for huge pages, which fill several times sooner."""
    if device == CPU:
        return torch.from_numpy(np.empty(shape, dtype))
    turn_to(device)
    return torch.empty(shape, dtype=getattr(torch, dtype), device=device)


def send(values: Array | torch.Tensor, device: torch.device) -> torch.Tensor:
    """Move to the device without waiting for the work that is queued on it."""
    tensor = torch.as_tensor(values)
    if turn_to(device) and not tensor.is_cuda:
        tensor = tensor.pin_memory()
    return tensor.to(device, non_blocking=device.type == "cuda")


@contextmanager
def seeded(seed: int, device: torch.device = CPU) -> Iterator[None]:
    """Seed PyTorch's global generators, which layers and users' code draw from, for a while."""
    gpus = [device] if turn_to(device) else []
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed(seed)
        yield


def wait_for(device: torch.device) -> None:
    if turn_to(device):
        torch.cuda.synchronize(device)


class SideQueue:
    """Work done inside `with queue():` runs beside the device's main queue, not behind it."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._stream = torch.cuda.Stream(device) if turn_to(device) else None

    def __call__(self) -> AbstractContextManager[object]:
        return torch.cuda.stream(self._stream) if turn_to(self._device) else nullcontext()


def _keep_freed_memory() -> None:
    """By default glibc returns big blocks to the kernel, and each update faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)
        mallopt(_M_TOP_PAD, 64 << 20)
