"""Training from data: the replay that another run saved, an .npz file or a Minari data set."""

import hashlib

from dqn.code_identity import DIGEST_LETTERS
from dqn.data.opening import absent_env, open_source
from dqn.data.source import Source
from dqn.data.transitions import read_transitions, warn_of_untried_actions
from dqn.envs.absent import is_absent
from dqn.envs.tasks import Task
from dqn.errors import UserError, user_path
from dqn.runs.checkpoint import Checkpoints
from dqn.runs.folder import RunFolder
from dqn.settings.layers import Flat
from dqn.settings.run import Settings
from dqn.training.sources import OFFLINE, named_code

BUILT_INTO_REPLAY = ("agent.envs", "agent.replay_capacity", "agent.frame_stack", "agent.life_loss")
ROWS = "rows-"
"""Begins the digest of a data set, so that a run knows its replay's form when the data is gone."""


def holds_rows(settings: Settings) -> bool:
    return settings.origin.sources.get(OFFLINE, "").startswith(ROWS)


def env_of_data(name: str) -> str:
    """For a command that gives `agent.offline` and no `env`."""
    if source := open_source(name):
        return absent_env(source)
    folder = RunFolder(user_path(name))
    if (theirs := folder.read_settings()).env in named_code(theirs):
        raise UserError(f"{name} names code to import. If you trust it, add env={theirs.env}.")
    return str(folder.mdp_copy() or theirs.env)


def replay_settings(name: str, task: Task, given: Flat) -> Flat:
    """The settings that the data fixes. All of it is checked here, before any folder is made."""
    source = open_source(name)
    fixed = _fixed_by_rows(source, task) if source else _fixed_by_run(name, task)
    for key in fixed.keys() & given.keys():
        if given[key] != fixed[key]:
            raise UserError(f"agent.offline={name} sets {key}={fixed[key]}; drop {key}.")
    return fixed


def check_has_env(settings: Settings) -> None:
    if is_absent(settings.env) and (settings.eval.every_steps or not settings.agent.offline):
        raise UserError(
            f"env={settings.env} only describes data, and cannot be played. It needs agent.offline "
            "and eval.every_steps=0. To evaluate, train with a real env."
        )


def replay_digest(name: str) -> str:
    digest = hashlib.sha256()
    if source := open_source(name):
        for path in source.files:
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
    else:
        ring = Checkpoints(user_path(name), frames=None).load()["agent"]["ring"]
        for array in ("actions", "rewards", "next_frames"):
            digest.update(ring[array].tobytes())
    return ROWS * bool(source) + digest.hexdigest()[:DIGEST_LETTERS]


def _fixed_by_rows(source: Source, task: Task) -> Flat:
    data = read_transitions(source, task)
    warn_of_untried_actions(source, task, data.actions)
    fixed = {"agent.replay_capacity": source.rows, "agent.frame_stack": data.observations.shape[1]}
    if data.places:
        fixed["agent.envs"] = data.places[0]
    if is_absent(task.name):
        fixed["eval.every_steps"] = 0
    return fixed


def _fixed_by_run(name: str, task: Task) -> Flat:
    folder = RunFolder(user_path(name))
    theirs = folder.read_settings()
    if holds_rows(theirs):
        raise UserError(
            f"{name} learnt from a data set. Give agent.offline={theirs.agent.offline}."
        )
    if not folder.played(task.name, task.file):
        raise UserError(f"agent.offline={name} played {theirs.env}, not {task.name}.")
    if theirs.agent.method != "fitted_q" or not folder.read_summary().get("steps"):
        raise UserError(f"agent.offline={name} has saved no replay.")
    return {
        key: value
        for key, value in theirs.learning_keys().items()
        if key in BUILT_INTO_REPLAY or key.startswith("protocol.")
    }
