"""No Docker engine is needed: the Dockerfile's own steps are replayed in a clean environment."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import venv

from tests.support.runs import ROOT, summary, wait_until

STEPS = [
    line.split(maxsplit=1)
    for line in (ROOT / "Dockerfile").read_text().splitlines()
    if line and not line.startswith("#")
]


def last(instruction):
    return [rest for word, rest in STEPS if word == instruction][-1]


def test_it_runs_as_a_user_who_owns_the_volume():
    assert last("USER") not in ("root", "0")
    assert last("VOLUME") == f"{last('WORKDIR')}/runs"
    assert f"-o {last('USER')} {last('WORKDIR')} {last('VOLUME')}" in last("RUN")


def test_its_copy_and_install_steps_give_a_trainer_that_hears_signals(tmp_path):
    venv.create(tmp_path / "python", with_pip=True)
    environment = os.environ | {"PATH": f"{tmp_path}/python/bin:{os.environ['PATH']}"}
    environment |= {
        "PYTHONPATH": "",
        "PIP_NO_COMPILE": "0",
    }  # pip reads that "0" as: do not compile
    sent = {line[1:] for line in (ROOT / ".dockerignore").read_text().split() if line[0] == "!"}
    for word, rest in STEPS:
        arguments = shlex.split(rest.replace(" /src", f" {tmp_path}/src"))
        if word == "COPY":
            (tmp_path / "src").mkdir(exist_ok=True)
            for source in arguments[:-1]:
                assert source in sent
                (shutil.copytree if (ROOT / source).is_dir() else shutil.copy)(
                    ROOT / source, arguments[-1]
                )
        elif word == "RUN" and "pip" in arguments:
            subprocess.run(
                arguments, env=environment, cwd=tmp_path, check=True, capture_output=True
            )
    shutil.rmtree(tmp_path / "src")

    line = [*json.loads(last("ENTRYPOINT")), "env=Pong"]
    run = tmp_path / "runs/Pong/fast/seed0"
    with subprocess.Popen(line, cwd=tmp_path, env=environment) as trainer:
        wait_until(lambda: trainer.poll() is not None or lines_logged(run))
        trainer.terminate()
    assert trainer.returncode == 128 + signal.SIGTERM
    assert summary(run)["steps"] > 0
    shutil.rmtree(tmp_path / "python")  # gigabytes, where PyTorch comes with CUDA


def lines_logged(run):
    return (run / "metrics.jsonl").exists() and (run / "metrics.jsonl").stat().st_size > 0
