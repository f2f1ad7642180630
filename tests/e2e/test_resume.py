"""Never losing a run. The runs that are stopped here are real child processes."""

import errno
import itertools
import os
import random
import resource
import shutil
import signal
import time
from functools import partial
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader

from dqn.agent.labels import StoredLabels
from dqn.envs import probe
from dqn.errors import UserError
from dqn.runs import checkpoint
from dqn.runtime import limits
from dqn.training import machine
from dqn.training.evaluator import Evaluator
from dqn.training.loop import Loop
from tests.support.runs import (
    DEEP,
    TABULAR,
    assert_same_run,
    lines,
    own,
    snapshot,
    summary,
    tiny,
    train,
    wait_until,
)

OFTEN = {"checkpoint.every_minutes": 1e-6}


def small_scale(set_value=setattr):
    """Brings reseeding and full segments within a short run."""
    set_value(probe, "COUNT", 32)
    set_value(checkpoint, "SEGMENT_STEPS", 128)
    set_value(machine, "RESEED_AFTER_STEPS", {"cpu": 100})


@pytest.fixture(autouse=True)
def _small_scale(monkeypatch):
    small_scale(monkeypatch.setattr)


def die_after(saved_step, fatal_step):
    """Save at about one step, log on without saving, and be killed at about another."""
    small_scale()
    save, attend = Loop._save, Loop._attend

    def attend_or_die(loop, may_stop):
        attend(loop, may_stop)
        if loop._agent.steps >= fatal_step:
            loop._metrics.state()
            os.kill(os.getpid(), signal.SIGKILL)

    Loop._save = lambda loop: loop._agent.steps <= saved_step and save(loop)
    Loop._attend = attend_or_die


def die_at_rename(number):
    small_scale()
    renames, replace = iter(range(number)), Path.replace

    def replace_or_die(*paths):
        if next(renames, None) is None:
            os.kill(os.getpid(), signal.SIGKILL)
        return replace(*paths)

    Path.replace = replace_or_die


def test_r1_twenty_kills_change_nothing(tmp_path, command):
    overrides = tiny(
        "Breakout",
        steps=3200,
        **{"eval.every_steps": 2000, "eval.episodes": 1, "protocol.eval_limit_frames": 200},
    )
    train(tmp_path / "straight", overrides)
    run, chance = tmp_path / "killed", random.Random(0)
    for kill in range(1, 21):
        child = command("train", overrides, OFTEN, {"run_dir": run}, prepare=small_scale)
        beyond = max(130 * kill, summary(run)["steps"] + 1)
        wait_until(lambda: summary(run)["steps"] >= beyond)  # noqa: B023
        time.sleep(chance.uniform(0, 0.04))
        child.signal(signal.SIGKILL)
        assert child.wait().status == -signal.SIGKILL
        assert not child.err
    command("train", overrides, {"run_dir": run}, prepare=small_scale).succeeds()
    assert len(lines(run, "episode")) > 10
    assert_same_run(tmp_path / "straight", run)


@pytest.mark.parametrize(
    ("env", "agent"),
    [(own("Colour"), agent) for agent in DEEP]
    + [("CartPole-v1", "rainbow"), ("grid2x3", "refit")]
    + [("FrozenLake-v1", agent) for agent in TABULAR],
    ids=lambda value: value.rpartition(":")[2],
)
def test_every_recipe_and_kind_of_environment_resumes_exactly(tmp_path, command, env, agent):
    steps = 100 if agent == "online" else 500
    overrides = tiny(env, agent, steps=steps)
    dying = partial(die_after, steps * 7 // 10, steps * 9 // 10)
    child = command("train", overrides, OFTEN, "run_dir=killed", prepare=dying)
    train(tmp_path / "straight", overrides)
    assert child.wait().status == -signal.SIGKILL, child.err
    assert 0 < summary(tmp_path / "killed")["steps"] < steps
    train(tmp_path / "killed", overrides)
    assert_same_run(tmp_path / "straight", tmp_path / "killed")


@pytest.mark.parametrize("agent", ["fast", "refit"])
def test_r2_a_finished_run_that_is_moved_and_extended_equals_a_longer_one(tmp_path, agent):
    overrides = tiny("CartPole-v1", agent, **{"eval.every_steps": 400, "eval.episodes": 2})
    train(tmp_path / "straight", overrides | {"steps": 1250})
    train(tmp_path / "first name", overrides | {"steps": 250})
    moved = (tmp_path / "first name").rename(tmp_path / "second näme")
    train(moved, {"steps": 1250, "eval.every_steps": 400})  # the folder knows the rest
    assert_same_run(tmp_path / "straight", moved)
    epsilons = [line["epsilon"] for line in lines(moved, "train")]
    assert epsilons == sorted(epsilons, reverse=True)


def test_a_finished_run_is_left_alone_until_a_budget_is_raised(tmp_path):
    overrides = tiny("farm", steps=10**9, minutes=0.002)
    first = train(tmp_path, overrides).summary
    before = snapshot(tmp_path)
    assert (first["status"], train(tmp_path, overrides).summary) == ("finished", first)
    assert snapshot(tmp_path) == before
    longer = train(tmp_path, overrides | {"minutes": 0.02}).summary
    assert longer["steps"] > first["steps"]
    assert longer["seconds"] >= 1.2


@pytest.mark.parametrize("change", [{"agent.gamma": 0.5}, {"env": "Acrobot-v1"}, {"seed": 1}])
def test_r3_another_experiment_is_refused_by_key(tmp_path, command, change):
    overrides = tiny("CartPole-v1", steps=100)
    train(tmp_path / "run", overrides)
    before = snapshot(tmp_path / "run")
    command("train", overrides | change | {"steps": 999}, "run_dir=run").refuses(
        f"{next(iter(change))}="
    )
    assert snapshot(tmp_path / "run") == before


def test_an_mdp_file_is_known_by_its_content(tmp_path):
    text = "gamma: 0.5\nstates: {s: {a: {reward: %d, next: s}}}"
    for name, reward in (("first", 1), ("moved", 1), ("edited", 2)):
        (tmp_path / f"{name}.yaml").write_text(text % reward)
    for name, steps in (("first", 500), ("moved", 1000)):
        train(
            tmp_path / "run", {"env": tmp_path / f"{name}.yaml", "agent": "tabular", "steps": steps}
        )
        (tmp_path / f"{name}.yaml").unlink()
    assert train(tmp_path / "run", {"steps": 1500}).summary["steps"] == 1500
    with pytest.raises(UserError, match="env=the file saved as mdp"):
        train(tmp_path / "run", {"env": tmp_path / "edited.yaml", "agent": "tabular"})


@pytest.fixture(scope="module")
def noise(tmp_path_factory):
    """Overrides, and the folder of their unbroken run."""
    overrides, straight = tiny(own("Colour"), steps=640), tmp_path_factory.mktemp("straight")
    with pytest.MonkeyPatch.context() as patch:
        small_scale(patch.setattr)
        train(straight, overrides)
    return overrides, straight


@pytest.mark.parametrize("rename", [0, 1, 2, 20, 21, 22, 23])
def test_r4_a_kill_in_the_middle_of_a_save(tmp_path, command, noise, rename):
    overrides, straight = noise
    child = command(
        "train", overrides, OFTEN, "run_dir=run", prepare=partial(die_at_rename, rename)
    )
    assert child.wait().status == -signal.SIGKILL
    train(tmp_path / "run", overrides)
    assert_same_run(straight, tmp_path / "run")
    assert not list((tmp_path / "run").rglob("*.partial"))


def no_room():
    small_scale()
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))


def test_r4_a_full_disk_is_named_and_loses_nothing(tmp_path, command, noise):
    overrides, straight = noise
    child = command("train", overrides, OFTEN, "run_dir=run", prepare=no_room)
    child.refuses(os.strerror(errno.EFBIG), "frames-")
    assert summary(tmp_path / "run")["steps"] > 0
    train(tmp_path / "run", overrides)
    assert_same_run(straight, tmp_path / "run")


def cut(path):
    path.write_bytes(path.read_bytes()[:-9])


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("damage", [cut, flip_a_bit, Path.unlink])
def test_r4_damage_falls_back_to_the_previous_checkpoint_or_is_named(
    tmp_path, noise, damage, caplog
):
    overrides, straight = noise
    train(tmp_path / "run", overrides | OFTEN | {"steps": 480})
    shutil.copytree(tmp_path / "run", tmp_path / "lost")

    damage(max((tmp_path / "run").glob("checkpoint/state-*")))
    train(tmp_path / "run", overrides)
    assert damage == Path.unlink or "Using the checkpoint before it" in caplog.text
    assert_same_run(straight, tmp_path / "run")

    damage(tmp_path / "lost/checkpoint/frames-256-384.zst")  # which both checkpoints need
    before = snapshot(tmp_path / "lost")
    with pytest.raises(UserError, match=r"frames-256-384\.zst is (damaged|missing)"):
        train(tmp_path / "lost", overrides)
    assert snapshot(tmp_path / "lost") == before


def test_r4_a_run_whose_checkpoints_are_gone_does_not_start_again(tmp_path):
    train(tmp_path, tiny("farm", steps=100))
    shutil.rmtree(tmp_path / "checkpoint")
    with pytest.raises(UserError, match="holds no checkpoint"):
        train(tmp_path, tiny("farm", steps=200))


def test_r5_seeds_get_their_own_folders_and_a_live_one_is_not_shared(tmp_path, command):
    endless = {"env": "farm", "agent": "tabular", "steps": 10**12}
    children = [command("train", endless, {"seed": seed}) for seed in range(5)]
    wait_until(lambda: len(list(tmp_path.glob("runs/farm/tabular/seed*/summary.json"))) == 5)
    for child in children[1:]:
        child.signal(signal.SIGKILL)
    command("train", endless).refuses("in use")
    assert children[0].process.is_alive()


def test_r6_steps_done_twice_are_logged_once(tmp_path, command):
    overrides = tiny("farm", steps=200, **{"log.every_steps": 10, "agent.collect_steps": 10})
    command("train", overrides, OFTEN, "run_dir=run", prepare=partial(die_after, 100, 150)).wait()
    assert lines(tmp_path / "run", "train")[-1]["step"] == 150
    train(tmp_path / "run", overrides)
    files = sorted((tmp_path / "run").glob("events.*"))
    events = [event for file in files for event in EventFileLoader(str(file)).Load()]
    curve = [e.step for e in events for value in e.summary.value if value.tag == "train/epsilon"]
    assert curve == [line["step"] for line in lines(tmp_path / "run", "train")]
    assert curve == list(range(10, 201, 10))


def in_a_container(root):
    limits.CGROUP_ROOT, limits.CGROUP_MEMBERSHIP = root, root / "cgroup"


def test_r7_a_replay_beyond_the_containers_limit_is_refused(tmp_path, command):
    (tmp_path / "cgroup").write_text("0::/\n")
    (tmp_path / "memory.max").write_text("2000000000\n")
    arguments = ("env=Pong", "device=cpu", "agent.replay_capacity=1e6")
    child = command("train", *arguments, prepare=partial(in_a_container, tmp_path))
    child.refuses("needs 2,", "2,000,000,000", "agent.replay_capacity")
    assert not (tmp_path / "runs").exists()


def test_l8_saving_goes_on_in_bounded_space(tmp_path):
    overrides = tiny(
        own("Endless"), **OFTEN, **{"agent.replay_capacity": 500, "agent.steps_per_update": 32}
    )
    assert train(tmp_path, overrides | {"steps": 5000}).summary["updates"] > 100
    saved = sum(path.stat().st_size for path in (tmp_path / "checkpoint").iterdir())
    assert 500 * 36 * 36 < saved < 1000 * 36 * 36


def test_only_new_frames_are_written(tmp_path, noise):
    overrides = noise[0] | {"agent.replay_capacity": 1000}
    train(tmp_path, overrides | {"steps": 160})
    written = (tmp_path / "checkpoint/frames-0-128.zst").stat().st_mtime_ns
    train(tmp_path, overrides | {"steps": 320})
    assert (tmp_path / "checkpoint/frames-0-128.zst").stat().st_mtime_ns == written


LONG_FIT = {"agent": "refit", "agent.collect_steps": 64, "agent.steps_per_update": 0.02}
LONG_EVALUATION = {"env": own("Slow"), "eval.every_steps": 32}


@pytest.mark.parametrize(
    ("number", "busy"),
    [(signal.SIGTERM, LONG_FIT), (signal.SIGINT, LONG_EVALUATION), (signal.SIGUSR2, {})],
)
def test_a_signal_saves_and_exits_soon(tmp_path, command, number, busy):
    overrides = {"env": "CartPole-v1", "steps": 10**9} | busy
    child = command("train", overrides, "run_dir=run")
    wait_until(lambda: summary(tmp_path / "run")["steps"] == 0)
    time.sleep(0.7)
    child.signal(number)
    assert child.wait(10).status == 128 + number
    assert "Traceback" not in child.err
    assert summary(tmp_path / "run")["status"] == "interrupted"
    assert summary(tmp_path / "run")["steps"] > 0


def test_a_signal_at_start_up_ends_the_command_even_in_a_finalizer(tmp_path, command):
    """Python drops whatever is raised there."""
    (tmp_path / "signalled.py").write_text(
        "import signal, weakref\n"
        "weakref.finalize(set(), signal.raise_signal, signal.SIGTERM)\n"
        "def loss(predictions, labels): return (predictions - labels) ** 2\n"
    )
    child = command("train", tiny("CartPole-v1", steps=64), "agent.loss=signalled.py:loss")
    assert child.wait().status == 128 + signal.SIGTERM
    assert "Traceback" not in child.err


@pytest.mark.parametrize("during", ["relabel", "measure"])
def test_a_stop_in_the_middle_of_labelling_or_evaluation_changes_nothing(
    tmp_path, monkeypatch, during
):
    overrides = tiny(
        "CartPole-v1", "refit", steps=300, **{"eval.every_steps": 64, "eval.episodes": 2}
    )
    train(tmp_path / "straight", overrides)
    owner = {"relabel": StoredLabels, "measure": Evaluator}[during]
    calls, original = itertools.count(), getattr(owner, during)

    def signalled(*given):
        if next(calls) == 2:
            signal.raise_signal(signal.SIGTERM)
        return original(*given)

    monkeypatch.setattr(owner, during, signalled)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "stopped", overrides)
    train(tmp_path / "stopped", overrides)
    assert_same_run(tmp_path / "straight", tmp_path / "stopped")


def test_an_environment_that_ignores_its_seed_still_continues(tmp_path, caplog):
    train(tmp_path, tiny(own("Unseeded"), steps=128))
    assert train(tmp_path, tiny(own("Unseeded"), steps=256)).summary["steps"] == 256
    assert "did not repeat itself" in caplog.text
