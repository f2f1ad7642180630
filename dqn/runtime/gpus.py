"""Whether PyTorch can use this machine's GPUs, and if it cannot, why."""

import os
import re
import warnings

import torch

from dqn.errors import UserError

OLDER_CUDA = "12.6"
"""The build of PyTorch for drivers of CUDA 12, and for cards from Maxwell to Volta."""
_MISMATCHED_DRIVER = re.compile(r"Error 80[34]")  # it keeps even nvidia-smi from seeing the cards


def count_gpus() -> int:
    """Zero where there is none to be had. A card that the driver keeps from us is an error."""
    if not torch.backends.cuda.is_built():
        return 0
    with warnings.catch_warnings(action="ignore"):  # they say at length what our errors say
        try:
            torch.cuda.init()
        except RuntimeError as error:
            # Until CUDA has started, PyTorch counts as nvidia-smi does, which any driver allows.
            if torch.cuda.device_count() or (
                _MISMATCHED_DRIVER.search(str(error)) and not _all_hidden()
            ):
                raise UserError(_driver_trouble(error)) from None
            return 0
    return torch.cuda.device_count()


def open_gpu(name: str) -> torch.device:
    """The GPU that `device=name` means, once it has been seen to run a kernel."""
    index, found = int(name.partition(":")[2] or 0), count_gpus()
    if index >= found:
        raise UserError(f"device={name}, but {_too_few(found)}, or use device=cpu.")
    device = torch.device("cuda", index)
    try:
        torch.cuda.set_device(device)
        torch.ones(1, device=device).item()
    except RuntimeError as error:
        raise UserError(_card_trouble(device, error)) from None
    return device


def _all_hidden() -> bool:
    return not re.match(r"\s*(\d|GPU-|MIG-)", os.environ.get("CUDA_VISIBLE_DEVICES", "0"))


def _too_few(found: int) -> str:
    if not torch.backends.cuda.is_built():
        return f"PyTorch {torch.__version__} is built without CUDA. Install a CUDA build"
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if _all_hidden():
        return f"CUDA_VISIBLE_DEVICES={visible!r} hides every GPU. Unset it"
    among = "" if visible is None else f" with CUDA_VISIBLE_DEVICES={visible}"
    if found:
        return f"the last GPU{among} is cuda:{found - 1}. Name one that is there"
    return f"PyTorch finds no GPU{among}. See that nvidia-smi lists one (Docker needs --gpus all)"


def _driver_trouble(error: RuntimeError) -> str:
    too_old = re.search(r"too old \(found version (\d+)\)", str(error))
    if not too_old:
        return (
            f"This machine has a GPU, but CUDA does not start: {_first_line(error)}\n"
            "See that nvidia-smi works (a driver's update needs a reboot), or use device=cpu."
        )
    major, minor = divmod(int(too_old[1]) // 10, 100)
    older_fits = major == int(float(OLDER_CUDA))
    return (
        f"The NVIDIA driver supports CUDA up to {major}.{minor}, but PyTorch {torch.__version__} "
        f"is built for CUDA {torch.version.cuda}. Update the driver, or use device=cpu."
        + (_older_build() if older_fits else "")
    )


def _card_trouble(device: torch.device, error: RuntimeError) -> str:
    card = f"{device} ({torch.cuda.get_device_name(device)})"
    if "no kernel image" not in str(error):
        return (
            f"{card} cannot be used: {_first_line(error)}\n"
            "See in nvidia-smi what holds it, or use another device=cuda:N, or device=cpu."
        )
    major, minor = torch.cuda.get_device_capability(device)
    older_fits = (5, 0) <= (major, minor) < (7, 5)
    return (
        f"{card} is of architecture sm_{major}{minor}, but PyTorch {torch.__version__} has kernels "
        f"only for {', '.join(torch.cuda.get_arch_list())}. Use device=cpu, or a card or a build "
        "of PyTorch that fits." + (_older_build() if older_fits else "")
    )


def _older_build() -> str:
    release, build = torch.__version__.partition("+")[0], f"cu{OLDER_CUDA.replace('.', '')}"
    index = f"https://download.pytorch.org/whl/{build}"
    return (
        f"\nThe build for CUDA {OLDER_CUDA} suits this machine:\n"
        f"  pip install torch=={release}+{build} --index-url {index}\n"
        f"  docker build --build-arg TORCH_INDEX={index} -t dqn ."
    )


def _first_line(error: RuntimeError) -> str:
    return str(error).partition("\n")[0]
