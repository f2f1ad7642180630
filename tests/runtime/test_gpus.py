"""Choosing a GPU and keeping to it, on a stand-in for `torch.cuda` that uses PyTorch's words."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest
import torch

from dqn.errors import UserError
from dqn.runtime.device import CPU, SideQueue, choose_device, own_memory, send, wait_for

TOO_OLD = "The NVIDIA driver on your system is too old (found version {}). Please update your GPU"
NO_DRIVER = "Found no NVIDIA driver on your system. Please check that you have an NVIDIA GPU"
NO_GPU = "No CUDA GPUs are available"
MISMATCH = "Unexpected error from cudaGetDeviceCount(). Error 803: system has unsupported display"
NO_KERNEL = "CUDA error: no kernel image is available for execution on the device\nSearch for"
BUSY = "CUDA error: CUDA-capable device(s) is/are busy or unavailable\nSearch for"
OLDER_BUILD = "TORCH_INDEX="
SECOND = torch.device("cuda", 1)


@pytest.fixture
def host(monkeypatch):
    def raising(message):
        def call(*_, **__):
            if message:
                raise RuntimeError(message)
            return torch.zeros(1)

        return call

    def set_up(cards=1, start="", kernel="", capability=(8, 0), visible=None, built=True):
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        if visible is not None:
            monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        for name, value in {
            "backends.cuda.is_built": lambda: built,
            "backends.cudnn.deterministic": False,
            "version.cuda": "13.0",
            "ones": raising(kernel),
            "cuda.init": raising(start),
            "cuda.device_count": lambda: cards,
            "cuda.set_device": lambda _: None,
            "cuda.get_device_name": lambda _: "Some Card",
            "cuda.get_device_capability": lambda _: capability,
            "cuda.get_arch_list": lambda: ["sm_75", "sm_90"],
        }.items():
            monkeypatch.setattr(f"torch.{name}", value)

    return set_up


@pytest.mark.parametrize("name", ["auto", "cuda"])
@pytest.mark.parametrize(
    ("machine", "cause", "older_build_helps"),
    [
        ({"start": TOO_OLD.format(12080)}, "driver supports CUDA up to 12.8.*CUDA 13.0", True),
        ({"start": TOO_OLD.format(11040)}, "up to 11.4.*Update the driver", False),
        ({"start": MISMATCH, "cards": 0}, "Error 803.*\n.*reboot", False),
        ({"kernel": NO_KERNEL, "capability": (7, 0)}, "Some Card.*sm_70.*sm_75, sm_90", True),
        ({"kernel": NO_KERNEL, "capability": (12, 0)}, "Some Card.*sm_120", False),
        ({"kernel": BUSY}, "Some Card.*busy", False),
    ],
    ids=["old driver", "ancient driver", "half an update", "old card", "new card", "busy card"],
)
def test_an_unusable_gpu_stops_all_but_the_cpu(host, name, machine, cause, older_build_helps):
    host(**machine)
    with pytest.raises(UserError, match=cause) as refusal:
        choose_device(name)
    assert "device=cpu" in str(refusal.value)
    assert (OLDER_BUILD in str(refusal.value)) == older_build_helps
    assert choose_device("cpu") == CPU


@pytest.mark.parametrize(
    ("machine", "cause"),
    [
        ({"built": False, "cards": 1}, "built without CUDA"),
        ({"start": NO_DRIVER}, "finds no GPU"),
        ({"start": TOO_OLD.format(12080)}, "finds no GPU"),
        ({"start": NO_GPU, "visible": "3"}, "no GPU with CUDA_VISIBLE_DEVICES=3"),
        ({"start": NO_GPU, "visible": ""}, "hides every GPU"),
        ({"start": TOO_OLD.format(12080), "visible": "-1"}, "hides every GPU"),
        ({"start": MISMATCH, "visible": "NoDevFiles"}, "hides every GPU"),
    ],
)
def test_with_no_gpu_to_be_had_auto_is_the_cpu_and_cuda_says_why(host, machine, cause):
    host(**{"cards": 0} | machine)
    assert choose_device("auto") == CPU
    with pytest.raises(UserError, match=cause):
        choose_device("cuda")


def test_a_gpu_is_chosen_by_its_number(host):
    host(cards=2)
    assert [choose_device(name).index for name in ("auto", "cuda", "cuda:1")] == [0, 0, 1]
    with pytest.raises(UserError, match="the last GPU is cuda:1"):
        choose_device("cuda:2")


@pytest.mark.parametrize(
    "work",
    [
        lambda _: send(np.zeros(1), SECOND),
        lambda queue: queue(),
        lambda _: wait_for(SECOND),
        lambda _: own_memory(SECOND, 1),
    ],
    ids=["send", "side queue", "wait", "memory"],
)
def test_a_new_thread_turns_to_its_own_gpu_before_it_touches_one(monkeypatch, work):
    current, touched = threading.local(), set()

    def touching(result):
        return lambda *_, **__: touched.add(getattr(current, "index", 0)) or result

    for name, value in {
        "cuda.set_device": lambda device: setattr(current, "index", device.index),
        "cuda.Stream": touching(object()),
        "cuda.stream": touching(nullcontext()),
        "cuda.synchronize": touching(None),
        "cuda.mem_get_info": touching((1, 1)),
        "Tensor.pin_memory": touching(torch.zeros(1)),
        "Tensor.to": touching(None),
    }.items():
        monkeypatch.setattr(f"torch.{name}", value)
    queue = SideQueue(SECOND)
    touched.clear()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(work, queue).result()
    assert touched == {1}
