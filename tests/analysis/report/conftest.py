import csv
import json

import pytest

from dqn.analysis.report.build import write_report
from dqn.report import ReportSettings
from dqn.runs.folder import RunFolder
from dqn.settings.layers import protocol_layer, recipe_layers, settle


@pytest.fixture
def make_run(tmp_path):
    """Writes a run with a game every 10 steps and an evaluation every 500."""

    def make(
        name,
        score=0.0,
        *,
        env="Pong",
        kind="pixels",
        agent="fast",
        protocol="sticky",
        seed=0,
        steps=1000,
        finished=True,
        changes=None,
        evaluation=None,
    ):
        folder = RunFolder(tmp_path / "runs" / name)
        folder.path.mkdir(parents=True)
        flat = recipe_layers(agent, kind) | (protocol_layer(protocol) if kind == "pixels" else {})
        folder.write_settings(settle(flat | {"env": env, "seed": seed} | (changes or {})))
        folder.write_summary({"status": "finished" if finished else "interrupted", "steps": steps})
        lines = []
        for step in range(10, steps + 1, 10):
            when = {"step": step, "seconds": step / 100}
            value = score(step) if callable(score) else score
            lines.append({"kind": "episode", **when, "score": value, "length": 10})
            if evaluation and step % 500 == 0:
                lines.append({"kind": "eval", **when, **evaluation(step)})
        text = "".join(f"{json.dumps(line)}\n" for line in lines)
        (folder.path / "metrics.jsonl").write_text(text)
        return folder.path

    return make


class Written:
    def __init__(self, page):
        self.folder, self.page = page.parent, page.read_text()

    def text(self, name):
        return (self.folder / name).read_text()

    def rows(self, name):
        return list(csv.DictReader(self.text(name).splitlines()))


@pytest.fixture
def report(tmp_path):
    def write(**keys):
        keys = {"runs": str(tmp_path / "runs"), "out": str(tmp_path / "report")} | keys
        keys.setdefault("panels", False)  # which would be most of a test's time
        return Written(write_report(**ReportSettings(**keys).model_dump()))

    return write
