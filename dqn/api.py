"""Train, load, act and evaluate from Python.

    from dqn import api

    run = api.train(env="CartPole-v1", steps=20_000, overrides={"agent.gamma": 0.98})
    pandas.DataFrame(run.metrics("episode"))
    policy = api.load_policy(run.path)
    policy.act([0.0, 0.1, 0.0, -0.1])
    api.evaluate(policy, episodes=10)["mean"]

Mistakes raise `UserError`.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from dqn.agent.exploration import Moment
from dqn.agent.loss import Forward
from dqn.agent.targets import Predict
from dqn.analysis.policy import Policy, load_policy
from dqn.analysis.scoring import evaluate
from dqn.cli import exports
from dqn.errors import UserError, require_extra
from dqn.networks.heads import Backup
from dqn.replay.batches import Batch
from dqn.runs.folder import LOG
from dqn.runs.signals import Stopped
from dqn.schema import validate
from dqn.training import start
from dqn.training.callbacks import Report
from dqn.training.experiment import plan_experiment
from dqn.training.objects import as_names
from dqn.training.parts import Setup

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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
    "export",
    "load_policy",
    "train",
]


class Run(NamedTuple):
    path: Path
    summary: dict[str, Any]

    def metrics(self, kind: str | None = None) -> list[dict[str, Any]]:
        """The log, or its episode, train or eval lines, as `pandas.DataFrame` takes them."""
        if kind not in (None, "episode", "train", "eval"):
            raise UserError(f"kind={kind} should be episode, train or eval.")
        whole_lines = (self.path / LOG).read_bytes().rpartition(b"\n")[0]
        lines = json.loads(b"[%b]" % whole_lines.replace(b"\n", b","))
        return [line for line in lines if kind in (None, line["kind"])]

    def plot(self) -> "Figure":
        """The learning curves, which a notebook shows inline."""
        require_extra("analysis", "matplotlib")
        from dqn.analysis.report.inline import plot_run

        return plot_run(self.path)


def train(env: Any = None, overrides: Mapping[str, Any] | None = None, **keys: Any) -> Run:
    """Train, or continue, as `dqn.train` does. Keys with dots in them go in `overrides`."""
    with as_names({**({"env": env} if env else {}), **keys, **(overrides or {})}) as typed:
        experiment = plan_experiment(typed)
        try:
            return Run(experiment.folder.path, start.train(experiment))
        except Stopped as stop:
            stop.add_note("The run is saved. The same call continues it.")
            raise


def export(run: str | Path, out: str | Path | None = None, **keys: Any) -> Path:
    """Write a run's policy or its replay, with the keys of `dqn.export`, and return the file."""
    given = {"run": str(run), "out": out and str(out), **keys}
    return exports.export(validate(exports.ExportKeys, given))[0]
