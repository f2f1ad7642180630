"""Begin a fork: copy its source's state and results. The source is only read, and may be live."""

import math
from contextlib import suppress
from pathlib import Path

from dqn.basics import State
from dqn.errors import UserError
from dqn.runs.checkpoint import Checkpoints, FrameStore, digest_of
from dqn.runs.events import NO_EVENTS
from dqn.runs.files import write_atomically
from dqn.runs.folder import LOG, RunFolder
from dqn.training.agent import Agent
from dqn.training.experiment import Experiment
from dqn.training.handover import fresh_parts, take_state

UNFINISHED = ".forking"
"""While this file is there, the results in the folder are only copies."""


def begin_fork(
    experiment: Experiment, agent: Agent, frames: FrameStore | None, checkpoints: Checkpoints
) -> tuple[Experiment, State]:
    """Returns the experiment with its origin filled in, and its first checkpoint."""
    settings, folder, fork = (
        experiment.settings,
        experiment.folder,
        experiment.settings.origin.fork_from,
    )
    assert fork is not None
    source = RunFolder(Path(fork.path))
    old = source.read_settings()
    fresh = fresh_parts(agent, old, settings)
    saved = Checkpoints(source.path, frames).load_live()
    digest, loop = digest_of(saved["agent"]), saved["loop"]
    take_state(agent, saved["agent"], fresh, old, settings)
    loop["metrics"] |= NO_EVENTS
    if experiment.task.kind == "finite" and old.agent.gamma != settings.agent.gamma:
        loop.get("best", {})["score"] = -math.inf  # values under two discounts do not compare

    fork = fork.model_copy(update={"step": agent.steps, "digest": digest})
    experiment = experiment.with_origin(fork_from=fork)
    folder.write_settings(experiment.settings, experiment.task.file)
    (folder.path / UNFINISHED).touch()
    # The loop cuts these back to the checkpoint, as in any run that continues.
    for file in (source.path / LOG, source.weights_file("best")):
        with suppress(FileNotFoundError):
            write_atomically(folder.path / file.name, file.read_bytes())
    for step in source.snapshots:
        if step <= agent.steps:
            with suppress(UserError):
                folder.write_snapshot(step, source.read_weights(step)[0])
    saved = {"loop": loop, "agent": agent.state()}
    checkpoints.save(saved)
    return experiment, saved
