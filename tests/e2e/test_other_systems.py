"""What macOS and Windows lack is taken away here. Neither system has run these tests."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from dqn import api, errors
from dqn.errors import UserError, require_extra
from dqn.runs import files
from dqn.training import machine
from dqn.training.experiment import plan_experiment
from tests.support.runs import assert_same_run, summary, tiny, train, wait_until, words

AS_ON_WINDOWS = """
import os, runpy, signal, sys, warnings
import psutil  # which has a module of its own for each system

warnings.filterwarnings("ignore", "only soft file lock")
sys.modules |= dict.fromkeys(["fcntl", "resource", "termios", "pty"])
del signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, os.sched_getaffinity, os.O_DIRECTORY
import dqn.cli.sweep, dqn.runtime.device, torch

dqn.runtime.device.sys = type("sys", (), {"platform": "win32"})
torch.backends.mkldnn.enabled = False
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""


def start(name, overrides):
    return subprocess.Popen([sys.executable, "-c", AS_ON_WINDOWS, f"dqn.{name}", *words(overrides)])


def test_a_run_is_stopped_continued_and_scored_without_posix_locks_or_signals(tmp_path):
    keys, run = tiny("Breakout", **{"checkpoint.every_minutes": 0.002}), tmp_path / "continued"
    with start("train", keys | {"run_dir": run, "steps": 10**6}) as trainer:
        wait_until(lambda: trainer.poll() is not None or summary(run)["steps"] > 100)
        trainer.send_signal(signal.SIGINT)
    assert trainer.returncode == 128 + signal.SIGINT
    keys["steps"] = summary(run)["steps"] + 100
    for folder in (run, tmp_path / "straight"):
        assert start("train", keys | {"run_dir": folder}).wait() == 0
    assert_same_run(run, tmp_path / "straight")
    assert start("evaluate", {"run": run, "episodes": 1, "max_steps": 20}).wait() == 0


@pytest.mark.parametrize("system", ["darwin", "win32"])
def test_other_systems_get_the_plain_executor_and_its_layers(monkeypatch, tmp_path, system):
    train(tmp_path, tiny("Breakout", steps=32))
    monkeypatch.setattr("dqn.runtime.device.sys", type("sys", (), {"platform": system}))
    fitted = machine.fit_to_machine(plan_experiment({"env": "Pong", "device": "cpu", "threads": 8}))
    assert (fitted.executor, fitted.actor_lanes, fitted.kernel_threads) == ("plain", 0, 4)
    policy = api.load_policy(tmp_path)
    assert policy._runner is policy.network


def test_mps_is_refused_where_there_is_none_and_otherwise_runs_plainly(monkeypatch):
    experiment = plan_experiment({"env": "Pong", "device": "mps"})
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with pytest.raises(UserError, match="device=mps needs a Mac"):
        machine.fit_to_machine(experiment)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    fitted = machine.fit_to_machine(experiment)
    assert (fitted.device.type, fitted.replay_device.type) == ("mps", "cpu")
    assert (fitted.executor, fitted.precision) == ("plain", "float32")


def test_a_file_that_a_reader_holds_is_replaced_once_it_lets_go(monkeypatch, tmp_path):
    refusals, replace = [PermissionError(13, "in use")] * 2, Path.replace

    def as_on_windows(self, target):
        if refusals:
            raise refusals.pop()
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    files.write_atomically(tmp_path / "weights", b"new")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("weights", b"new")]


def test_outside_a_clone_the_advice_names_the_packages_of_an_extra(monkeypatch, tmp_path):
    monkeypatch.setattr(errors, "SOURCE_TREE", tmp_path)
    with pytest.raises(UserError, match=r"pip install 'onnx>=[\d.]+' 'onnxscript>=[\d.]+'$"):
        require_extra("export", "a_module_that_is_not_there")
