import base64
import importlib.util
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import dqn.report
from benchmarks.report import main as benchmark
from dqn.errors import UserError


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_an_atari_report(make_run, report):
    # By the Atari-57 table Pong runs from -20.7 to 14.6, so these are 0, 50, 100 and 100 percent.
    for seed, score in enumerate([-20.7, -3.05, 14.6, 14.6]):
        make_run(f"fast{seed}", score, seed=seed)
    make_run("adam", -3.05, agent="adam")
    make_run("begun", seed=9, steps=100, finished=False)
    make_run("unrated", 5.0, env="Pooyan")
    written = report(panels=True)

    adam, fast = written.rows("atari-aggregates.csv")
    assert (float(fast["IQM"]), float(fast["Mean"])) == pytest.approx((75, 62.5))
    assert float(fast["IQM low"]) < 75 < float(fast["IQM high"])
    assert (float(adam["IQM"]), adam["IQM low"]) == (pytest.approx(50), "")
    [pair] = written.rows("atari-improvement.csv")
    assert (pair["Method"], pair["Beats"], pair["Probability"]) == ("fast", "adam", "0.625")
    [begun] = written.rows("atari-unfinished.csv")
    assert (begun["Seed"], begun["Status"]) == ("9", "unfinished; no score at step 1,000")
    assert "not normalized: Pooyan" in written.page
    assert "Castro et al." in written.page
    assert "At 200M: DQN 19.5" in texts(written.text("atari-training-by-frames.svg"))

    sources = re.findall(r'src="(.*?)"', written.page)
    images = {base64.b64decode(src.removeprefix("data:image/svg+xml;base64,")) for src in sources}
    panels = {*written.folder.glob("*-by-*-*.svg"), *written.folder.glob("*-aggregates-*.svg")}
    assert images == {path.read_bytes() for path in {*written.folder.glob("*.svg")} - panels}
    links = set(re.findall(r'href="(.*?)"', written.page))
    assert links == {path.name for path in written.folder.glob("atari-*")}


def test_the_2015_table_is_used_beside_the_paper_and_nowhere_else(make_run, report):
    make_run("a", protocol="nature", evaluation=lambda _: {"score": 9.3})
    written = report(score="eval")
    paper, usual = (
        texts(written.text(f"atari-{n}.svg")) for n in ("beside-2015", "human-normalized")
    )
    assert paper.count("100%") == 2  # a tick and our bar
    assert "132%" in paper
    assert "85%" in usual
    assert "85%" not in paper
    assert "Dopamine" not in written.page


def test_a_finite_mdp_is_scored_by_its_policy_which_may_have_no_value(make_run, report):
    for seed, values in enumerate([{500: None, 1000: -3.0}, {500: -5.0, 1000: None}]):

        def evaluation(step, values=values):
            return {"q_error": 500 / step, "policy_value": values[step]}

        make_run(f"{seed}", 7.0, env="grid4x4", kind="finite", seed=seed, evaluation=evaluation)
    written = report(figures="png")
    assert [row["Score"] for row in written.rows("grid4x4-runs.csv")] == ["-3.0", ""]
    points = [row for row in written.rows("grid4x4-curves.csv") if row["Measure"] == "q_error"]
    assert [(row["At"], row["Mean"]) for row in points] == [("500.0", "1.0"), ("1000.0", "0.5")]
    assert (written.folder / "grid4x4-curves.png").read_bytes().startswith(b"\x89PNG")


def test_names_stay_text(make_run, report):
    name = r"=_$\x$<b>&猫"
    make_run("a", env="../<i>$\\y$", kind="vector", changes={"agent.name": name})
    written = report()
    assert "<b>" not in written.page
    assert "<i>" not in written.page
    assert "&lt;b&gt;&amp;猫" in written.page
    assert name in texts(written.text("i-y-curves.svg"))
    assert written.rows("i-y-runs.csv")[0]["Method"] == f"'{name}"


def test_a_run_that_has_logged_nothing_is_listed(make_run, report):
    make_run("a", steps=0, finished=False)
    written = report()
    assert "there are no scores" in written.page
    assert written.rows("atari-unfinished.csv")[0]["Status"] == "unfinished; no score"
    with pytest.raises(UserError, match="steps=5 is beyond"):
        report(steps=5)


def test_the_command_imports_neither_torch_nor_what_a_run_names(make_run, tmp_path):
    (tmp_path / "mine.py").write_text("open('imported', 'w')")
    make_run("a", env="mine:Env", kind="vector", changes={"agent.network.kind": "mine.py:Net"})
    command = [sys.executable, "-X", "importtime", "-m", "dqn.report", "runs=runs"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout == "Wrote report/index.html\n"
    modules = {line.split()[-1] for line in done.stderr.splitlines()}
    assert modules & {"matplotlib", "torch"} == {"matplotlib"}
    assert not (tmp_path / "imported").exists()


def test_a_missing_extra_gives_the_install_line(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(UserError, match=r"pip install --editable '.*\[analysis\]'"):
        dqn.report.report(dqn.report.ReportSettings(runs="runs"))


def test_the_benchmark_runs(capsys):
    benchmark(["--games", "1", "--seeds", "2", "--steps", "5000"])
    assert "2 synthetic runs of 5,000 steps" in capsys.readouterr().out
