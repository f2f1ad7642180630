"""`python -m dqn.train`, as a user meets it."""

import json
import os
import pty
import subprocess
import sys
import termios

import numpy as np
import pytest
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from dqn import api
from dqn.errors import UserError
from dqn.settings.layers import choices
from dqn.training.experiment import plan_experiment
from tests.support.runs import DEEP, lines, summary, tiny, train


def test_the_main_job(tmp_path, command):
    short = {"steps": 1500, "agent.envs": 2, "agent.warmup_steps": 1000, "eval.episodes": 1}
    child = command("train", "env=SpaceInvaders", "log.every_steps=500", short).succeeds()
    [run] = tmp_path.glob("runs/SpaceInvaders/fast+*/seed0")
    assert not child.err
    for expected in (
        "SpaceInvaders",
        "fast",
        "sticky",
        "GB",
        str(run.relative_to(tmp_path)),
        "tensorboard --logdir runs",
        "left",
    ):
        assert expected in child.out
    assert len(child.out.splitlines()) < 12

    assert yaml.safe_load((run / "config.yaml").read_text())["protocol"]["sticky"] == 0.25
    assert (summary(run)["status"], summary(run)["steps"]) == ("finished", 1536)
    assert {"torch", "ale-py"} <= set(summary(run)["versions"])
    logged = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    assert {line["kind"] for line in logged} == {"episode", "train", "eval"}
    assert all({"step", "seconds"} <= set(line) for line in logged)

    tags = EventAccumulator(str(run)).Reload().Tags()
    curves = ("score", "human_normalized", "mean_max_q", "loss", "epsilon", "steps_per_second")
    assert {f"train/{name}" for name in curves} | {"eval/score"} <= set(tags["scalars"])
    assert tags["images"] == ["eval/clip"]


def test_a_terminal_gets_a_bar_and_a_table_needs_no_pytorch(tmp_path):
    ours, theirs = pty.openpty()
    line = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "dqn.train",
        "env=farm",
        "agent=tabular",
        "steps=1e4",
    ]
    termios.tcsetwinsize(theirs, (24, 100))
    done = subprocess.run(
        line, cwd=tmp_path, stdout=theirs, stderr=subprocess.PIPE, text=True, check=True
    )
    assert "100%|" in os.read(ours, 10_000).decode()
    assert " torch\n" not in done.stderr


@pytest.mark.parametrize("name", ["train", "evaluate", "explain", "export", "lectures"])
def test_help_has_examples_and_waits_for_no_heavy_import(name):
    line = [sys.executable, "-X", "importtime", "-m", f"dqn.{name}", "--help"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    assert f"python -m dqn.{name}" in done.stdout
    assert not any(f" {heavy}\n" in done.stderr for heavy in ("torch", "gymnasium", "scipy"))


@pytest.mark.parametrize(
    ("arguments", "causes"),
    [
        ("env=SpaceInvader", ["Did you mean SpaceInvaders?"]),
        ("env=Combat", ["Combat", "cannot play"]),
        ("env=Pendulum-v1", ["continuous"]),
        ("env=Pong agent.gama=0.9", ["agent.gama", "agent.gamma"]),
        ("env=Pong +agent.gama=0.9", ["agent.gama", "agent.gamma"]),
        ("env=Pong gamma=0.9", ["agent.gamma"]),
        ("env=Pong agent.gamma=1.5", ["agent.gamma=1.5"]),
        ("env=Pong agent.envs=0", ["agent.envs=0"]),
        ("env=Pong steps=1.5", ["steps=1.5"]),
        ("env=Pong steps=nan", ["steps=nan"]),
        ("env=Pong steps=[1", ["steps=[1"]),
        ("env=Pong steps", ["key=value"]),
        ("env=Pong seed=0,1", ["-m"]),
        ("env=atari57", ["-m"]),
        ("env=Pong device=cuda:99", ["device=cuda:99"]),
        ("env=Pong device=gpu", ["device=gpu", "cuda"]),
        ("env=Pong agent=rainbo", ["Did you mean rainbow?"]),
        ("env=Pong agent=tabular", ["finite MDP"]),
        ("env=Pong agent.loss=hubber", ["agent.loss=hubber", "huber"]),
        ("env=Pong eval=0", ["eval.every_steps"]),
        ("env=Pong agent=refit agent.head=categorical", ["agent.head", "agent.fits_per_round"]),
        ("env=Pong agent.trace=0.5", ["agent.trace"]),
        ("env=Pong agent.network.spectral=true", ["impala"]),
        ("env=CartPole-v1 agent.shift_pixels=4", ["agent.shift_pixels", "pictures"]),
        ("env=CartPole-v1 protocol=nature", ["Atari only"]),
        ("env=PongNoFrameskip-v4 protocol=sticky", ["sticky", "env=Pong"]),
        ("env=missing.yaml", ["missing.yaml"]),
        ("env=missing.py:Env", ["missing.py"]),
        ("env=farm agent.alpha=2", ["agent.alpha=2"]),
        ("env=farm agent.loss=torch.nn.functional:mse_loss", ["one loss for each example"]),
        ("steps=10", ["env is required"]),
    ],
)
def test_a_mistake_is_named_and_no_run_is_begun(tmp_path, command, arguments, causes):
    assert len(command("train", *arguments.split()).refuses(*causes).err.splitlines()) <= 3
    assert not list(tmp_path.glob("runs/**/config.yaml"))


def test_a_folder_of_other_things_is_never_written_to(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(UserError, match="holds other files"):
        train(tmp_path, tiny("farm"))
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_numbers_and_paths_as_users_type_them(tmp_path, command):
    for steps, folder in (("1e3", "007"), ("1_000", "my runs/é, (1)")):
        command(
            "train", "env=farm", "agent=tabular", f"steps={steps}", f"run_dir={folder}"
        ).succeeds()
        assert summary(tmp_path / folder)["steps"] == 1000


def test_the_default_folder_differs_just_when_the_experiment_does():
    def folder(**overrides):
        return str(plan_experiment({"env": "Pong"} | overrides).folder.path)

    assert folder() == folder(env="pong", steps=5, device="cpu") == "runs/Pong/fast/seed0"
    assert folder(**{"agent.gamma": 0.5}) == "runs/Pong/fast+gamma=0.5/seed0"
    assert folder(run_dir="out/${env}-${seed}") == "out/Pong-0"
    changes = [{"seed": 1}, {"protocol": "nature"}, {"protocol.sticky": 0.1}, {"agent": "adam"}]
    changes += [{"agent.network.hidden": hidden} for hidden in ([1, 11], [11, 1])]
    assert len({folder(), *(folder(**change) for change in changes)}) == 7


@pytest.mark.parametrize("env", ["Pong", "Acrobot-v1", "Taxi"])
def test_every_recipe_suits_every_kind_of_environment_with_no_override(env):
    for recipe in choices("agent") if env == "Taxi" else DEEP:
        assert plan_experiment({"env": env, "agent": recipe}).settings.agent.name == recipe


@pytest.mark.parametrize(
    "override",
    [
        {"agent.exploration": "boltzmann"},
        {"agent.network.dueling": False},
        {"agent.n_steps": 2},
        {"agent.loss": "huber"},
        {"agent.target": "munchausen"},
        {"agent.sampler": "prioritized"},
        {"agent.head": "quantile"},
        {"agent.network.noisy": 0.5},
        {"agent.target_rate": 0.01},
    ],
    ids=str,
)
def test_one_override_changes_what_is_learnt(tmp_path, override):
    def last_loss(name, more):
        return lines(train(tmp_path / name, tiny("CartPole-v1", steps=200) | more).path, "train")[
            -1
        ]["loss"]

    assert last_loss("changed", override) != last_loss("usual", {})


def test_only_allowed_actions_are_taken_and_reported(tmp_path):
    run = train(tmp_path, tiny("grid2x3", "btr", steps=300, **{"eval.every_steps": 100}))
    assert sorted(map(len, run.summary["Q"].values())) == [0, 2, 2, 2, 3, 3]
    assert {line["score"] for line in lines(tmp_path, "episode")} == {100}
    assert all({"q_error", "policy_value"} <= set(line) for line in lines(tmp_path, "eval"))


@pytest.mark.parametrize(("agent", "steps"), [("fast", 20_000), ("refit", 24_000)])
def test_cartpole_is_solved(tmp_path, agent, steps):
    train(
        tmp_path, {"env": "CartPole-v1", "agent": agent, "steps": steps, "eval.every_steps": 4000}
    )
    assert max(line["score"] for line in lines(tmp_path, "eval")) >= 475
    # One early fall in ten games costs 40 points, and whether it comes depends on the rounding.
    fresh = api.evaluate(api.load_policy(tmp_path, "best"), episodes=20)["scores"]
    assert np.median(fresh) >= 475


def test_a_users_own_recipe_file(tmp_path):
    def settings(text, encoding="utf-8"):
        (tmp_path / "mine.yaml").write_text(text, encoding, newline="\r\n")
        return plan_experiment(
            {"env": "CartPole-v1", "agent": str(tmp_path / "mine.yaml")}
        ).settings

    text = "steps: 1e4\nagent:\n  batch_size: 7\n  optimizer: {rate: 1e-2}\n"
    mine = settings(text)
    assert (mine.steps, mine.agent.batch_size, mine.agent.optimizer.rate) == (10_000, 7, 0.01)
    assert settings(text, "utf-8-sig") == settings(text, "utf-16") == mine
    assert settings(text.replace("7", "8")).run_dir != mine.run_dir
    with pytest.raises(UserError, match="agent is repeated"):
        settings(text + "agent: {gamma: 0.5}")
    with pytest.raises(UserError, match=r"Did you mean agent\.batch_size"):
        settings(text.replace("batch_size", "batchsize"))
