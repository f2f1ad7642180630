"""Solve a known MDP exactly, or evaluate a policy on it.

Examples:
  python -m dqn.plan mdp=farm
  python -m dqn.plan mdp=farm gamma=1 horizon=3 show_sweeps=true
  python -m dqn.plan mdp=grid4x4 policy=uniform method=sweeps max_iterations=3 show_sweeps=true
  python -m dqn.plan mdp=FrozenLake-v1 method=policy_iteration figure=lake.png
  python -m dqn.plan mdp=FrozenLake-v1 env_args.is_slippery=false
  python -m dqn.plan mdp=my_mdp.yaml format=json
"""

import json
import sys
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from dqn.cli.command import run_command
from dqn.errors import UserError, did_you_mean, require_extra, user_path
from dqn.mdp import display, planning
from dqn.mdp.catalog import load_mdp
from dqn.mdp.files import read_policy
from dqn.mdp.model import MDP, Floats
from dqn.mdp.policies import as_probabilities, uniform_policy
from dqn.mdp.solution import Solution
from dqn.outputs import require_free
from dqn.schema import Section
from dqn.settings.code import Keywords

FIGURE_SUFFIXES = (".png", ".svg", ".pdf")


class PlanSettings(Section):
    mdp: str
    """farm, grid4x4, grid2x3, riverswim, a Gymnasium toy-text id, or a YAML or JSON file."""
    env_args: Keywords = Field(default_factory=dict)
    """Arguments of a toy-text environment, as env_args.NAME=value."""
    gamma: float | None = Field(None, ge=0, le=1)
    """Overrides the MDP's own discount; 0 to 1 inclusive."""
    method: Literal[planning.Method, planning.EvaluationMethod] = "auto"
    """auto, value_iteration, q_iteration, policy_iteration or modified_policy_iteration. With a
    policy, also linear_solve, sweeps or in_place_sweeps."""
    horizon: int | None = Field(None, ge=0)
    """Plan or evaluate for this many steps only."""
    policy: str | None = None
    """Evaluate this policy instead of optimizing: uniform, an action to take always, or a file."""
    tolerance: float = Field(planning.DEFAULT_TOLERANCE, gt=0)
    """A bound on the error of the values, not on their last change."""
    max_iterations: int = Field(planning.MAX_ITERATIONS, ge=1)
    """Stop here, converged or not."""
    k: int = Field(planning.DEFAULT_K, ge=1)
    """Sweeps for each policy, in modified_policy_iteration."""
    initial_policy: str | None = None
    """Where policy_iteration starts: an action to take always, or a file."""
    show_sweeps: bool = False
    """Also print the values and best actions after each iteration, or for each horizon."""
    figure: str | None = None
    """Also draw the answer to this .png, .svg or .pdf file."""
    format: Literal["table", "json"] = "table"
    """table, or json for one object with V, Q, policy, start_value and converged."""


def plan(settings: PlanSettings) -> None:
    figure = _figure_path(settings.figure) if settings.figure else None
    mdp = load_mdp(settings.mdp, settings.gamma, settings.env_args)
    sweeps: list[dict[str, Any]] = []

    def show_sweep(estimate: Solution) -> None:
        if settings.format == "json":
            sweeps.append(estimate.to_dict())
        else:
            heading = "Iteration" if settings.horizon is None else "Horizon"
            print(f"{heading} {estimate.iterations}\n{display.snapshot(estimate)}\n")

    solution = _solve(mdp, settings, show_sweep if settings.show_sweeps else None)
    title = _title(mdp, settings)
    if figure:
        from dqn.mdp.figure import save_figure

        save_figure(solution, figure, title)
    if settings.format == "json":
        print(json.dumps(solution.to_dict() | ({"sweeps": sweeps} if settings.show_sweeps else {})))
    else:
        print(f"{title}\n\n{display.report(solution)}")
    if not solution.converged:
        capped = solution.iterations == settings.max_iterations
        mend = "Raise max_iterations" if capped else "Rounding error prevents it: raise tolerance"
        print(f"warning: did not converge to {settings.tolerance:g}. {mend}.", file=sys.stderr)


def _solve(mdp: MDP, settings: PlanSettings, on_sweep: planning.Observer | None) -> Solution:
    options = settings.model_dump(include={"method", "tolerance", "horizon", "max_iterations", "k"})
    if settings.initial_policy:
        if settings.method != "policy_iteration" or settings.policy or settings.horizon:
            raise UserError(
                "initial_policy needs method=policy_iteration, and no policy or horizon."
            )
        options["initial_policy"] = _policy(mdp, settings.initial_policy)
    if settings.policy:
        return planning.evaluate(mdp, _policy(mdp, settings.policy), on_sweep=on_sweep, **options)
    return planning.solve(mdp, on_sweep=on_sweep, **options)


def _policy(mdp: MDP, name: str) -> Floats:
    if name == "uniform":
        return uniform_policy(mdp)
    if name in mdp.actions:
        return as_probabilities(mdp, [mdp.actions.index(name)] * len(mdp.states))
    if not Path(name).suffix and not Path(name).is_file():
        hint = did_you_mean(name, ["uniform", *mdp.actions])
        raise UserError(f"Unknown policy {name}.{hint} Give uniform, an action or a file.")
    return read_policy(name, mdp)


def _figure_path(name: str) -> Path:
    require_extra("analysis", "matplotlib")
    path = user_path(name)
    if path.suffix.lower() not in FIGURE_SUFFIXES:
        raise UserError(f"figure={name} must name a file ending in {', '.join(FIGURE_SUFFIXES)}.")
    require_free(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _title(mdp: MDP, settings: PlanSettings) -> str:
    subject = f"policy {Path(settings.policy).name}" if settings.policy else "optimal values"
    horizon = "" if settings.horizon is None else f", horizon {settings.horizon}"
    return f"{Path(settings.mdp).name}: {subject}, gamma {mdp.gamma:.15g}{horizon}"


if __name__ == "__main__":
    run_command(__doc__, PlanSettings, plan)
