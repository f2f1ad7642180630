"""Each example does what it claims, and trains on Atari from its recipe."""

import ast

import numpy as np
import pytest
import torch
from scipy.special import logsumexp

from dqn import api
from tests.oracle import cases, tables
from tests.support.runs import ROOT, advance, built, in_effect, tiny, train

NAMES = ["mellowmax", "rnd", "spr"]


@pytest.fixture(autouse=True)
def _in_the_clone(monkeypatch):
    monkeypatch.chdir(ROOT)


@pytest.mark.parametrize("name", NAMES)
def test_it_is_short_and_trains_on_atari_with_documented_names_alone(tmp_path, name):
    source = (ROOT / f"examples/{name}.py").read_text()
    assert len(source.splitlines()) <= 80
    imports = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ImportFrom)]
    [ours] = [node for node in imports if node.module.startswith("dqn")]
    manual = (ROOT / "docs/extending.md").read_text()
    assert ours.module == "dqn.api"
    assert all(f"`{alias.name}" in manual for alias in ours.names)
    assert train(tmp_path, tiny("Seaquest", f"examples/{name}.yaml", steps=128)).summary["updates"]


def test_mellowmax_reaches_its_own_fixed_point(tmp_path):
    exact = np.zeros_like(cases.REWARDS)
    for _ in range(200):
        exact = cases.REWARDS + cases.GAMMA * cases.LIVE @ (logsumexp(2 * exact, 1, b=0.5) / 2)
    keys = {"env": cases.write_mdp(tmp_path), "agent.args.Mellowmax.omega": 2}
    table = train(
        tmp_path / "run", in_effect(cases.short_run("examples/mellowmax.yaml") | keys)
    ).summary["Q"]
    learnt = np.array([list(table[f"s{state}"].values()) for state in range(3)])
    assert np.abs(learnt - exact).max() < cases.TOLERANCE / 2
    assert np.abs(tables.NoisyPictures().q_star(cases.GAMMA) - exact).max() > 3 * cases.TOLERANCE


@pytest.mark.parametrize(("recipe", "score"), [("fast", 0), ("examples/rnd.yaml", 1)])
def test_rnd_solves_a_chain_that_epsilon_greedy_does_not(tmp_path, recipe, score):
    keys = {"env": "tests.oracle.tables:Chain", "agent": recipe, "agent.gamma": 0.95}
    train(tmp_path, keys | {"steps": 24_000, "agent.exploration.epsilon.decay_steps": 2000})
    assert api.evaluate(api.load_policy(tmp_path, trust=True), episodes=1)["mean"] == score


def test_spr_learns_where_actions_lead_and_trains_the_torso():
    keys = {
        "env": "grid4x4",
        "agent": "examples/spr.yaml",
        "agent.exploration": "uniform",
        "agent.args.SPR.weight": 1,
    }
    with built(keys) as agent:
        advance(agent, 12_000)
    learner, [spr] = agent.learner, agent.learner.parts
    batch = learner.reader.read(np.arange(2000), np.ones(2000, "f4"))
    features = learner.online.torso(batch.observations)
    predicted = spr.step(
        spr.step(features, batch.following_actions[:, 0]), batch.following_actions[:, 1]
    )
    every_state = torch.nn.functional.normalize(learner.target.torso.weight)
    right = (predicted @ every_state.T).argmax(1) == batch.following_observations[:, 1, 0]
    assert right[batch.following_valid[:, 1]].float().mean() > 0.95

    loss = spr.loss(batch, api.Forward(features, None, learner.online, learner.target)).sum()
    assert torch.autograd.grad(loss, learner.online.torso.weight)[0].any()
