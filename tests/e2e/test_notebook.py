import sys
import threading
from functools import partial
from types import ModuleType

import gymnasium
import pandas as pd
import pytest

from dqn import api, usercode
from dqn.errors import UserError
from dqn.training.factories import name_factory
from tests.support.runs import assert_same_run, lines, summary, tiny, train

CELL = """
import gymnasium
LIMIT = {limit}
class Paid(gymnasium.RewardWrapper):
    def __init__(self, env):
        super().__init__(env)
    def reward(self, reward):
        return {pay} if "a" in {{"a", "b"}} else 0
def make():
    return Paid(gymnasium.make("CartPole-v1", max_episode_steps=LIMIT))
"""


def cartpole(limit):
    return lambda: gymnasium.make("CartPole-v1", max_episode_steps=limit)


def test_a_factory_trains_continues_and_is_scored(tmp_path):
    keys = tiny("CartPole-v1", steps=256)
    whole = train(tmp_path / "whole", keys | {"env": cartpole(5)})
    train(tmp_path / "halves", keys | {"env": cartpole(5), "steps": 128})
    train(tmp_path / "halves", keys | {"env": cartpole(5)})
    assert_same_run(whole.path, tmp_path / "halves")
    assert api.evaluate(api.load_policy(whole.path, trust=True), episodes=2)["scores"] == [5, 5]
    with pytest.raises(UserError, match="holds a run with env="):
        train(whole.path, keys | {"env": cartpole(6)})

    delattr(usercode.factories, usercode.short_name(whole.summary["env"]))  # as in a new process
    with pytest.raises(UserError, match=r"Pass it to api\.train again"):
        api.load_policy(whole.path, trust=True)


def test_a_factory_is_known_by_all_that_it_holds(monkeypatch):
    def from_notebook(**values):
        monkeypatch.setitem(sys.modules, "__main__", notebook := ModuleType("__main__"))
        exec(CELL.format(**values), vars(notebook))
        return name_factory(notebook.make)

    def names():
        return [
            from_notebook(limit=5, pay=1),
            from_notebook(limit=6, pay=1),
            from_notebook(limit=5, pay=2),
            name_factory(lambda: gymnasium.make("CartPole-v1")),
            name_factory(lambda: gymnasium.make("Acrobot-v1")),
            *(name_factory(partial(gymnasium.make, "CartPole-v1", x=x)) for x in (1, 2)),
        ]

    assert names() == names()
    assert len(set(names())) == 7


def test_a_factory_from_a_loop_keeps_its_own_value():
    names = [name_factory(lambda: limit) for limit in (5, 6)]  # noqa: B023
    assert [usercode.load(name)() for name in names] == [5, 6]


def test_what_cannot_be_a_factory_is_refused(tmp_path):
    lock = threading.Lock()
    with pytest.raises(UserError, match=r"cannot record .*lock"):
        train(tmp_path, {"env": lambda: lock})
    with pytest.raises(UserError, match="Pass a function that makes one"):
        train(tmp_path, {"env": gymnasium.make("CartPole-v1")})


def test_metrics_go_into_pandas_and_the_curve_shows_inline(tmp_path):
    run = train(
        tmp_path, {"env": "farm", "agent": "tabular", "steps": 1024, "eval.every_steps": 512}
    )
    games = pd.DataFrame(run.metrics("episode"))
    assert games.step.tolist() == list(range(100, run.summary["steps"] + 1, 100))
    assert games.score.tolist() == [line["score"] for line in lines(tmp_path, "episode")]
    assert set(pd.DataFrame(run.metrics()).kind) == {"episode", "train", "eval"}
    figure = run.plot()
    [line] = figure.axes[-1].lines
    assert list(line.get_ydata()) == [each["q_error"] for each in run.metrics("eval")]
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_a_notebook_gets_a_bar(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ipykernel", ModuleType("ipykernel"))
    train(tmp_path, {"env": "farm", "agent": "tabular", "steps": 512, "log.quiet": False})
    assert "\r100%|" in capsys.readouterr().out


@pytest.mark.parametrize("every_steps", [0, 256])
def test_tabular_training_ends_with_its_table_and_its_distance(tmp_path, capsys, every_steps):
    keys = {"env": "farm", "agent": "tabular", "steps": 512, "eval.every_steps": every_steps}
    train(tmp_path, keys | {"log.quiet": False})
    said = [line.split() for line in capsys.readouterr().out.splitlines()]
    learnt = [q for row in summary(tmp_path)["Q"].values() for q in row.values()]
    shown = [float(q) for line in said if line[:1] in (["rich"], ["poor"]) for q in line[2:4]]
    assert shown == pytest.approx(learnt, abs=1e-4)
    exact = [529.0698, 470.9302, 439.0698, 470.9302]
    [distance] = (float(line[-1]) for line in said if line[:2] == ["Largest", "distance"])
    assert distance == pytest.approx(
        max(abs(a - b) for a, b in zip(learnt, exact, strict=True)), rel=1e-3
    )
