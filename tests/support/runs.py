"""Short runs, in this process and in real child processes."""

import json
import multiprocessing
import os
import runpy
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from dqn import api
from dqn.settings.effect import idle_keys
from dqn.settings.env import is_env_key
from dqn.settings.layers import choices, spell_out
from dqn.training.build import build_agent
from dqn.training.experiment import plan_experiment
from dqn.training.machine import fit_to_machine
from dqn.training.request import read_request, task_for

ROOT = Path(__file__).parents[2]
TABULAR = ["model_based", "tabular"]
DEEP = [name for name in choices("agent") if name not in TABULAR]

QUICK = {"eval.every_steps": 0, "log.quiet": True, "device": "cpu"}
TINY = QUICK | {
    "agent.envs": 2,
    "agent.warmup_steps": 64,
    "agent.collect_steps": 32,
    "agent.steps_per_update": 8,
    "agent.replay_capacity": 300,
    "agent.batch_size": 16,
    "agent.network.channels": [4, 4, 4],
    "agent.network.hidden": [16],
    "log.every_steps": 100,
}


def own(name):
    return f"{ROOT}/tests/support/envs.py:{name}"


def brought(name):
    return f"{ROOT}/tests/support/brought.py:{name}"


def tiny(env, agent="fast", **more):
    """Overrides for a run of seconds that still does everything that its recipe does."""
    shaping = {key: value for key, value in more.items() if is_env_key(key)}
    usual = plan_experiment({"env": env, "agent": agent} | shaping).settings.agent
    overrides = {"env": env, "agent": agent} | (QUICK if agent == "online" else TINY)
    if usual.target_every_steps and not usual.target_rate:
        overrides["agent.target_every_steps"] = 48
    if usual.fits_per_round:
        overrides["agent.fits_per_round"] = min(usual.fits_per_round, 2)
    return in_effect(overrides, more) | more


def in_effect(overrides, more=None):
    """Without the keys that would be refused for changing nothing."""
    typed = spell_out(overrides | (more or {}))
    request = read_request(task_for(str(typed.pop("env")), typed), typed)
    idle = idle_keys(request.settings, request.task.kind)
    return {key: value for key, value in overrides.items() if not {key, f"{key}.kind"} & set(idle)}


def train(run_dir, overrides):
    return api.train(overrides=QUICK | overrides, run_dir=run_dir)


@contextmanager
def built(overrides):
    experiment = plan_experiment(QUICK | overrides)
    with build_agent(experiment, fit_to_machine(experiment)) as agent:
        agent.begin()
        yield agent


def advance(agent, steps):
    episodes = []
    while agent.steps < steps or not agent.between_rounds:
        episodes += agent.advance(lambda: None)
    return episodes


def lines(run_dir, kind=None):
    """The log, without what depends on the clock."""
    found = map(json.loads, (Path(run_dir) / "metrics.jsonl").read_text().splitlines())
    timeless = [{k: v for k, v in line.items() if "second" not in k} for line in found]
    return [line for line in timeless if kind in (None, line["kind"])]


def summary(run_dir):
    path = Path(run_dir) / "summary.json"
    return json.loads(path.read_text()) if path.exists() else {"steps": -1}


def same_weights(first, second):
    ours, theirs = (load_file(Path(run) / "weights.safetensors") for run in (first, second))
    return ours.keys() == theirs.keys() and all(np.array_equal(ours[k], theirs[k]) for k in ours)


def assert_same_run(first, second):
    assert lines(first) == lines(second)
    assert same_weights(first, second)


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def words(overrides):
    return [
        f"{k}={v if isinstance(v, str | Path) else json.dumps(v)}" for k, v in overrides.items()
    ]


def unseen():
    """For `prepare`: a window that needs no display."""
    os.environ["SDL_VIDEODRIVER"] = "dummy"


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)


# Children fork from a server that has imported PyTorch, which saves each of them seconds.
_children = multiprocessing.get_context("forkserver")
_children.set_forkserver_preload(["dqn.api", "dqn.training.build", "dqn.cli.command", "pytest"])


class Command:
    """`python -m dqn.NAME ...` in a child process. `prepare` is called there first."""

    def __init__(self, name, arguments, scratch, prepare=None):
        stem = f"{scratch}/{time.monotonic_ns()}"
        self._out, self._err = Path(f"{stem}.out"), Path(f"{stem}.err")
        self.process = _children.Process(target=_run, args=(name, arguments, stem, prepare))
        self.process.start()

    def signal(self, number):
        os.kill(self.process.pid, number)

    def wait(self, seconds=120):
        self.process.join(seconds)
        if self.process.is_alive():
            self.process.kill()
            raise AssertionError(f"still running after {seconds} s")
        self.status = self.process.exitcode
        self.out, self.err = self._out.read_text(), self._err.read_text()
        return self

    def succeeds(self):
        assert self.wait().status == 0, self.err
        return self

    def refuses(self, *causes):
        assert self.wait().status == 1
        assert "Traceback" not in self.err, self.err
        assert all(cause in self.err for cause in causes), self.err
        return self


def _run(name, arguments, stem, prepare):
    for descriptor, suffix in ((1, "out"), (2, "err")):
        os.dup2(os.open(f"{stem}.{suffix}", os.O_WRONLY | os.O_CREAT), descriptor)
    os.chdir(Path(stem).parent)
    sys.argv = [name, *arguments]
    if prepare:
        prepare()
    try:
        runpy.run_module(f"dqn.{name}", run_name="__main__")
    finally:
        threading._shutdown()  # as an interpreter does before it waits for its children
