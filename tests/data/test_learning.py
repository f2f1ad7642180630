"""Learning from files, with an environment to evaluate in."""

import numpy as np
import pytest

from dqn import api
from dqn.errors import UserError
from tests.support.data import as_vectors, corridor, save, shuffled
from tests.support.runs import assert_same_run, built, same_weights, tiny, train

FIXED_BY_DATA = ("agent.envs", "agent.replay_capacity")


def offline(env, data, agent="fast", **more):
    keys = {k: v for k, v in tiny(env, agent, steps=256).items() if k not in FIXED_BY_DATA}
    return keys | {"agent.offline": str(data)} | more


def farm():
    """Ten rows for each state and action, in the farm's own proportions."""
    states, actions, tenth = np.indices((2, 2, 10)).reshape(3, -1)
    return {
        "observations": states,
        "actions": actions,
        "rewards": np.array([[100, 0], [10, 0]])[states, actions],
        "next_observations": (tenth > 0) ^ actions,
        "terminations": np.zeros(40),
        "truncations": np.zeros(40),
    }


def test_a_shuffled_file_gives_its_q_star(tmp_path):
    keys = {"env": "farm", "agent": "refit", "agent.gamma": 0.5, "steps": 20_000}
    data = save(tmp_path / "farm.npz", shuffled(farm()))
    run = train(tmp_path / "run", keys | {"agent.offline": data, "eval.every_steps": 20_000})
    assert run.metrics("eval")[-1]["q_error"] < 1  # of values up to 135


@pytest.mark.parametrize(
    ("env", "agent", "more"),
    [
        ("farm", "fast", {}),
        ("CartPole-v1", "fast", {}),
        ("CartPole-v1", "refit", {}),
        ("CartPole-v1", "rainbow", {"agent.frame_stack": 3}),
        ("Pong", "fast", {}),
    ],
)
def test_an_exported_replay_teaches_what_its_run_does(tmp_path, env, agent, more):
    source = train(tmp_path / "source", tiny(env, agent, steps=512) | more)  # its ring wraps
    file = api.export(source.path, what="replay")
    file = save(tmp_path / "shuffled.npz", shuffled(dict(np.load(file))))
    train(tmp_path / "of run", offline(env, source.path, agent))
    train(tmp_path / "of file", offline(env, file, agent))
    assert_same_run(tmp_path / "of run", tmp_path / "of file")


def test_an_exported_replay_holds_what_was_played(tmp_path):
    (tmp_path / "line.yaml").write_text(
        "gamma: 0.9\nterminal: [c]\n"
        "states: {a: {go: {reward: 0.7, next: b}}, b: {go: {reward: 3, next: c}}}"
    )
    run = train(tmp_path / "run", tiny(str(tmp_path / "line.yaml"), steps=32))
    data = np.load(api.export(run.path, tmp_path / "out/steps.npz", what="replay"))
    own = data["replay_envs"] == 1
    assert data["observations"][own].tolist() == [0, 1] * 8
    assert data["rewards"][own].tolist() == [0.7, 3] * 8
    assert data["terminations"][own].tolist() == [False, True] * 8
    assert data["next_observations"][own][::2].tolist() == [1] * 8
    assert not data["truncations"].any()


def test_an_export_replaces_only_an_export(tmp_path):
    run = train(tmp_path / "run", tiny("farm", steps=256))
    file = api.export(run.path, what="replay")
    assert np.load(api.export(run.path, what="replay"))["truncations"].sum() == 2
    save(file, farm())
    with pytest.raises(UserError, match="would be overwritten"):
        api.export(run.path, what="replay")
    assert len(np.load(file)["actions"]) == 40
    table = train(tmp_path / "table", {"env": "farm", "agent": "tabular", "steps": 10})
    with pytest.raises(UserError, match="kept no replay"):
        api.export(table.path, what="replay")


def test_a_file_as_people_save_it_gives_the_same_weights(tmp_path):
    clean = as_vectors(corridor(copies=3))
    rough = {name: array.astype(float) for name, array in shuffled(clean).items()}
    rough |= {
        "observations": np.asfortranarray(rough["observations"]),
        "actions": rough["actions"].astype(">i4")[:, None],
        "rewards": rough["rewards"][:, None],
        "truncations": rough["truncations"].astype(np.int32),
        "notes": np.array([{"ignored": "and never unpickled"}]),
    }
    train(tmp_path / "a", offline("CartPole-v1", save(tmp_path / "a.npz", clean)))
    train(
        tmp_path / "b", offline("CartPole-v1", save(tmp_path / "b.npz", rough, np.savez_compressed))
    )
    assert same_weights(tmp_path / "a", tmp_path / "b")


def test_shuffled_games_are_put_together_again(tmp_path):
    clock = np.arange(21.0)  # the reward of a step is its number, and one game ends after step 9
    seen = np.arange(22.0)[:, None].repeat(4, axis=1)
    data = {"observations": seen[:-1], "next_observations": seen[1:], "rewards": clock}
    data |= {"actions": clock % 2, "terminations": clock == 9, "truncations": clock == 14}
    keys = offline("CartPole-v1", save(tmp_path / "a.npz", shuffled(data)), **{"agent.envs": 1})
    with built(keys | {"agent.scale_rewards": False}) as agent:
        steps = np.array(agent.ring.stored)
        steps = steps[agent.ring.observations(steps)[:, 0, 0].argsort()]
        sums, discounts, last = agent.ring.returns(steps, 100, 1.0)
        after = agent.ring.next_observations(last)[:, 0, 0].tolist()
    ends = [10] * 10 + [15] * 5 + [21] * 6
    assert sums.tolist() == [sum(range(first, end)) for first, end in enumerate(ends)]
    assert discounts.tolist() == [0] * 10 + [1] * 11
    assert after[10:] == ends[10:]


def test_chains_through_a_repeated_state_favour_no_outcome(tmp_path):
    """One state and a fair coin: two steps pay 0, 1 or 2, with chances 1/4, 1/2 and 1/4."""
    data = dict.fromkeys(farm(), np.zeros(4001)) | {"rewards": 100 * (np.arange(4001) < 2000)}
    with built(offline("farm", save(tmp_path / "a.npz", data))) as agent:
        sums = agent.ring.returns(np.array(agent.ring.stored), 2, 1.0).rewards
    assert len(sums) == 4001
    assert np.bincount(sums.astype(int)) / 4001 == pytest.approx([0.25, 0.5, 0.25], abs=0.03)


def test_observations_are_read_as_in_play(tmp_path):
    hands = np.array([[20, 3, 0], [12, 10, 1]] * 3)
    data = corridor(1) | {"observations": hands, "next_observations": hands}
    with built(offline("Blackjack-v1", save(tmp_path / "a.npz", data))) as agent:
        seen = agent.ring.observations(np.array(agent.ring.stored))[:, 0].numpy()
    ones = sorted(np.flatnonzero(row).tolist() for row in seen)
    assert ones == [[12, 32 + 10, 43 + 1]] * 3 + [[20, 32 + 3, 43 + 0]] * 3


def test_a_run_continues_whole_and_needs_its_file_no_more(tmp_path):
    file = save(tmp_path / "a.npz", as_vectors(corridor(3)))
    keys = offline("CartPole-v1", file, **{"eval.every_steps": 128, "eval.episodes": 1})
    whole, halves = tmp_path / "whole", tmp_path / "halves"
    train(whole, keys)
    train(halves, keys | {"steps": 128})
    save(file, as_vectors(corridor(4)))
    with pytest.raises(UserError, match=r"data of agent\.offline has changed"):
        train(halves, keys)
    (tmp_path / "a.npz").unlink()
    train(halves, {"steps": 256, "eval.every_steps": 128})
    assert_same_run(whole, halves)
    assert len(np.load(api.export(halves, what="replay"))["actions"]) == 18
