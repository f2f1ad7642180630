"""The Dockerfile's own steps, replayed without root. scripts/docker_check builds the image."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

from tests.support.runs import ROOT, summary, wait_until

STEPS = [
    line.split(maxsplit=1)
    for line in (ROOT / "Dockerfile").read_text().replace("\\\n", "").splitlines()
    if line and not line.startswith("#")
]


def last(instruction):
    return [rest for word, rest in STEPS if word == instruction][-1]


def test_it_runs_as_a_user_who_owns_the_volume():
    assert last("USER") not in ("root", "0")
    assert last("VOLUME") == f"{last('WORKDIR')}/runs"
    assert f"-o {last('USER')} {last('WORKDIR')} {last('VOLUME')}" in last("RUN")


def test_one_argument_takes_the_pinned_pytorch_from_another_index(tmp_path):
    pinned = re.search("^torch==(.*)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)[1]
    (tmp_path / "torch").mkdir()
    for version in (f"{pinned}+cu1", "99+cu1"):
        name, about = f"torch-{version}-py3-none-any.whl", f"torch-{version}.dist-info"
        with zipfile.ZipFile(tmp_path / "torch" / name, "w") as wheel:
            wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0")
            facts = f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\nRequires-Dist: absent"
            wheel.writestr(f"{about}/METADATA", facts)
        with (tmp_path / "torch/index.html").open("a") as page:
            page.write(f'<a href="{name}">{name}</a>')
    environment = {
        "PATH": str(Path(sys.executable).parent),
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_DRY_RUN": "1",
        "PIP_IGNORE_INSTALLED": "1",
        last("ARG").rstrip("="): tmp_path.as_uri(),
    }
    line = next(rest for word, rest in STEPS if word == "RUN").replace(" /src", " .")
    said = subprocess.check_output(line, shell=True, env=environment, cwd=ROOT, text=True)
    assert f"Would install torch-{pinned}+cu1" in said


def test_its_copy_and_install_steps_give_a_trainer_that_hears_signals(tmp_path):
    venv.create(tmp_path / "python", with_pip=True)
    environment = os.environ | {"PATH": f"{tmp_path}/python/bin:{os.environ['PATH']}"}
    environment |= {
        "PYTHONPATH": "",
        "TORCH_INDEX": "",
        "PIP_NO_COMPILE": "0",
    }  # pip reads that "0" as: do not compile
    sent = {line[1:] for line in (ROOT / ".dockerignore").read_text().split() if line[0] == "!"}
    for word, rest in STEPS:
        line = rest.replace(" /src", f" {tmp_path}/src")
        arguments = shlex.split(line)
        if word == "COPY":
            (tmp_path / "src").mkdir(exist_ok=True)
            for source in arguments[:-1]:
                assert source in sent
                (shutil.copytree if (ROOT / source).is_dir() else shutil.copy)(
                    ROOT / source, arguments[-1]
                )
        elif word == "RUN" and "pip" in arguments:
            subprocess.run(line, shell=True, env=environment, cwd=tmp_path, check=True)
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
