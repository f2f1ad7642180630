"""Train, load, act and evaluate from Python.

    from dqn import api

    run = api.train(env="CartPole-v1", steps=20_000, overrides={"agent.gamma": 0.98})
    policy = api.load_policy(run.path)
    policy.act([0.0, 0.1, 0.0, -0.1])
    api.evaluate(policy, episodes=10)["mean"]

Mistakes raise `UserError`.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from dqn.agent.exploration import Moment
from dqn.agent.loss import Forward
from dqn.agent.targets import Predict
from dqn.analysis.policy import Policy, load_policy
from dqn.analysis.scoring import evaluate
from dqn.errors import UserError
from dqn.networks.heads import Backup
from dqn.replay.batches import Batch
from dqn.training import start
from dqn.training.callbacks import Report
from dqn.training.experiment import plan_experiment
from dqn.training.objects import as_names
from dqn.training.parts import Setup

__all__ = [
    "Backup",
    "Batch",
    "Forward",
    "Moment",
    "Policy",
    "Predict",
    "Report",
    "Run",
    "Setup",
    "UserError",
    "evaluate",
    "load_policy",
    "train",
]


class Run(NamedTuple):
    path: Path
    summary: dict[str, Any]


def train(env: Any = None, overrides: Mapping[str, Any] | None = None, **keys: Any) -> Run:
    """Train, or continue, as `dqn.train` does. Keys with dots in them go in `overrides`."""
    with as_names({**({"env": env} if env else {}), **keys, **(overrides or {})}) as typed:
        experiment = plan_experiment(typed)
        return Run(experiment.folder.path, start.train(experiment))
