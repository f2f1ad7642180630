import signal

import psutil
import pytest

from dqn.cli import launch
from dqn.cli.jobs import Shares
from dqn.training.experiment import plan_experiment
from tests.support.runs import own, snapshot, summary, wait_until

TABLES = ("-m", "agent=tabular", "env=farm", "seed=0,1")


@pytest.mark.parametrize(
    "launcher", ["launcher=serial", "launcher=local", "hydra/launcher=submitit_local"]
)
def test_a_repeated_sweep_skips_finished_jobs_and_continues_the_rest(tmp_path, command, launcher):
    command("train", "agent=tabular", "env=farm", "steps=2000").succeeds()
    command("train", "agent=tabular", "env=farm", "steps=1000", "seed=1").succeeds()
    first, second = (tmp_path / f"runs/farm/tabular/seed{seed}" for seed in (0, 1))
    before = snapshot(first)
    assert "1 to run" in command("train", *TABLES, "steps=2000", launcher).succeeds().out
    assert snapshot(first) == before
    assert summary(second)["steps"] == 2000
    assert "continuing from step 1,000" in next(tmp_path.glob("runs/.sweeps/*/0.log")).read_text()


def test_failed_jobs_are_listed_and_take_no_other_down(tmp_path, command):
    envs = f"env={own('Crashes')},Pongg,farm"
    child = command("train", "-m", envs, "steps=100", "launcher=local", "run_dir=out")
    child.refuses("did not finish (2)", "SIGABRT", "Did you mean Pong?")
    assert summary(tmp_path / "out/farm/fast/seed0")["status"] == "finished"


def test_a_signal_to_the_sweep_saves_every_job_and_starts_no_more(tmp_path, command):
    child = command(
        "train", *TABLES, "seed=0,1,2", "steps=1e12", "launcher=local", "hydra.launcher.n_jobs=2"
    )
    runs = [tmp_path / f"runs/farm/tabular/seed{seed}" for seed in range(3)]
    started = min(2, launch.usable_cores())
    wait_until(lambda: sum(summary(run)["steps"] == 0 for run in runs) == started)
    trainers = [
        p for p in psutil.Process(child.process.pid).children(True) if "dqn.train" in p.cmdline()
    ]
    child.signal(signal.SIGTERM)
    assert child.wait(20).status == 128 + signal.SIGTERM
    assert sum(summary(run)["steps"] > 0 for run in runs) == len(trainers) == started
    assert not any(trainer.is_running() for trainer in trainers)


def test_jobs_that_would_share_a_folder_are_refused(command):
    command("train", "-m", "env=farm", "steps=10,20").refuses("would share")


def test_a_game_set_is_a_job_for_each_game(command):
    command("train", "-m", "env=atari7", "agent=tabular").refuses(
        "did not finish (7)", "env=Seaquest"
    )


@pytest.mark.parametrize(
    ("cores", "gigabytes", "gpus", "expected"),
    [
        (2, 64, 0, (2, 1)),
        (16, 7, 0, (2, 8)),
        (16, 640, 2, (4, 4)),
        (8, 640, 4, (4, 2)),
        (4, 1, 0, (1, 4)),
    ],
)
def test_the_machine_is_shared_without_oversubscribing(
    monkeypatch, cores, gigabytes, gpus, expected
):
    monkeypatch.setattr(launch, "usable_cores", lambda: cores)
    monkeypatch.setattr(launch, "usable_memory", lambda: gigabytes * 10**9)
    monkeypatch.setattr("dqn.runtime.device.count_gpus", lambda: gpus)
    three_gigabytes = plan_experiment({"env": "Pong", "agent": "adam"})
    assert launch.share_machine([three_gigabytes] * 30, limit=30)[:2] == expected


def test_jobs_take_the_gpus_in_turn():
    assert Shares(4, 3, 2).arguments(3) == ["threads=3", "device=cuda:1", "gpu_share=0.5"]
