import re

import pytest
from scipy import stats

from dqn.analysis.report.latex import escape, to_latex
from dqn.analysis.report.plot_curves import plot_curves
from dqn.analysis.report.runs import find_runs
from dqn.analysis.report.show_curves import all_panels
from dqn.analysis.report.statistics import Estimate
from dqn.analysis.report.style import PALETTE, colours_for
from dqn.analysis.report.suites import sort_into_suites
from dqn.analysis.report.tables import Table
from dqn.errors import UserError

CARTPOLE = {"env": "CartPole-v1", "kind": "vector"}


def line_colours(svg):
    return set(re.findall(r"stroke: (#\w+); stroke-width: 1\.8", svg))


def test_a_table_in_latex():
    rows = [["[a]_1", -1234.5678, Estimate(2.5, -1.0, 3.0)], ["b", None, Estimate(2.0)]]
    assert to_latex(Table("", "", "Two\nlines", ["Method", "% of human", "IQM"], rows)) == (
        rb"""% Two?lines
\begin{tabular}{lrr}
\hline
Method & \% of human & IQM \\
\hline
{[}a]\_1 & $-$1,235 & 2.5 ($-$1 to 3) \\
b & \textendash{} & 2 \\
\hline
\end{tabular}
"""
    )


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("$a^2$ & #1", r"\$a\textasciicircum{}2\$ \& \#1"),
        ("a---b", "a-{}-{}-b"),
        ("<~>", r"\textless{}\textasciitilde{}\textgreater{}"),
        ("\u03b3=0.9 \u03c9 é", r"$\gamma$=0.9 $\omega$ é"),
    ],
)
def test_names_stay_text_in_latex(text, latex):
    assert escape(text) == latex


def test_new_names_are_everywhere_and_change_no_colour(make_run, report):
    make_run("a", 1.0, agent="adam", **CARTPOLE)
    make_run("b", 2.0, changes={"agent.gamma": 0.9}, **CARTPOLE)
    make_run("c", 3.0, changes={"agent.gamma": 0.99}, **CARTPOLE)
    written = report(names="adam:DQN_1; fast gamma=0.9:Ours: n=3", colours="Ours: n=3:#123456")
    means = {row["Method"]: row["Mean"] for row in written.rows("cartpole-v1-scores.csv")}
    assert means == {"DQN_1": "1.0", "Ours: n=3": "2.0", "fast gamma=0.99": "3.0"}
    assert r"CartPole-v1 & DQN\_1 & 1,000 & 1 & 1 &" in written.text("cartpole-v1-scores.tex")
    curves = written.text("cartpole-v1-curves.svg")
    assert ">Ours: n=3<" in curves
    assert line_colours(curves) > {PALETTE["adam"], "#123456"}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"names": "fsat:Ours"}, "The labels are: adam; fast"),
        ({"names": "fast:"}, "a colon and a value"),
        ({"names": "fast:adam"}, "two methods on Atari would be called adam"),
        ({"colours": "fast:bleu"}, "bleu is no colour"),
    ],
)
def test_a_wrong_legend_is_refused(make_run, report, tmp_path, keys, cause):
    make_run("a", agent="adam")
    make_run("b")
    with pytest.raises(UserError, match=cause):
        report(**keys)
    assert not (tmp_path / "report").exists()


def test_a_method_has_one_colour_in_all_chapters(make_run, report):
    make_run("a", changes={"agent.name": "another"}, **CARTPOLE)
    make_run("b", changes={"agent.name": "mine"}, **CARTPOLE)
    make_run("c", changes={"agent.name": "mine"}, env="Acrobot-v1", kind="vector")
    written = report(names="mine:Mine")
    [alone] = line_colours(written.text("acrobot-v1-curves.svg"))
    key = re.search(
        r"stroke: (#\w+)[^>]*>\s*</g>\s*<g[^>]*>\s*<text[^>]*>Mine<",
        written.text("cartpole-v1-curves.svg"),
    )
    assert key[1] == alone


@pytest.mark.parametrize("others", [0, 3, 30])
def test_a_recipe_keeps_its_colour_in_any_company(others):
    colours = colours_for([*map(str, range(others)), "refit"])
    assert colours["refit"] == "#e2640f"
    assert len(set(colours.values())) == others + 1


@pytest.mark.parametrize("band", ["range", "ci", "none"])
def test_the_band_is_what_was_asked_for(make_run, tmp_path, band):
    scores = [1.0, 2.0, 6.0]
    for seed, score in enumerate(scores):
        make_run(f"{seed}", score, seed=seed, **CARTPOLE)
    [suite] = sort_into_suites(find_runs(str(tmp_path)))
    [axes] = plot_curves(all_panels(suite, [], band)[:1], PALETTE).axes
    heights = [y for area in axes.collections for _, y in area.get_paths()[0].vertices]
    interval = stats.t.interval(0.95, 2, 3, stats.sem(scores))
    ends = {"range": (1, 6), "ci": interval, "none": (None, None)}[band]
    assert (min(heights, default=None), max(heights, default=None)) == pytest.approx(ends)


def test_each_panel_is_a_file_and_the_csv_has_the_interval(make_run, report):
    make_run("a", 1.0)
    make_run("b", 3.0, seed=1, steps=500)
    make_run("c", env="Breakout")
    written = report(panels=True, band="ci", published="none")
    alone = written.text("atari-training-by-time-pong.svg")
    assert (">Pong<" in alone, ">Breakout<" in alone, ">fast<" in alone) == (True, False, True)
    assert ">Mean<" not in written.text("atari-aggregates-iqm.svg")
    assert "95% confidence interval" in written.page
    first, *_, last = (row for row in written.rows("atari-curves.csv") if row["Env"] == "Pong")
    assert float(first["Mean high"]) == pytest.approx(2 + 12.7062)  # t at one degree of freedom
    assert (last["Seeds"], last["Mean high"]) == ("1", "")


def test_beside_an_offline_run_scores_are_of_evaluations(make_run, report):
    make_run("a", 1.0, evaluation=lambda _: {"score": 5.0}, **CARTPOLE)
    offline = {"agent.offline": "steps.npz"}
    make_run("b", 1.0, evaluation=lambda _: {"score": 7.0}, changes=offline, **CARTPOLE)
    assert [row["Mean"] for row in report().rows("cartpole-v1-scores.csv")] == ["5.0", "7.0"]
