"""The lectures' learners on one MDP, and epsilon-greedy failing on RiverSwim, in one figure."""

import json
import sys
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from dqn.analysis.report.style import draw_line
from dqn.mdp.catalog import load_mdp
from dqn.mdp.planning import solve
from dqn.outputs import require_free, save_signed
from dqn.training.experiment import plan_experiment
from dqn.training.start import train

LEARNERS = ("tabular", "model_based", "online", "refit", "nature", "adam", "fast")
GREEDY = {"agent.exploration.epsilon": {"start": 0.1, "end": 0.1}}
SWIMMERS: dict[str, dict[str, Any]] = {
    "tabular, epsilon 0.1": {"agent": "tabular"} | GREEDY,
    "model_based, epsilon 0.1": {"agent": "model_based"} | GREEDY,
    "tabular, uniform": {"agent": "tabular", "agent.exploration": "uniform"},
    "model_based, uniform": {"agent": "model_based", "agent.exploration": "uniform"},
}
RIVER_STEPS = 200_000
POINTS = 50


@matplotlib.rc_context({"text.parse_math": False})
def draw_race(mdp: str, steps: int, seed: int, out: Path) -> Path:
    def plot(axes: Axes, label: str, key: str, overrides: dict[str, Any], style: str = "-") -> None:
        print(f"Training {label} on {overrides['env']}", file=sys.stderr)
        period = max(overrides["steps"] // POINTS, 1)
        fixed = {"seed": seed, "eval.every_steps": period, "log.quiet": True}
        experiment = plan_experiment(overrides | fixed, root=out / "runs")
        train(experiment)
        lines = map(json.loads, (experiment.folder.path / "metrics.jsonl").read_text().splitlines())
        points = [(line["step"], line[key]) for line in lines if line["kind"] == "eval"]
        # A learner with long rounds may have been evaluated only once.
        at, values = np.array(points, float).T
        draw_line(axes, at, values, linestyle=style, label=label)

    require_free(out / "learners.png")
    figure = Figure((12, 4.6), dpi=100, layout="constrained")
    errors, river = figure.subplots(1, 2)
    for learner in LEARNERS:
        plot(errors, learner, "q_error", {"env": mdp, "agent": learner, "steps": steps})
    errors.set(title=mdp, xlabel="steps", ylabel="largest distance from Q*")
    _log_scale_with_zero(errors)

    for (label, overrides), style in zip(SWIMMERS.items(), ("-", "--") * 2, strict=True):
        plot(
            river,
            label,
            "policy_value",
            {"env": "riverswim", "steps": RIVER_STEPS} | overrides,
            style,
        )
    best = solve(load_mdp("riverswim")).start_value
    river.axhline(best, color="0.4", linestyle=":", label="optimal", zorder=1)
    river.set(title="riverswim", xlabel="steps", ylabel="exact value of the greedy policy")

    for axes in (errors, river):
        columns = 4 if axes is errors else 3
        axes.legend(fontsize=9, ncols=columns, loc="upper center", bbox_to_anchor=(0.5, -0.16))
        axes.yaxis.set_major_formatter("{x:,g}")
        axes.yaxis.set_minor_formatter(NullFormatter())
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.locator_params(axis="x", nbins=5)
    save_signed(figure, out / "learners.png")
    return out / "learners.png"


def _log_scale_with_zero(axes: Axes) -> None:
    """On a deterministic MDP a learner can be exactly right, which a log scale cannot show."""
    values = np.concatenate([np.asarray(line.get_ydata()) for line in axes.lines])
    if (values == 0).any():
        axes.set_yscale(
            "symlog", linthresh=10 ** np.floor(np.log10(values[values > 0].min(initial=1)))
        )
    else:
        axes.set_yscale("log")
