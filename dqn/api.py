"""Train, load, act and evaluate from Python.

    from dqn import api

    run = api.train(env="CartPole-v1", steps=20_000, overrides={"agent.gamma": 0.98})
    policy = api.load_policy(run.path)
    policy.act([0.0, 0.1, 0.0, -0.1])
    api.evaluate(policy, episodes=10)["mean"]

Mistakes raise `UserError`.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from dqn.analysis.policy import Policy, load_policy
from dqn.analysis.scoring import evaluate
from dqn.errors import UserError
from dqn.training import start
from dqn.training.experiment import plan_experiment

__all__ = ["Policy", "Run", "UserError", "evaluate", "load_policy", "train"]


class Run(NamedTuple):
    path: Path
    summary: dict[str, Any]


def train(env: str | None = None, overrides: Mapping[str, Any] | None = None, **keys: Any) -> Run:
    """Train, or continue, as `dqn.train` does. Keys with dots in them go in `overrides`."""
    given = {**({"env": env} if env else {}), **keys, **(overrides or {})}
    plain = {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in given.items()}
    experiment = plan_experiment(plain)
    return Run(experiment.folder.path, start.train(experiment))
