"""Exact planning: `solve` an MDP, or `evaluate` a policy on it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from dqn.errors import UserError
from dqn.mdp import methods
from dqn.mdp.adaptive import adaptive
from dqn.mdp.bellman import Bellman, Sweep, rounding_of
from dqn.mdp.linear import FEW_STATES
from dqn.mdp.model import MDP, Floats, Ints
from dqn.mdp.policies import as_probabilities, under_policy
from dqn.mdp.solution import Solution
from dqn.mdp.undiscounted import NeverEndsError, Undiscounted, require_ending

__all__ = ["NeverEndsError", "Solution", "evaluate", "solve"]

Method = Literal[
    "auto", "value_iteration", "q_iteration", "policy_iteration", "modified_policy_iteration"
]
EvaluationMethod = Literal["linear_solve", "sweeps", "in_place_sweeps"]
Observer = Callable[[Solution], None]

DEFAULT_TOLERANCE = 1e-6
DEFAULT_K = 20
MAX_ITERATIONS = 1_000_000
# A tolerance is out of reach once the change is within NOISE roundings, and has not fallen for
# PATIENCE iterations plus a tenth of those so far.
NOISE = 1000
PATIENCE = 10


def solve(
    mdp: MDP,
    method: Method = "auto",
    tolerance: float = DEFAULT_TOLERANCE,
    horizon: int | None = None,
    *,
    max_iterations: int = MAX_ITERATIONS,
    k: int = DEFAULT_K,
    initial_policy: ArrayLike | None = None,
    on_sweep: Observer | None = None,
) -> Solution:
    """The optimal values, to within `tolerance` if the result says `converged`.

    horizon: plan for this many steps, by as many sweeps, whatever the method.
    k: sweeps for each policy, in modified policy iteration.
    initial_policy: where policy iteration starts, as action numbers [S].
    on_sweep: called with the estimate after each iteration.

    With gamma 1, raises `NeverEndsError` if a value is not finite.
    """
    _check(method, get_args(Method), tolerance, horizon, max_iterations, k)
    if horizon is not None:
        return _look_ahead(mdp, horizon, tolerance, max_iterations, on_sweep)
    if initial_policy is not None:
        initial_policy = as_probabilities(mdp, initial_policy).argmax(axis=1)
    sweeps = _sweeps(mdp, method, tolerance, k, initial_policy)
    return _converge(mdp, sweeps, tolerance, max_iterations, on_sweep)


def evaluate(
    mdp: MDP,
    policy: ArrayLike,
    method: Method | EvaluationMethod = "auto",
    tolerance: float = DEFAULT_TOLERANCE,
    horizon: int | None = None,
    *,
    max_iterations: int = MAX_ITERATIONS,
    k: int = DEFAULT_K,
    on_sweep: Observer | None = None,
) -> Solution:
    """The values of a policy, given as action numbers [S] or as probabilities [S, A].

    The other arguments are those of `solve`. With gamma 1 and no horizon, raises `NeverEndsError`
    if the policy does not finish from every state.
    """
    known = get_args(Method) + get_args(EvaluationMethod)
    _check(method, known, tolerance, horizon, max_iterations, k)
    probabilities = as_probabilities(mdp, policy)
    if horizon is not None:
        return _look_ahead(mdp, horizon, tolerance, max_iterations, on_sweep, probabilities)
    chain = under_policy(mdp, probabilities)
    if mdp.gamma == 1:
        require_ending(chain)
    bellman = Bellman.of(mdp)

    def with_all_actions(estimate: Solution) -> Solution:
        return replace(estimate, mdp=mdp, q=_allowed_only(mdp, bellman.backup(estimate.v)))

    observer = (lambda estimate: on_sweep(with_all_actions(estimate))) if on_sweep else None
    sweeps = _sweeps(chain, method, tolerance, k, None)
    return with_all_actions(_converge(chain, sweeps, tolerance, max_iterations, observer))


def _sweeps(
    mdp: MDP, method: str, tolerance: float, k: int, policy: Ints | None
) -> Iterator[Sweep]:
    """Start the method."""
    by_linear_solves = method in ("policy_iteration", "linear_solve") or (
        method == "auto" and (mdp.gamma == 1 or len(mdp.states) <= FEW_STATES)
    )
    zeros = np.zeros(len(mdp.states))
    if mdp.gamma < 1:
        bellman = Bellman.of(mdp)
        if by_linear_solves:
            first = bellman.rewards.argmax(axis=1) if policy is None else policy
            return methods.policy_iteration(bellman, first)
        if method == "auto":
            return adaptive(bellman, zeros, tolerance)
        return _sweeps_from(zeros, bellman, method, k)

    problem = Undiscounted(mdp, policy)
    if by_linear_solves:
        return problem.policy_iteration()
    if len(mdp.actions) == 1:
        return problem.with_bounds(_sweeps_from(zeros, Bellman.of(mdp), method, k))
    # Beside a loop that is free, sweeps can keep a value that no policy earns.
    has_both_signs = mdp.rewards.min() < 0 < mdp.rewards.max()
    is_risky = has_both_signs or method == "modified_policy_iteration"
    v = problem.lower_bound() if is_risky else zeros
    return problem.with_bounds(_sweeps_from(v, problem.bellman, method, k))


def _sweeps_from(v: Floats, bellman: Bellman, method: str, k: int) -> Iterator[Sweep]:
    match method:
        case "q_iteration":
            return methods.q_iteration(bellman, v)
        case "modified_policy_iteration":
            return methods.modified_policy_iteration(bellman, v, k)
        case "in_place_sweeps":
            return methods.in_place_sweeps(bellman, v)
        case _:
            return methods.value_iteration(bellman, v)


def _converge(
    mdp: MDP,
    sweeps: Iterator[Sweep],
    tolerance: float,
    max_iterations: int,
    on_sweep: Observer | None,
) -> Solution:
    """Iterate until the error is provably within the tolerance, or until it cannot get there."""
    least_change, last_progress = math.inf, 0
    for iteration, sweep in enumerate(sweeps, start=1):
        shift, error = sweep.best_guess(mdp.gamma)
        if on_sweep:
            on_sweep(_solution(mdp, sweep, 0.0, error + abs(shift), False, iteration))
        if sweep.change < least_change or sweep.change > NOISE * rounding_of(sweep.v):
            least_change, last_progress = sweep.change, iteration
        if error <= tolerance or iteration > 1.1 * last_progress + PATIENCE:
            break
        if iteration == max_iterations:  # Unshifted, so that it is the sweep a student computes.
            return _solution(mdp, sweep, 0.0, error + abs(shift), False, iteration)
    return _solution(mdp, sweep, shift, error, error <= tolerance, iteration)


def _look_ahead(
    mdp: MDP,
    horizon: int,
    tolerance: float,
    max_iterations: int,
    on_sweep: Observer | None,
    probabilities: Floats | None = None,
) -> Solution:
    """Backward induction, for the best actions or for a policy. Sweep h is exact for horizon h."""
    if horizon > max_iterations:
        raise UserError(f"horizon={horizon} needs more than max_iterations={max_iterations}.")
    bellman = Bellman.of(mdp)
    v = np.zeros(len(mdp.states))
    solution = Solution(mdp, v, _allowed_only(mdp, np.zeros(mdp.allowed.shape)), True, 0.0, 0)
    for steps in range(1, horizon + 1):
        q = bellman.backup(v)
        if probabilities is None:
            v = q.max(axis=1)
        else:
            v = (probabilities * np.where(mdp.allowed, q, 0)).sum(axis=1)
        error = mdp.gamma * solution.error_bound + rounding_of(v)
        solution = Solution(mdp, v, _allowed_only(mdp, q), error <= tolerance, error, steps)
        if on_sweep:
            on_sweep(solution)
    return solution


def _solution(
    mdp: MDP, sweep: Sweep, shift: float, error: float, converged: bool, iterations: int
) -> Solution:
    q = _allowed_only(mdp, sweep.q[:, : len(mdp.actions)] + shift)
    return Solution(mdp, sweep.v + shift, q, converged, error, iterations)


def _allowed_only(mdp: MDP, q: Floats) -> Floats:
    return np.where(mdp.allowed, q, -np.inf)


def _check(
    method: str,
    known: tuple[str, ...],
    tolerance: float,
    horizon: int | None,
    max_iterations: int,
    k: int,
) -> None:
    if method not in known:
        needs_policy = " It evaluates a policy." if method in get_args(EvaluationMethod) else ""
        raise UserError(f"method={method} does not fit.{needs_policy} Use {', '.join(known)}.")
    if not tolerance > 0:
        raise UserError(f"tolerance={tolerance} must be above 0.")
    counts = ("horizon", horizon or 0, 0), ("max_iterations", max_iterations, 1), ("k", k, 1)
    for key, count, least in counts:
        if not isinstance(count, int | np.integer) or count < least:
            raise UserError(f"{key}={count} must be a whole number, at least {least}.")
