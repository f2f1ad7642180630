"""A policy's total reward at gamma = 1, where floating point can hold it."""

from dataclasses import dataclass

import numpy as np

from dqn.mdp.bellman import UNIT_ROUNDOFF, Bellman, Chain, rounding_of
from dqn.mdp.linear import LinearSystem, SingularError
from dqn.mdp.model import Floats, Mask, Matrix, entry_rows
from dqn.mdp.routes import can_stay_within, never_ending

# In longer episodes, the rounding of each step adds up to the whole of a value.
MOST_STEPS = 1e15
NEGLIGIBLE_CHANCE = 2 * UNIT_ROUNDOFF


@dataclass(frozen=True)
class Totals:
    v: Floats
    steps: float
    """The longest expected episode."""
    error: float
    """A bound on that of `v`: its residual, at each of those steps."""


def totals_of(chain: Chain) -> Totals | None:
    """None if episodes never end, or last too long to compute with."""
    if never_ending(_without_negligible(chain.transitions)).any():
        return None
    system = LinearSystem(chain)
    try:
        steps = system.solve(np.ones_like(chain.rewards))
    except SingularError:
        return None
    if not ((steps > 0.5) & (steps < MOST_STEPS)).all():  # Truly, each is at least 1.
        return None
    v, longest = system.solve(chain.rewards), float(steps.max())
    residual = float(np.abs(chain.backup(v) - v).max()) + rounding_of(v)
    return Totals(v, longest, longest * residual)


def slowest_states(chain: Chain) -> Mask:
    """The states to blame when `totals_of` fails. A slight discount makes the system solvable."""
    if (stuck := never_ending(_without_negligible(chain.transitions))).any():
        return stuck
    ones = np.ones_like(chain.rewards)
    steps = LinearSystem(Chain(chain.transitions, ones, 1 - 1e-12)).solve(ones)
    slowest: Mask = steps >= steps.max() / 2
    return slowest


def hidden_gains(bellman: Bellman, v: Floats, margin: float) -> Mask:
    """The states where waiting for a negligible chance would beat `v`, unseen by any backup."""
    transitions = bellman.transitions
    if (usual := _without_negligible(transitions)) is transitions:
        return np.zeros(bellman.n_states, dtype=bool)
    goes_on = np.diff(usual.indptr).reshape(bellman.rewards.shape) > 0
    is_free = goes_on & (bellman.backup(v) >= v[:, None] - margin)
    can_wait = can_stay_within(usual, is_free)
    waits = is_free.ravel() & (usual @ (~can_wait).astype(float) == 0)
    rare = transitions - usual
    rows = entry_rows(rare)
    rise = v[rare.indices] - v[rows // bellman.n_actions]
    gain = np.bincount(rows, rare.data * (rise - margin), len(waits))
    # A reward too small to see in a backup is that of the rare outcomes.
    gain += np.where(np.abs(bellman.rewards) <= margin, bellman.rewards, 0).ravel()
    gains: Mask = (waits & (gain > 0)).reshape(is_free.shape).any(axis=1)
    return gains


def _without_negligible(transitions: Matrix) -> Matrix:
    """Such a chance leaves no trace in a row that sums to 1."""
    if not (negligible := transitions.data < NEGLIGIBLE_CHANCE).any():
        return transitions
    usual = transitions.copy()
    usual.data[negligible] = 0
    usual.eliminate_zeros()
    return usual
