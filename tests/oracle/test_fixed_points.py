"""Every recipe file, through the production loop, against an exact answer."""

import numpy as np
import pytest
import torch

from dqn import api
from dqn.agent.actor import Actor
from dqn.agent.schedules import Period
from dqn.envs.interface import FrameStack
from dqn.mdp.catalog import load_mdp
from dqn.mdp.model import MDP
from dqn.mdp.planning import solve
from dqn.replay.ring import Ring
from dqn.training.experiment import plan_experiment
from tests.oracle import cases
from tests.oracle.cases import TOLERANCE, distance_from_fixed_point, short_run
from tests.support.envs import Drawn
from tests.support.runs import DEEP, TABULAR, advance, built, in_effect, own, train


def test_the_reference_gives_q_star_for_plain_labels_and_something_else_for_others(tmp_path):
    env = cases.write_mdp(tmp_path)
    exact = solve(load_mdp(env), tolerance=1e-9).q[:3]

    def gap(more):
        agent = plan_experiment({"env": env, "agent": "adam"} | more).settings.agent
        return np.abs(cases.fixed_point(agent) - exact).max()

    assert gap({}) < 1e-6
    assert gap({"agent.n_steps": 3}) > 5 * TOLERANCE
    assert gap({"agent.target": "munchausen", "agent.target.temperature": 5}) > 5 * TOLERANCE
    assert gap({"agent.target": "advantage"}) < 1e-6


@pytest.mark.parametrize("recipe", DEEP + TABULAR)
def test_each_recipe_reaches_its_own_fixed_point(tmp_path, recipe):
    assert distance_from_fixed_point(tmp_path, recipe) < TOLERANCE


def test_so_does_the_literal_refit(tmp_path):
    literal = {"agent.trace": 0, "agent.target.kind": "greedy", "agent.anchor": 0}
    literal["agent.replay_capacity"] = 24_000
    assert distance_from_fixed_point(tmp_path, "refit", literal) < TOLERANCE


def time_limit_as_terminal(monkeypatch):
    append = Ring.append
    monkeypatch.setattr(
        Ring, "append", lambda ring, row: append(ring, row._replace(stops=row.resets))
    )


def actions_shifted_by_one(monkeypatch):
    to_row = Actor._for_learning

    def late(actor, actions, step):
        earlier, actor.earlier = getattr(actor, "earlier", actions), actions
        return to_row(actor, earlier, step)

    monkeypatch.setattr(Actor, "_for_learning", late)


def target_never_refreshed(monkeypatch):
    monkeypatch.setattr(Period, "begins", lambda period, update: False)


@pytest.mark.parametrize(
    "plant", [time_limit_as_terminal, actions_shifted_by_one, target_never_refreshed]
)
def test_a_planted_bug_is_caught(tmp_path, monkeypatch, plant):
    plant(monkeypatch)
    assert distance_from_fixed_point(tmp_path, "adam") > 3 * TOLERANCE


@pytest.mark.parametrize("recipe", ["fast", "nature", "adam", "refit", "online", *TABULAR])
def test_l1_a_time_limit_is_not_the_end(tmp_path, monkeypatch, recipe):
    monkeypatch.setattr("dqn.mdp.simulator.DEFAULT_TIME_LIMIT", 5)
    (tmp_path / "one.yaml").write_text("gamma: 0.9\nstates: {s: {a: {reward: 1, next: s}}}")
    quick = {
        "refit": {
            "agent.collect_steps": 1000,
            "agent.fits_per_round": 6,
            "agent.steps_per_update": 1.5,
            "agent.batch_size": 8,
        },
        "nature": {
            "agent.collect_steps": 96,
            "agent.target_every_steps": 96,
            "agent.steps_per_update": 4,
            "agent.optimizer.decay_steps": 6000,
        },
        "online": {"steps": 1000, "agent.optimizer.rate": 0.005},
    }.get(
        recipe,
        {
            "agent.collect_steps": 96,
            "agent.target_every_steps": 96,
            "agent.steps_per_update": 12,
            "agent.optimizer.rate": 0.01,
        },
    )
    overrides = {"env": str(tmp_path / "one.yaml"), "agent": recipe, "steps": 7000} | quick
    overrides = in_effect(overrides)
    assert train(tmp_path / "run", overrides).summary["Q"]["s"]["a"] == pytest.approx(10, abs=0.5)


def test_pixels_through_the_convolutions_with_a_cue_from_an_earlier_frame(tmp_path):
    overrides = {
        "env": own("Drawn"),
        "steps": 8000,
        "agent.gamma": 0.9,
        "agent.exploration": "uniform",
        "agent.n_steps": 1,
        "agent.target": "greedy",
        "agent.warmup_steps": 200,
        "agent.replay_capacity": 1000,
        "agent.steps_per_update": 16,
        "agent.optimizer": {"rate": 1e-3, "final_rate": 0, "decay_steps": 8000},
    }
    train(tmp_path, overrides)
    policy = api.load_policy(tmp_path, trust=True)
    for cue in (0, 1):
        stack, learnt = FrameStack(Drawn.picture(cue, 0)[None], 4), []
        for place in (1, 2, 3):
            learnt.append(policy.q_values(stack.observations)[0])
            stack.push(Drawn.picture(cue, place)[None], np.array([False]))
        choice = [-1, 1] if cue else [1, -1]
        assert np.abs(np.array(learnt) - [[0.81, 0.81], [0.9, 0.9], choice]).max() < 0.05


def mdp_of_the_data(ring, states, gamma):
    steps = np.array(ring.stored)
    here, after = (
        ring.observations(steps)[:, 0].numpy(),
        ring.next_observations(steps)[:, 0].numpy(),
    )
    counts, paid = np.zeros((states, 2, states)), np.zeros((states, 2))
    np.add.at(counts, (here, ring.actions(steps), after), 1)
    np.add.at(paid, (here, ring.actions(steps)), ring.returns(steps, 1, gamma).rewards)
    return MDP.from_arrays(counts / counts.sum(2, keepdims=True), paid / counts.sum(2), gamma)


@pytest.mark.parametrize("fits", [1, 2, 7])
def test_with_an_exact_regressor_fit_h_is_the_horizon_h_q(fits):
    table = {"agent.network": own("OneHot"), "agent.network.hidden": []}
    rounds = {
        "agent.collect_steps": 448,
        "agent.fits_per_round": fits,
        "agent.steps_per_update": 448 / fits,
    }
    with built({"env": "farm", "agent": "refit"} | table | rounds) as agent:
        learner, ring = agent.learner, agent.ring
        for parameter in learner.target.parameters():
            parameter.detach().zero_()

        def regress_exactly(rate, *batch):
            steps = np.array(ring.stored)
            labels, output = agent.method.labels.labels[steps], learner.online.output
            pairs = 2 * ring.observations(steps)[:, 0] + torch.as_tensor(ring.actions(steps))
            means = torch.stack([labels[pairs == pair].mean() for pair in range(4)])
            output.weight.detach()[:, :2] = means.view(2, 2).T - output.bias.detach()[:, None]
            return torch.zeros(len(batch[0]))

        agent.learner.run_update = regress_exactly
        advance(agent, 448)
        learnt = agent.q_values(np.array([[0], [1]]))
    exact = solve(mdp_of_the_data(ring, 2, 0.9), horizon=fits).q
    assert learnt == pytest.approx(100 * exact, abs=1e-3)


def test_offline_refit_gives_the_q_star_of_the_data(tmp_path):
    source = {"env": "farm", "agent": "adam", "steps": 256, "agent.gamma": 0.7}
    train(tmp_path / "source", source)
    with built(source) as agent:
        advance(agent, 256)
    of_the_data = 100 * solve(mdp_of_the_data(agent.ring, 2, 0.7)).q
    assert np.abs(of_the_data - solve(load_mdp("farm", 0.7)).q).max() > 2

    offline = {"agent": "refit", "agent.offline": str(tmp_path / "source"), "steps": 20_000}
    run = train(tmp_path / "offline", source | offline)
    assert np.array([list(q.values()) for q in run.summary["Q"].values()]) == pytest.approx(
        of_the_data, abs=1
    )
    assert "episode" not in (run.path / "metrics.jsonl").read_text()


@pytest.mark.parametrize("head", ["categorical", "quantile", "implicit"])
def test_a_distributional_head_learns_a_known_distribution(tmp_path, head):
    """One sure step, then -1 or 1 with chances 1/4 and 3/4: the return is -0.8 or 0.8."""
    (tmp_path / "coin.yaml").write_text(
        "gamma: 0.8\nterminal: [lost, won]\nstates:\n  first: {go: {reward: 0, next: toss}}\n"
        "  toss: {go: {reward: {lost: -1, won: 1}, next: {lost: 0.25, won: 0.75}}}"
    )
    shape = {
        "agent.head": head,
        "agent.head.atoms": 11 if head == "categorical" else 8,
        "agent.head.limit": 2,
    }
    train(
        tmp_path / "run",
        in_effect({"env": str(tmp_path / "coin.yaml")} | short_run("adam") | shape),
    )
    policy = api.load_policy(tmp_path / "run")
    atoms = policy.network.predict(torch.tensor([[0]])).atoms[0, 0].numpy()
    unit = policy.spec.reward_unit
    if head == "categorical":
        chances = dict(zip(np.round(np.linspace(-2, 2, 11) * unit, 6), atoms, strict=True))
        assert (chances[-0.8], chances[0.8]) == pytest.approx((0.25, 0.75), abs=0.04)
    else:
        assert atoms * unit == pytest.approx([-0.8] * 2 + [0.8] * 6, abs=0.15)
