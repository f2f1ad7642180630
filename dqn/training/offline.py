"""Training from the replay that another run saved."""

from pathlib import Path
from typing import TYPE_CHECKING

from dqn.envs.tasks import FiniteTask, Task
from dqn.errors import UserError
from dqn.runs.checkpoint import Checkpoints
from dqn.runs.folder import RunFolder
from dqn.settings.layers import Flat

if TYPE_CHECKING:
    from dqn.replay.ring import Ring

BUILT_INTO_REPLAY = ("agent.envs", "agent.replay_capacity", "agent.frame_stack", "agent.life_loss")


def replay_settings(source: str, task: Task, given: Flat) -> Flat:
    """The settings that the source's replay fixes."""
    folder = RunFolder(Path(source).expanduser())
    theirs = folder.read_settings()
    if not folder.played(task.name, task.file if isinstance(task, FiniteTask) else None):
        raise UserError(f"agent.offline={source} played {theirs.env}, not {task.name}.")
    if theirs.agent.method != "fitted_q" or not folder.read_summary().get("steps"):
        raise UserError(f"agent.offline={source} has saved no replay.")
    fixed = {
        key: value
        for key, value in theirs.experiment().items()
        if key in BUILT_INTO_REPLAY or key.startswith("protocol.")
    }
    for key in fixed.keys() & given.keys():
        if given[key] != fixed[key]:
            raise UserError(f"The replay of {source} was made with {key}={fixed[key]}; drop {key}.")
    return fixed


def load_replay(source: str, ring: "Ring", threads: int) -> None:
    ring.restore(Checkpoints(Path(source).expanduser(), ring, threads).load()["agent"]["ring"])
