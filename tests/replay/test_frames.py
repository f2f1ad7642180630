"""Compressed frames take less room, and change nothing else."""

import sys

import numpy as np
import pytest
import torch

from dqn.envs.interface import EnvSpec
from dqn.errors import UserError
from dqn.replay import frames
from dqn.replay.ring import Ring, Row
from dqn.runs.checkpoint import Checkpoints
from tests.support.runs import advance, assert_same_run, built, own, summary, tiny, train

SPEC = EnvSpec((40, 40), "uint8", ("a",))


def pack(monkeypatch, packed=True):
    monkeypatch.setattr(frames, "SMALL_REPLAY_BYTES", 0 if packed else sys.maxsize)


def bytes_a_frame(ring):
    assert isinstance(ring.frames, frames.PackedFrames)
    held = [sys.getsizeof(frame) for frame in ring.frames._packed if frame]
    return np.mean(held) + ring.frames._packed.itemsize + ring.frames._sizes.itemsize


def ring_of_noise(samples, rows=50):
    rng = np.random.default_rng(0)
    ring, no = Ring(SPEC, 2, 60, 3, samples=samples), np.zeros(2, bool)
    first, *pictures = rng.integers(256, size=(rows + 1, 2, 40, 40), dtype="u1")
    ring.begin_games(first)
    for picture in pictures:
        ring.append(Row(no, no, no, rng.random(2) < 0.2, picture, picture[::-1]))
    return ring


def all_stacks(ring):
    steps = np.array(ring.stored)
    return torch.cat([ring.observations(steps), ring.next_observations(steps)])


@pytest.mark.parametrize(("game", "most"), [("SpaceInvaders", 1000), ("UpNDown", 1500)])
def test_a_real_game_gives_the_same_batches_from_a_fraction_of_the_room(monkeypatch, game, most):
    rings, keys = [], {"env": game, "agent.envs": 2, "agent.replay_capacity": 700}
    for packed in (False, True):
        pack(monkeypatch, packed)
        with built(keys) as agent:
            advance(agent, 1000)
        rings.append(agent.ring)
    assert torch.equal(*map(all_stacks, rings))
    assert bytes_a_frame(rings[1]) < most


def test_the_published_million_steps_are_compressed():
    atari = EnvSpec((84, 84), "uint8", ("a",))
    assert isinstance(Ring(atari, 16, 1_000_000, 4).frames, frames.PackedFrames)
    assert Ring.bytes_needed(atari, 16, 1_000_000, 4)[0] < 2e9
    on_gpu = Ring.bytes_needed(atari, 16, 1_000_000, 4, torch.device("cuda"))
    assert on_gpu == pytest.approx((7.066e9, 7.066e9), rel=1e-3)


def test_noise_stays_within_the_most_that_is_announced(monkeypatch):
    pack(monkeypatch)
    ring = ring_of_noise(np.zeros((32, 40, 40), "u1"))
    usual, most = Ring.bytes_needed(SPEC, 2, 60, 3)
    assert usual < bytes_a_frame(ring) * ring.slots <= most


@pytest.mark.parametrize("loader", ["raw", "packed", "another dictionary"])
@pytest.mark.parametrize("saver", ["raw", "packed"])
def test_a_checkpoint_opens_however_either_side_holds_frames(tmp_path, monkeypatch, saver, loader):
    samples = np.random.default_rng(0).integers(256, size=(64, 40, 40), dtype="u1")
    pack(monkeypatch, saver != "raw")
    checkpoints = Checkpoints(tmp_path, saved := ring_of_noise(samples))
    monkeypatch.setattr("dqn.runs.checkpoint.SEGMENT_STEPS", 16)
    checkpoints.save({"ring": saved.state()})
    for _ in range(3):  # so that part of the oldest segment is written over
        saved.append(Row(*[np.zeros(2, bool)] * 4, samples[:2], samples[:2]))
    checkpoints.save({"ring": saved.state()})
    pack(monkeypatch, loader != "raw")
    loaded = Ring(SPEC, 2, 60, 3, samples=samples if loader == "packed" else samples // 2)
    loaded.restore(Checkpoints(tmp_path, loaded, threads=2).load()["ring"])
    assert torch.equal(all_stacks(loaded), all_stacks(saved))


def test_a_run_that_outgrows_the_memory_is_saved_and_can_go_on(tmp_path, monkeypatch):
    keys = tiny(own("Endless"), steps=320)
    train(tmp_path / "straight", keys)
    pack(monkeypatch)
    with monkeypatch.context() as short:
        short.setattr(frames, "CHECK_EVERY_BYTES", 150_000)
        short.setattr(frames, "spare_memory", lambda: 0)
        with pytest.raises(UserError, match=r"Memory is running out.*agent\.replay_capacity"):
            train(tmp_path / "run", keys)
    assert summary(tmp_path / "run")["status"] == "interrupted"
    assert 100 < summary(tmp_path / "run")["steps"] < 200
    train(tmp_path / "run", keys)
    assert_same_run(tmp_path / "straight", tmp_path / "run")
