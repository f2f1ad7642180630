"""One small MDP, and the exact fixed point of any recipe on it, in plain NumPy.

This shares no code with the learner. Behaviour is uniform, which makes multi-step labels exact too.
"""

import json
from unittest.mock import patch

import numpy as np
from scipy.special import logsumexp

from dqn.settings.layers import recipe_layers
from dqn.training.experiment import plan_experiment
from tests.support.runs import in_effect, train

GAMMA = 0.8
TOLERANCE = 0.12
"""In the max norm. The largest value is about 3."""
TIME_LIMIT = 6

# Three live states and a terminal one; [state, action, successor].
MOVES = np.array(
    [
        [[0.2, 0.8, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]],
        [[0.0, 0.9, 0.1, 0.0], [1.0, 0.0, 0.0, 0.0]],
        [[0.0, 0.0, 0.0, 1.0], [0.1, 0.9, 0.0, 0.0]],
    ]
)
REWARDS = np.array([[0.0, 0.5], [0.7, -0.3], [1.0, -0.5]])
START = np.array([0.4, 0.2, 0.4])
LIVE = MOVES[..., :3]


def write_mdp(folder):
    def named(chances):
        return {f"s{state}": chance for state, chance in enumerate(chances) if chance}

    states = {
        f"s{s}": {f"a{a}": {"reward": REWARDS[s, a], "next": named(MOVES[s, a])} for a in range(2)}
        for s in range(3)
    }
    path = folder / "oracle.json"
    content = {"gamma": GAMMA, "start": named(START), "terminal": ["s3"], "states": states}
    path.write_text(json.dumps(content))
    return str(path)


def fixed_point(agent):
    """Of the expected label, given where time limits and the ends of rollouts cut it short.

    It is as users see it, without the term that widens the gaps.
    """
    kind, tau, scale, floor = (
        getattr(agent.target, k) for k in ("kind", "temperature", "scale", "floor")
    )
    visits = np.array([START @ np.linalg.matrix_power(LIVE.mean(1), t) for t in range(TIME_LIMIT)])
    time_given_state = visits / visits.sum(0)
    rows = agent.replay_capacity // agent.envs
    q = np.zeros_like(REWARDS)
    for _ in range(300):
        v = tau * logsumexp(q / tau, axis=1) if kind == "munchausen" else q.max(1)
        gap = np.maximum(q - v[:, None], floor) if kind in ("munchausen", "advantage") else 0
        by_room = {room: _label(agent, v, room, agent.n_steps) for room in range(1, TIME_LIMIT + 1)}
        q = scale * gap + sum(
            time_given_state[t][:, None] * by_room[min(TIME_LIMIT - t, ahead)] * share / rows
            for t in range(TIME_LIMIT)
            for ahead, share in enumerate(np.bincount(np.minimum(np.arange(rows) + 1, TIME_LIMIT)))
            if share
        )
    return q - scale * gap


def _label(agent, v, room, steps_left):
    """With `room` steps before a cut, and `steps_left` of the n before the next bootstrap."""
    if room == 1:
        after = v
    elif steps_left > 1:
        after = _label(agent, v, room - 1, steps_left - 1).mean(1)
    else:
        after = (1 - agent.trace) * v + agent.trace * _label(
            agent, v, room - 1, agent.n_steps
        ).mean(1)
    return REWARDS + GAMMA * LIVE @ after


def atari_labels(recipe):
    """The choices that decide what a recipe converges to, as it makes them on Atari."""
    decisive = (
        "agent.n_steps",
        "agent.trace",
        "agent.anchor",
        "agent.target.",
        "agent.loss",
        "agent.head.kind",
        "agent.sampler.kind",
    )
    return {k: v for k, v in recipe_layers(recipe, "atari").items() if k.startswith(decisive)}


def short_run(recipe, steps=24_000):
    """A recipe's own settings for finite MDPs, with the schedules shrunk to fit a test."""
    overrides = {
        "agent": recipe,
        "steps": steps,
        "agent.gamma": GAMMA,
        "agent.exploration": "uniform",
        "agent.optimizer.decay_steps": steps * 9 // 10,
        "agent.sampler.correction.decay_steps": steps // 4,
    }
    special = {
        "refit": {
            "agent.collect_steps": steps // 6,
            "agent.fits_per_round": 4,
            "agent.batch_size": 512,
        },
        "online": {"steps": steps // 3, "agent.optimizer.decay_steps": steps // 4},
        "pqn": {"agent.steps_per_update": 24},
    }
    ring = {} if recipe in ("online", "pqn") else {"agent.replay_capacity": steps // 2}
    return overrides | ring | special.get(recipe, {})


def distance_from_fixed_point(folder, recipe, more=None):
    overrides = {"env": write_mdp(folder)} | short_run(recipe) | atari_labels(recipe) | (more or {})
    overrides = in_effect(overrides)
    with patch("dqn.mdp.simulator.DEFAULT_TIME_LIMIT", TIME_LIMIT):
        table = train(folder / "run", overrides).summary["Q"]
    learnt = np.array([list(table[f"s{state}"].values()) for state in range(3)])
    return np.abs(learnt - fixed_point(plan_experiment(overrides).settings.agent)).max()
