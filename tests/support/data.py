"""Small data sets whose Q* is known."""

import numpy as np

GAMMA = 0.5
CORRIDOR_Q = np.array([[0.25, 0.5], [0.25, 1], [0.5, 2]])
"""Action 0 goes left and 1 right. Leaving by the right end pays 2."""


def corridor(copies=20):
    """Every move in every state. A time limit falls on half of the rows, which must not matter."""
    states, actions = np.tile(np.indices((3, 2)).reshape(2, -1), copies)
    after = (states + 2 * actions - 1).clip(0)
    return {
        "observations": states,
        "actions": actions,
        "rewards": np.float32(2 * (after == 3)),
        "next_observations": after % 3,
        "terminations": after == 3,
        "truncations": np.arange(len(states)) < len(states) // 2,
    }


def as_vectors(data):
    names = ("observations", "next_observations")
    return data | {name: vectors(data[name]) for name in names}


def vectors(states):
    """Far from 0, so that they have to be centred on the data."""
    return np.eye(3, 4, dtype=np.float32)[states] * 8 + 100


def shuffled(data, seed=0):
    order = np.random.default_rng(seed).permutation(len(data["actions"]))
    return {name: array[order] for name, array in data.items()}


def save(path, data, how=np.savez):
    how(path, **data)
    return str(path)
