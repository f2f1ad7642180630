import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from dqn.envs.interface import EnvSpec
from dqn.replay.prioritized import Prioritized, SumTree
from dqn.replay.ring import Ring, Row
from dqn.replay.shifts import shift_randomly

ERRORS = np.array([1.0, 4.0, 9.0, 16.0])


def grow(ring, steps):
    for _ in range(steps):
        ring.append(Row(*np.zeros((2, 1)), *np.zeros((2, 1), bool), *np.zeros((2, 1, 1), "f4")))


@pytest.fixture
def ring():
    ring = Ring(EnvSpec((1,), "float32", ("a",)), envs=1, capacity=4, stack=1)
    grow(ring, 6)
    return ring


@pytest.fixture
def sampler(ring):
    sampler = Prioritized(ring, seed=0, batch_size=100, exponent=0.5, correction_at=lambda _: 0.7)
    sampler.draw(0, 100)
    sampler.feedback(np.arange(2, 6), lambda: ERRORS)
    return sampler


def test_frequencies_and_weights_follow_the_formulas(sampler):
    steps, weights = sampler.draw(100, 50_000)
    chances = np.array([0.1, 0.2, 0.3, 0.4])
    assert np.bincount(steps)[2:] / 50_000 == pytest.approx(chances, abs=0.01)
    raw = (4 * chances[steps - 2]).reshape(-1, 100) ** -0.7
    assert weights == pytest.approx((raw / raw.max(1, keepdims=True)).ravel(), rel=1e-5)


def test_a_new_step_replaces_the_oldest_at_the_highest_priority(ring, sampler):
    grow(ring, 1)
    counts = np.bincount(sampler.draw(100, 50_000)[0])
    assert counts / 50_000 == pytest.approx(np.array([0, 0, 0, 2, 3, 4, 4]) / 13, abs=0.01)


@given(size=st.integers(1, 3000), seed=st.integers(0, 99))
def test_the_tree_finds_what_a_running_sum_finds(size, seed):
    rng = np.random.default_rng(seed)
    tree, plain = SumTree(size), np.zeros(size, np.int64)
    for _ in range(3):
        indices, values = rng.permutation(size)[: size // 2 + 1], rng.integers(1, 9, size // 2 + 1)
        tree.set(indices, values)
        plain[indices] = values
    masses = np.arange(plain.sum())
    assert tree.total == plain.sum()
    assert (tree.find(masses) == np.searchsorted(plain.cumsum(), masses, side="right")).all()


def test_a_shift_is_a_crop_of_the_stack_with_its_edges_repeated():
    stack = np.arange(2 * 5 * 6, dtype=np.uint8).reshape(2, 5, 6)
    padded = np.pad(stack, ((0, 0), (1, 1), (1, 1)), mode="edge")
    crops = {padded[:, y : y + 5, x : x + 6].tobytes() for y in range(3) for x in range(3)}
    shifted = shift_randomly(torch.as_tensor(np.stack([stack] * 200)), 1, np.random.default_rng(0))
    assert {example.numpy().tobytes() for example in shifted} == crops
