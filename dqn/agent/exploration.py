"""Ways to choose actions from Q-values, [B, actions], where minus infinity means "not allowed"."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dqn.basics import Array


class Moment(NamedTuple):
    """What an exploration rule knows beside the Q-values. Arrays have a row an environment."""

    level: float
    """Epsilon, or Boltzmann's temperature, by its schedule."""
    rng: np.random.Generator
    steps: int
    observations: Array
    new_games: Array


class Exploration(NamedTuple):
    choose: Callable[[Array, Moment], Array]
    name: str
    """Of the level: epsilon or temperature."""
    at: Callable[[int], float]
    """The level, by step."""


def epsilon_greedy(q: Array, epsilon: float, rng: np.random.Generator) -> Array:
    """The best action, or with chance `epsilon` any allowed one. Ties are broken evenly."""
    explore = rng.random((len(q), 1)) < epsilon
    candidates = np.where(explore, q > -np.inf, q == q.max(axis=1, keepdims=True))
    return np.asarray(np.where(candidates, rng.random(q.shape), -1).argmax(axis=1))


def boltzmann(q: Array, temperature: float, rng: np.random.Generator) -> Array:
    """In proportion to exp(Q / temperature), by Gumbel noise, so that nothing overflows."""
    return epsilon_greedy(q + temperature * rng.gumbel(size=q.shape), 0.0, rng)
