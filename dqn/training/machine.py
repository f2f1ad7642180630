"""How an experiment is laid onto this machine: device, replay memory and threads."""

from dataclasses import dataclass
from typing import Literal

import torch

from dqn.agent.learner import DRAWN_AT_ONCE
from dqn.envs.separate import MOST_IN_LOCKSTEP
from dqn.envs.tasks import AtariTask
from dqn.replay.ring import Ring
from dqn.runs.checkpoint import saving_bytes
from dqn.runtime.device import CPU, choose_device, has_bfloat16, has_quick_executors, own_memory
from dqn.runtime.limits import require_memory, usable_cores, usable_memory
from dqn.settings.run import Precision
from dqn.training.build_replay import ring_shape
from dqn.training.experiment import Experiment
from dqn.usercode import names_code

FIXED_BYTES = 700_000_000
"""The libraries, the emulators and the networks."""
SHARE_OF_GPU = 0.7
"""Of a GPU's free memory, that the replay may take."""
SMALLEST_DIVIDED_BATCH = 16
MOST_KERNEL_THREADS = 4
"""Of the plain executor. Batches are small, and a laptop's further cores are often slow ones."""
IMPALA_AT_ONCE = 32
"""Examples. Its maps are so large that more would have to be paged in afresh at each pass."""
RESEED_AFTER_STEPS = {"cpu": 1500, "cuda": 25_000}
"""Reseeding ALE stalls play for 0.1 s; doing it rarely makes a resumed run replay more steps."""


ExecutorName = Literal["plain", "threaded", "by pass", "by example"]


@dataclass(frozen=True)
class Machine:
    device: torch.device
    precision: Precision
    replay_device: torch.device
    replay_bytes: int
    host_bytes: int
    most_host_bytes: int
    """If no frame compresses. A run that would need more than the machine has stops."""
    cores: int
    executor: ExecutorName
    examples_at_once: int
    actor_lanes: int
    learner_lanes: int
    """Beside the main thread. Not the actor's, since work that keeps its thread is quicker."""
    kernel_threads: int
    reseed_after_steps: int


def replay_bytes(experiment: Experiment, device: torch.device = CPU) -> tuple[int, int]:
    """As expected, and at most."""
    return Ring.bytes_needed(*ring_shape(experiment), device)


def working_bytes(experiment: Experiment, cores: int) -> int:
    """All that a run needs on the host beside its replay."""
    agent, frame = experiment.settings.agent, experiment.task.spec.frame_bytes
    batches = 2 * max(DRAWN_AT_ONCE, agent.batch_size) * agent.frame_stack * frame
    return FIXED_BYTES + batches + saving_bytes(frame, agent.replay_capacity, cores)


def fit_to_machine(experiment: Experiment) -> Machine:
    settings, task, agent = experiment.settings, experiment.task, experiment.settings.agent
    device = choose_device(settings.device)
    room_on_gpu = SHARE_OF_GPU * own_memory(device, settings.gpu_share)
    on_gpu = replay_bytes(experiment, device)[0] <= room_on_gpu
    replay, most = replay_bytes(experiment, device if on_gpu else CPU)
    cores, memory = settings.threads or usable_cores(), usable_memory()
    host_bytes = working_bytes(experiment, cores) + (0 if on_gpu else replay)
    require_memory(host_bytes, memory, agent.replay_capacity)

    # Small networks spend their time in Python, where a second thread only waits for the first.
    heavy = task.kind == "pixels"
    executor: ExecutorName = "threaded"
    if heavy and device == CPU and agent.batch_size >= SMALLEST_DIVIDED_BATCH:
        # Stored labels leave no target pass to run beside, and only plain layers split theirs.
        splits = not agent.fits_per_round and agent.network.kind in ("nature", "pooled")
        needs_whole_batch = agent.terms or names_code(agent.target.kind)
        executor = "by pass" if splits or needs_whole_batch else "by example"
    if settings.executor == "plain" or not has_quick_executors(device):
        executor = "plain"
    divided = executor.startswith("by")
    threaded = (heavy or device != CPU) and cores > 1 and not settings.inline
    threaded &= executor != "plain"
    kernel_threads = max(1, (cores - 1) // 2) if divided else 1
    if executor == "plain" and heavy:
        kernel_threads = min(cores, MOST_KERNEL_THREADS)
    return Machine(
        device=device,
        precision=_precision(experiment, device),
        replay_device=device if on_gpu else CPU,
        replay_bytes=replay,
        host_bytes=host_bytes,
        most_host_bytes=min(host_bytes + most - replay, memory),
        cores=cores,
        executor=executor,
        examples_at_once=IMPALA_AT_ONCE if agent.network.kind == "impala" else agent.batch_size,
        actor_lanes=1 if threaded else 0,
        learner_lanes=1 if threaded and divided else 0,
        kernel_threads=kernel_threads,
        reseed_after_steps=reseed_period(device, agent.envs) if isinstance(task, AtariTask) else 0,
    )


def _precision(experiment: Experiment, device: torch.device) -> Precision:
    """Under `auto`, a run that has computed in float32 goes on in it."""
    settings = experiment.settings
    if settings.precision != "auto":
        return settings.precision
    pays = experiment.task.kind == "pixels" and has_bfloat16(device)
    return "bfloat16" if pays and settings.origin.precision != "float32" else "float32"


def reseed_period(device: torch.device, envs: int) -> int:
    """In steps of one Atari environment. It changes results, so it never depends on the cores."""
    stalls_play = envs <= MOST_IN_LOCKSTEP  # separate emulators are reseeded in the background
    return RESEED_AFTER_STEPS["cuda" if stalls_play and device.type == "cuda" else "cpu"]
