"""`method=auto`: sweeps while they make headway, and linear solves where they do not."""

import math
from collections.abc import Iterator

import numpy as np

from dqn.mdp.bellman import Bellman, Chain, Sweep
from dqn.mdp.linear import factors_cheaply, values_of
from dqn.mdp.model import Floats, Ints
from dqn.mdp.routes import shortest_routes

SWEEPS_PER_ROUND = 20
# A linear solve costs about as much as this many rounds.
ROUNDS_PER_SOLVE = 8


def adaptive(bellman: Bellman, v: Floats) -> Iterator[Sweep]:
    """Modified policy iteration that evaluates each policy only as well as is useful."""
    slow_rounds = 0
    while True:
        sweep = bellman.sweep(v)
        yield sweep
        chain = bellman.follow(sweep.greedy)
        v, change = _relax(bellman, chain, sweep.v, goal=sweep.change / 30)
        if change > sweep.change / 2:
            if slow_rounds % ROUNDS_PER_SOLVE == 0:
                v = values_of(chain)
            if slow_rounds == 0 and bellman.n_actions > 1:
                routed = bellman.follow(_head_for_high_values(bellman, sweep.greedy, v))
                if factors_cheaply(routed.transitions):
                    v = np.maximum(v, values_of(routed))
            slow_rounds += 1


def _relax(bellman: Bellman, chain: Chain, v: Floats, goal: float) -> tuple[Floats, float]:
    """Sweep until the change falls to the goal or the round is over. Also give the last change."""
    for _ in range(SWEEPS_PER_ROUND // 2):
        previous = chain.backup(v)
        v = chain.backup(previous)
        change, _, _ = bellman.bounds(v - previous)
        if change <= goal:
            break
    return v, change


def _head_for_high_values(bellman: Bellman, policy: Ints, v: Floats) -> Ints:
    """A policy that makes for the state whose value, discounted for the trip, is the highest.

    Improvement spreads news of a distant reward a few states an iteration. One search for shortest
    paths spreads it everywhere.
    """
    surplus = v - v.min()
    if not surplus.any():
        return policy
    with np.errstate(divide="ignore"):
        steps_behind_best = np.log(surplus / surplus.max()) / math.log(bellman.gamma)
    actions, _ = shortest_routes(bellman.transitions, 1 + steps_behind_best)
    return np.where(actions < 0, policy, actions)
