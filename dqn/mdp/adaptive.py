"""`method=auto`: modified policy iteration, with two remedies for when sweeps stall.

Where states mix well but for a few slow modes, such as a rare ending or loosely joined clusters,
Krylov steps remove those modes. In mazes and chains the news of a reward has far to go: a search
for shortest paths gives a good policy at once, and an order of sweeping that follows the paths.

All of this is heuristic. Only the full sweep between two rounds is trusted to bound the error.
"""

import math
from collections.abc import Generator, Iterator

import numpy as np

from dqn.mdp.bellman import Bellman, Chain, Sweep, rounding_of
from dqn.mdp.linear import Shape, krylov_steps, shape_of, values_of
from dqn.mdp.methods import improve
from dqn.mdp.model import Floats, Ints
from dqn.mdp.ordered_sweeps import OrderedSweeps
from dqn.mdp.routes import shortest_routes

# Evaluating a policy should shrink the change this many times. More is wasted if it then changes.
ROUND_GAIN = 8
# In one round:
PLAIN_SWEEPS = 24
KRYLOV_STEPS = 10
ORDERED_SWEEPS = 12
# Ordered sweeps that cost about one linear solve. To alternate so wastes at most half the time.
# For the other shapes a solve costs no more than a round of sweeps.
SWEEPS_PER_SOLVE = {Shape.FLAT: 200, Shape.TANGLED: 100}


def adaptive(bellman: Bellman, v: Floats, tolerance: float) -> Iterator[Sweep]:
    sweep = bellman.sweep(v)
    yield sweep
    sweep = yield from _while_mixing(bellman, sweep, tolerance * (1 - bellman.gamma) / 2)
    yield from _along_routes(bellman, sweep)


def _while_mixing(
    bellman: Bellman, sweep: Sweep, final_change: float
) -> Generator[Sweep, None, Sweep]:
    """Go on while the change halves each round, with a few rounds' grace."""
    schedule = math.inf
    needs_krylov = False
    while sweep.change < schedule:
        schedule = min(schedule, 32 * sweep.change) / 2
        chain = bellman.follow(sweep.greedy)
        if needs_krylov:
            v = krylov_steps(chain, sweep.v, reduction=0.01, steps=KRYLOV_STEPS)
        else:
            v, change = _relax(bellman, chain, sweep, final_change)
            if change > max(sweep.change / ROUND_GAIN, final_change):
                needs_krylov = shape_of(chain.transitions) is Shape.TANGLED
                schedule = math.inf if needs_krylov else 0
        sweep = bellman.sweep(v)
        yield sweep
    return sweep


def _relax(
    bellman: Bellman, chain: Chain, sweep: Sweep, final_change: float
) -> tuple[Floats, float]:
    """Sweep the greedy policy's chain for a while, and also give the last change.

    Once few other actions are close to the greedy ones, those are swept too. That is value
    iteration at the price of evaluation, so it can go on to the end.
    """
    is_close = sweep.q >= (sweep.v - sweep.change)[:, None]
    is_settling = np.count_nonzero(is_close) < 1.25 * bellman.n_states
    if is_settling:
        is_close.put(bellman.rows(sweep.greedy), False)
        rows = np.flatnonzero(is_close)
        rivals, contested = bellman.restrict(rows), rows // bellman.n_actions
    v = sweep.v
    for count in range(1, PLAIN_SWEEPS + 1):
        previous, v = v, chain.backup(v)
        if is_settling:
            np.maximum.at(v, contested, rivals.backup(previous))
        if count % 3 == 0:
            change, _, _ = bellman.bounds(v - previous)
            if change <= (final_change if is_settling else sweep.change / ROUND_GAIN):
                break
    return v, change


def _along_routes(bellman: Bellman, sweep: Sweep) -> Iterator[Sweep]:
    policy, distance = _routes_to_high_values(bellman, sweep)
    ordered = OrderedSweeps(bellman, distance)
    sweeps_per_solve = SWEEPS_PER_SOLVE.get(shape_of(bellman.follow(policy).transitions), 0)
    sweeps_left = sweeps_per_solve if 2 * ordered.sweeps_to_cross < sweeps_per_solve else 0
    # From below, a state that the news has not reached attracts no one, and values only rise.
    worst_reward = bellman.chosen(bellman.rewards, policy).min()
    v = np.full(bellman.n_states, worst_reward / (1 - bellman.gamma))
    while True:
        if sweeps_left > 0:
            v, sweeps_left = ordered.run(v, policy, ORDERED_SWEEPS), sweeps_left - ORDERED_SWEEPS
        else:
            v, sweeps_left = values_of(bellman.follow(policy)), sweeps_per_solve
        sweep = bellman.sweep(v)
        yield sweep
        v, policy = sweep.v, improve(bellman, policy, sweep, margin=4 * rounding_of(v))


def _routes_to_high_values(bellman: Bellman, sweep: Sweep) -> tuple[Ints, Floats]:
    """The policy that makes for the highest value, discounted for the trip, and each distance."""
    surplus = sweep.v - sweep.v.min()
    with np.errstate(divide="ignore", invalid="ignore"):
        steps_behind_best = np.log(surplus / surplus.max()) / np.log(bellman.gamma)
    actions, distance = shortest_routes(bellman.transitions, 1 + steps_behind_best)
    return np.where(actions < 0, sweep.greedy, actions), distance
