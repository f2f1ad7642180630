"""Training from the replay that another run saved."""

import hashlib
from typing import TYPE_CHECKING

from dqn.code_identity import DIGEST_LETTERS
from dqn.envs.tasks import Task
from dqn.errors import UserError, user_path
from dqn.runs.checkpoint import Checkpoints
from dqn.runs.folder import RunFolder
from dqn.settings.layers import Flat

if TYPE_CHECKING:
    from dqn.replay.ring import Ring

BUILT_INTO_REPLAY = ("agent.envs", "agent.replay_capacity", "agent.frame_stack", "agent.life_loss")


def replay_settings(source: str, task: Task, given: Flat) -> Flat:
    """The settings that the source's replay fixes."""
    folder = RunFolder(user_path(source))
    theirs = folder.read_settings()
    if not folder.played(task.name, task.file):
        raise UserError(f"agent.offline={source} played {theirs.env}, not {task.name}.")
    if theirs.agent.method != "fitted_q" or not folder.read_summary().get("steps"):
        raise UserError(f"agent.offline={source} has saved no replay.")
    fixed = {
        key: value
        for key, value in theirs.learning_keys().items()
        if key in BUILT_INTO_REPLAY or key.startswith("protocol.")
    }
    for key in fixed.keys() & given.keys():
        if given[key] != fixed[key]:
            raise UserError(f"The replay of {source} was made with {key}={fixed[key]}; drop {key}.")
    return fixed


def replay_digest(source: str) -> str:
    ring = Checkpoints(user_path(source), frames=None).load()["agent"]["ring"]
    content = b"".join(ring[name].tobytes() for name in ("actions", "rewards", "next_frames"))
    return hashlib.sha256(content).hexdigest()[:DIGEST_LETTERS]


def load_replay(source: str, ring: "Ring", threads: int) -> None:
    ring.restore(Checkpoints(user_path(source), ring, threads).load()["agent"]["ring"])
