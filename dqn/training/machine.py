"""How an experiment is laid onto this machine: device, replay memory and threads."""

from dataclasses import dataclass

import torch

from dqn.envs.tasks import AtariTask
from dqn.replay.ring import Ring
from dqn.runtime.device import CPU, choose_device, free_memory
from dqn.runtime.limits import require_memory, usable_cores, usable_memory
from dqn.training.experiment import Experiment

WORKING_BYTES = 900_000_000
"""Beside the replay: the libraries, the emulators, the networks, batches and saving."""
SHARE_OF_GPU = 0.7
"""Of a GPU's free memory, that the replay may take."""
SMALLEST_SHARD = 8


@dataclass(frozen=True)
class Machine:
    device: torch.device
    replay_device: torch.device
    replay_bytes: int
    host_bytes: int
    cores: int
    shards: int
    """Parts of a batch that are differentiated side by side. It never depends on the cores."""
    lanes: int
    kernel_threads: int
    reseed_after_steps: int


def fit_to_machine(experiment: Experiment, gpu_neighbours: int = 1) -> Machine:
    """`gpu_neighbours` is the number of jobs that share the GPU."""
    settings, task, agent = experiment.settings, experiment.task, experiment.settings.agent
    device = choose_device(settings.device)
    replay_bytes = Ring.bytes_needed(task.spec, agent.envs, agent.replay_capacity, agent.frame_stack)
    on_gpu = replay_bytes <= SHARE_OF_GPU * free_memory(device) / gpu_neighbours
    host_bytes = WORKING_BYTES + (0 if on_gpu else replay_bytes)
    require_memory(host_bytes, usable_memory(), agent.replay_capacity)

    cores = settings.threads or usable_cores()
    # Small networks spend their time in Python, where a second thread only waits for the first.
    heavy = task.kind == "pixels"
    split = heavy and device == CPU and agent.batch_size >= 2 * SMALLEST_SHARD
    shards = 2 if split else 1
    threaded = (heavy or device != CPU) and cores > 1 and not settings.inline
    return Machine(
        device=device,
        replay_device=device if on_gpu else CPU,
        replay_bytes=replay_bytes,
        host_bytes=host_bytes,
        cores=cores,
        shards=shards,
        lanes=shards if threaded else 0,
        kernel_threads=max(1, (cores - 1) // 2) if split else 1,
        reseed_after_steps=_reseed_after_steps(experiment, device),
    )


def _reseed_after_steps(experiment: Experiment, device: torch.device) -> int:
    """Reseeding ALE stalls play for 0.1 s; doing it rarely makes resuming replay more steps."""
    if not isinstance(experiment.task, AtariTask):
        return 0
    return 1500 if device == CPU else 25_000
