"""Many games on separate emulators: the same play as in lockstep, and less to replay."""

import threading
from collections import Counter
from functools import partial

import numpy as np
import pytest
import torch

from dqn.envs import separate, waiting
from dqn.envs.atari import AtariEnvs
from dqn.envs.interface import EnvSpec, Step
from dqn.envs.resumable import ResumableEnvs
from dqn.envs.separate import SeparateEnvs
from dqn.training.experiment import plan_experiment
from dqn.training.machine import reseed_period

breakout = partial(AtariEnvs, "breakout", sticky=0.25, noop_starts=30, limit_frames=108_000)


class Tally:
    """Makes stand-ins for emulators, whose games last 10 steps, and counts what they do."""

    def __init__(self):
        self.made, self.steps, self.in_flight, self.most_in_flight = 0, 0, 0, 0
        self.seedings, self.may_seed = Counter(), threading.Event()
        self.may_seed.set()

    def envs(self, count, threads=2, period=40):
        return ResumableEnvs(SeparateEnvs(partial(StandIn, self), count, threads), 0, period)


class StandIn:
    spec, count = EnvSpec((), "int64", ("only",)), 1

    def __init__(self, tally):
        self.tally = tally
        tally.made += 1

    def reset(self, seeds):
        assert self.tally.may_seed.wait(30), "play waited for a seeding"
        self.seed, self.age = seeds[0], 0
        self.tally.seedings[self.seed] += 1
        return np.array([self.seed])

    def send(self, actions):
        self.tally.in_flight += 1
        self.tally.most_in_flight = max(self.tally.most_in_flight, self.tally.in_flight)

    def receive(self):
        self.tally.in_flight -= 1
        self.tally.steps += 1
        self.age += 1
        frames, no = np.array([self.seed + self.age]), np.array([False])
        return Step(frames, np.zeros(1), np.array([self.age % 10 == 0]), no, no, frames)


def play(envs, steps):
    return [envs.step(np.zeros(envs.envs.count, int)) for _ in range(steps)]


def assert_same_step(ours, theirs):
    for mine, other in zip(ours[:5], theirs[:5], strict=True):
        np.testing.assert_array_equal(mine, other, strict=True)
    assert (ours.final_frames[ours.ended] == theirs.final_frames[ours.ended]).all()


@pytest.mark.parametrize("threads", [1, 3])
def test_play_and_checkpoints_are_those_of_the_vector_environment(threads):
    actions = np.random.default_rng(0).integers(4, size=(600, 3))
    lockstep = ResumableEnvs(breakout(3), 0, 100)
    straight, restored = (
        ResumableEnvs(SeparateEnvs(partial(breakout, 1), 3, threads), 0, 100) for _ in range(2)
    )
    assert (straight.restart() == lockstep.restart()).all()
    for row in actions[:350]:
        assert_same_step(straight.step(row), lockstep.step(row))
    state = lockstep.state()
    np.testing.assert_equal(straight.state(), state)
    assert state["lifetimes"].min() > 1
    assert len(set(state["lengths"])) > 1
    assert restored.restore(state)
    for row in actions[350:]:
        assert_same_step(restored.step(row), lockstep.step(row))


def test_one_long_game_does_not_lengthen_the_replay_of_the_others():
    straight = Tally().envs(4, period=1000)
    straight.restart()
    play(straight, 95)
    straight.restart([0, 1, 2])
    play(straight, 5)
    straight.restart([0])
    tally = Tally()
    assert tally.envs(4, period=1000).restore(straight.state())
    assert (tally.steps, tally.seedings.total()) == (0 + 5 + 5 + 100, 4)


def test_next_seeds_are_prepared_beside_play_and_spare_emulators_are_reused():
    tally = Tally()
    envs = tally.envs(4)
    envs.restart()
    tally.may_seed.clear()
    play(envs, 39)
    tally.may_seed.set()
    envs.envs._seeders.shutdown()  # from here on, only a seed that was prepared can be had
    play(envs, 1)
    assert envs.state()["lifetimes"].tolist() == [2] * 4

    tally = Tally()
    envs = tally.envs(4)
    envs.restart()
    play(envs, 200)
    assert (tally.made, tally.seedings.total(), len(tally.seedings)) == (8, 24, 24)


@pytest.mark.parametrize(("threads", "at_once"), [(1, 1), (3, 3), (8, 20)])
def test_a_limit_on_threads_bounds_the_emulators_at_work(monkeypatch, threads, at_once):
    monkeypatch.setattr(separate, "usable_cores", lambda: 8)
    tally = Tally()
    envs = tally.envs(20, threads)
    envs.restart()
    play(envs, 2)
    assert (tally.most_in_flight, tally.steps) == (at_once, 40)


@pytest.mark.parametrize(
    ("agent", "kind", "on_cuda"),
    [("fast", AtariEnvs, 25_000), ("btr", SeparateEnvs, 1500), ("pqn", SeparateEnvs, 1500)],
)
def test_only_separate_emulators_get_a_shorter_period(agent, kind, on_cuda):
    experiment = plan_experiment({"env": "Pong", "agent": agent})
    count = experiment.settings.agent.envs
    assert isinstance(experiment.task.make(count, experiment.settings.protocol), kind)
    periods = [reseed_period(torch.device(name), count) for name in ("cpu", "cuda")]
    assert periods == [1500, on_cuda]


@pytest.mark.parametrize(
    ("make", "last_line"),
    [
        (lambda: Tally().envs(2), "9 of 9 steps"),
        (lambda: ResumableEnvs(breakout(2), 0, 100), "14 of 14 steps"),
    ],
    ids=["separate", "lockstep"],
)
def test_only_a_long_replay_shows_its_progress(monkeypatch, caplog, make, last_line):
    envs = make()
    monkeypatch.setattr(waiting, "SECONDS_APART", float("inf"))
    envs.restart()
    play(envs, 5)
    envs.restart([0])
    play(envs, 2)
    assert envs.restore(envs.state())
    assert not caplog.messages
    monkeypatch.setattr(waiting, "SECONDS_APART", 0)
    assert envs.restore(envs.state())
    assert caplog.messages[-1] == f"Replaying the games in play: {last_line}"
