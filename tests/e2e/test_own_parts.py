"""A researcher's own target rule, loss term, bonus, exploration rule and callback."""

import numpy as np
import pytest
import torch

from dqn import api
from dqn.errors import UserError
from dqn.runs import checkpoint
from dqn.runs.part_state import PartState
from tests.support import parts
from tests.support.runs import (
    ROOT,
    advance,
    assert_same_run,
    built,
    lines,
    own,
    same_weights,
    snapshot,
    summary,
    tiny,
    train,
)


def part(name):
    return f"{ROOT}/tests/support/parts.py:{name}"


ALL = {
    "agent.target": part("Optimist"),
    "agent.terms": [part("Decoder")],
    "agent.bonus": part("Counts"),
    "agent.exploration": part("Repeats"),
    "callbacks": [part("StopAfter")],
}


@pytest.mark.parametrize(
    ("env", "agent"), [(own("Colour"), "fast"), ("CartPole-v1", "refit")], ids=["fast", "refit"]
)
def test_all_five_resume_exactly_with_no_code_of_their_own(tmp_path, env, agent):
    overrides = tiny(env, agent, **ALL)
    train(tmp_path / "straight", overrides | {"steps": 480})
    train(tmp_path / "continued", overrides | {"steps": 160})
    with pytest.raises(UserError, match="trust=true"):
        train(tmp_path / "continued", {"steps": 320})
    train(tmp_path / "continued", {"steps": 320, "trust": True})
    train(tmp_path / "continued", overrides | {"steps": 480})
    assert_same_run(tmp_path / "straight", tmp_path / "continued")


@pytest.mark.parametrize("key", [key for key in ALL if key != "callbacks"])
def test_each_changes_what_is_learnt_and_is_not_needed_to_play(tmp_path, key):
    for name, more in {"usual": {}, "own": {key: ALL[key]}}.items():
        train(tmp_path / name, tiny("farm", steps=200, **more))
    assert not same_weights(tmp_path / "usual", tmp_path / "own")
    assert api.evaluate(api.load_policy(tmp_path / "own"), episodes=1)["scores"]


@pytest.mark.parametrize(
    ("env", "reward"), [(own("Constant"), 1), ("grid4x4", -1)], ids=["gym", "mdp"]
)
def test_a_bonus_is_learnt_and_not_scored(env, reward):
    with built(tiny(env, **{"agent.bonus": part("seven")})) as agent:
        episodes = advance(agent, 256)
    stored = agent.ring.returns(np.arange(256), 1, 0.9).rewards * agent.ring.reward_unit
    assert set(stored.tolist()) == {reward + 7}
    assert {episode.score / episode.length for episode in episodes} == {reward}


def test_a_term_is_reinitialized_with_each_fit(monkeypatch):
    with built(tiny("CartPole-v1", "refit", **{"agent.terms": part("Decoder")})) as agent:
        [term] = agent.learner.parts
        first = term.layer.weight.clone()
        advance(agent, 64)
        assert not torch.equal(term.layer.weight, first)
        term.layer.weight.detach().fill_(9)
        advance(agent, 96)
    assert term.layer.weight.abs().max() < 1


def test_settings_are_swept_into_folders_of_their_own(tmp_path, command):
    keys = tiny("farm", steps=128, **{"agent.exploration": part("always")})
    del keys["agent.network.hidden"]
    command("train", "-m", keys, "agent.args.always.action=0,1").succeeds()
    runs = sorted(tmp_path.glob("runs/farm/*/seed0"))
    policies = [api.load_policy(run).experiment.settings.agent.args for run in runs]
    assert sorted(args["always"]["action"] for args in policies) == [0, 1]
    assert not same_weights(*runs)


def test_an_object_from_python_runs_as_its_name_does_and_is_known_by_its_settings(tmp_path):
    overrides, bonus = tiny("CartPole-v1", steps=200), parts.Counts(scale=3)
    named = {"agent.bonus": "tests.support.parts:Counts", "agent.args.Counts.scale": 3}
    train(tmp_path / "named", overrides | named)
    for steps in (100, 200):
        train(tmp_path / "object", overrides | {"agent.bonus": bonus, "steps": steps})
    assert_same_run(tmp_path / "named", tmp_path / "object")
    with pytest.raises(UserError, match=r"agent\.args\.Counts\.scale=3, not 4"):
        train(tmp_path / "object", overrides | {"agent.bonus": parts.Counts(scale=4)})
    with pytest.raises(UserError, match=r"agent\.args\.Counts\.scale=3"):
        train(tmp_path / "object", overrides | {"agent.bonus": parts.Counts})


def test_a_callback_reads_every_info(tmp_path):
    infos = []
    reading = {"callbacks": [lambda report: infos.extend(report.infos)]}
    train(tmp_path / "atari", tiny("Breakout", steps=640) | reading)
    lives = [info["lives"] for info in infos[::2]]
    assert (len(infos), lives[0], set(lives)) == (640, 5, set(range(6)))
    infos.clear()
    train(
        tmp_path / "gym",
        tiny(own("Telling"), steps=32) | reading,
    )
    assert [info["step"] for info in infos[::2]] == [1, 2, 3, 4, 5] * 3 + [1]


@pytest.mark.parametrize("agent", ["fast", "tabular"])
def test_a_callback_logs_and_stops_the_run_until_it_is_changed(tmp_path, agent):
    overrides = tiny("grid2x3", agent, steps=10**6, callbacks=[part("StopAfter")])
    assert (
        train(tmp_path, overrides | {"callback_args.StopAfter.games": 20}).summary["steps"] < 2000
    )
    assert summary(tmp_path)["status"] == "finished"
    assert 0 < lines(tmp_path, "train")[-1]["games"] <= len(lines(tmp_path, "episode"))
    before = snapshot(tmp_path)
    train(tmp_path, overrides | {"callback_args.StopAfter.games": 20})
    assert snapshot(tmp_path) == before
    train(tmp_path, overrides | {"callback_args.StopAfter.games": 300})
    assert 300 <= len(lines(tmp_path, "episode")) < 500


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        ({"agent.target": part("bare_tensor")}, "should return Backup"),
        ({"agent.terms": [part("column")]}, r"one number for each example, \[16\], not \[16, 1\]"),
        ({"agent.bonus": part("column")}, "one number for each example"),
        ({"agent.bonus": part("Repeats")}, "needs a method bonus"),
        ({"agent.exploration": part("always"), "agent.args.always.action": 2}, "allowed action"),
        ({"agent.bonus": part("Counts"), "agent.args.Counts.scal": 1}, "scal"),
        ({"agent.bonus": part("Counts"), "agent.args.Count.scale": 1}, "Did you mean Counts"),
        ({"agent.bonus": "rnd"}, "should be file.py:name"),
        ({"callbacks": [lambda report: report.log("score", 1)]}, "score.*another name"),
    ],
    ids=lambda value: "" if isinstance(value, dict) else value[:20],
)
def test_a_part_that_does_not_fit_is_named(tmp_path, mistake, said):
    with pytest.raises(UserError, match=said):
        train(tmp_path, tiny("CartPole-v1", steps=200) | mistake)


def test_state_of_many_kinds_comes_back_as_it_was(tmp_path):
    def make():
        made = parts.Counts()
        made.layer, made.rng = torch.nn.Linear(2, 1), np.random.default_rng(0)
        made.adam, made.file = torch.optim.Adam(made.layer.parameters()), print
        return made

    def use(made):
        made.layer(torch.ones(2)).backward()
        made.adam.step()
        made.adam.zero_grad()
        return made.layer.weight.tolist(), made.rng.random()

    first, second = make(), make()
    saver = PartState(first)
    use(first)
    first.seen[b"a", 1] += 2
    first.later = {"best": -np.inf, 3: [np.float32(0.5), {4}, None], "mine": parts.Running()}
    first.later["mine"].add(10)
    checkpoint.Checkpoints(tmp_path, None).save({"part": saver.state()})
    second.scale = 5  # a setting that was changed for this sitting
    PartState(second).restore(checkpoint.Checkpoints(tmp_path, None).load()["part"])
    assert use(second) == use(first)
    assert (second.seen, second.scale, second.later.pop("mine").mean) == (first.seen, 5, 1)
    assert second.later == {"best": -np.inf, 3: [0.5, {4}, None]}
