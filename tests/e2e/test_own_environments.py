"""What users bring: arguments, wrappers, pictures, grids, masks and actions of several axes."""

import json
import shutil

import gymnasium
import numpy as np
import onnxruntime
import pytest

from dqn import api, plan
from dqn.analysis.onnx_file import write_onnx
from dqn.analysis.report.runs import find_runs
from dqn.analysis.report.suites import sort_into_suites
from dqn.analysis.scoring import play
from dqn.cli.command import run_command
from dqn.cli.overrides import as_typed, read_choices
from dqn.errors import UserError
from dqn.evaluation.play import Game
from dqn.evaluation.screens import Camera
from dqn.settings.run import TrainKeys
from dqn.training.experiment import plan_experiment
from tests.support.runs import (
    DEEP,
    ROOT,
    advance,
    assert_same_run,
    brought,
    built,
    lines,
    own,
    same_weights,
    tiny,
    train,
)

LEARNS = {
    "agent.warmup_steps": 128,
    "agent.steps_per_update": 8,
    "agent.batch_size": 32,
    "agent.network.hidden": [32],
    "agent.optimizer.rate": 5e-3,
    "agent.optimizer.decay_steps": 2000,
    "agent.replay_capacity": 4000,
    "steps": 2000,
}
NOISE = {"env_args.shape": [36, 37, 3], "env_args.dtype": "uint8", "env_args.high": 255}
BOTH = NOISE | {"env_args.beside": True}


def trained(folder, keys):
    return api.load_policy(train(folder, keys).path, trust=True)


def own_loop(policy, seed):
    env, actions, score, over = policy.make_env(), [], 0, False
    observation, info = env.reset(seed=seed)
    while not over:
        actions.append(policy.act(observation, info))
        observation, reward, *ends, info = env.step(actions[-1])
        score, over = score + reward, any(ends)
    return actions, score


def exported(policy, folder):
    write_onnx(policy, folder / "policy.onnx")
    return onnxruntime.InferenceSession(folder / "policy.onnx")


def test_a_lake_that_is_not_slippery_is_planned_and_learnt(tmp_path, capsys, monkeypatch):
    words = ["plan", "mdp=FrozenLake-v1", "env_args.is_slippery=false", "format=json"]
    monkeypatch.setattr("sys.argv", words)
    run_command(plan.__doc__, plan.PlanSettings, plan.plan)
    assert json.loads(capsys.readouterr().out)["start_value"] == pytest.approx(0.99**5)
    keys = {"env": "FrozenLake-v1", "agent": "model_based", "env_args.is_slippery": False}
    policy = trained(tmp_path, keys | {"steps": 10_000})
    assert policy.q_values([[0]]).max() == pytest.approx(0.950990, abs=1e-6)
    actions, score = own_loop(policy, seed=0)
    assert (len(actions), score) == (6, 1)


def test_wrappers_shape_the_values_in_order_and_leave_the_score(tmp_path):
    keys = {"env": own("Constant"), "agent.gamma": 0, **LEARNS, "steps": 1000}
    wrapped = {"wrappers": [brought("Times"), brought("Plus")], "wrapper_args.Times.factor": 3}
    policy = trained(tmp_path / "wrapped", keys | wrapped)
    assert policy.q_values([[[1]]]) == pytest.approx(3 * 1 + 3, abs=0.2)
    assert {line["score"] for line in lines(tmp_path / "wrapped", "episode")} == {5}
    assert api.evaluate(policy, episodes=1)["mean"] == 5

    train(tmp_path / "plain", keys | {"steps": 128})
    (suite,) = sort_into_suites(find_runs(str(tmp_path)))
    assert ["wrappers=" in method.label for method in suite.methods] == [False, True]
    with pytest.raises(UserError, match="holds a run with wrappers="):
        train(tmp_path / "wrapped", keys)


def test_a_stored_wrapper_is_imported_only_on_trust_and_known_by_its_content(tmp_path):
    file = shutil.copy(ROOT / "tests/support/brought.py", tmp_path / "mine.py")
    train(tmp_path / "run", tiny("CartPole-v1", steps=32, wrappers=[f"{file}:Times"]))
    with pytest.raises(UserError, match=r"mine\.py:Times.*trust=true"):
        api.load_policy(tmp_path / "run")
    file.write_text(file.read_text().replace("factor=2", "factor=3"))
    with pytest.raises(UserError, match="has changed"):
        api.load_policy(tmp_path / "run", trust=True)


def test_arguments_and_wrappers_are_swept_and_may_stand_in_a_recipe(tmp_path):
    words = ["env_args.shape=[5,5],[6,6]", f"wrappers=[],[{brought('Times')}]"]
    values = read_choices(TrainKeys, words, sweep=True)
    folders = set()
    for shape in values["env_args.shape"]:
        for wrappers in values["wrappers"]:
            assert read_choices(TrainKeys, [f"wrappers={as_typed(wrappers)}"], False) == {
                "wrappers": [wrappers]
            }
            keys = {"env": brought("Cue"), "env_args.shape": shape, "wrappers": wrappers}
            folders.add(plan_experiment(keys).folder.path)
    assert len(folders) == 4
    (tmp_path / "mine.yaml").write_text("env_args: {shape: [9, 9]}")
    experiment = plan_experiment({"env": brought("Cue"), "agent": str(tmp_path / "mine.yaml")})
    assert experiment.task.spec.frame_shape == (9, 9)


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"env": "CartPole-v1", "env_args.size": 3}, "env_args.size=3.*unexpected keyword"),
        ({"env": "CartPole-v1", "env_args": 3}, "env_args.NAME=value"),
        ({"env": "FrozenLake-v1", "env_args.map_name": "9x9"}, "env_args.map_name=9x9"),
        ({"env": "FrozenLake-v1", "env_args.map_name": None}, "env_args.desc"),
        ({"env": "Taxi", "env_args.fickle_passenger": True}, "not in the transition table"),
        ({"env": "farm", "env_args.size": 3}, "farm takes none"),
        ({"env": "farm", "wrappers": brought("Times")}, "farm is a table"),
        ({"env": "CartPole-v1", "wrapper_args.Times.factor": 3}, "no part that is in use"),
        (
            {"env": "CartPole-v1", "wrappers": "gymnasium.wrappers:FrameStackObservation"},
            "wrapper_args.FrameStackObservation.NAME=value: stack_size",
        ),
        ({"env": "CartPole-v1", "action_mask": True}, "gives none"),
        ({"env": brought("Cue"), "env_args.shape": [5, 5, 5]}, "observation=channels_last"),
        ({"env": brought("Cue"), "agent.network": "nature"}, "agent.network=grid"),
        ({"env": brought("Dials"), "env_args.counts": [33, 32]}, "1,056 .* limit is 1,024"),
        ({"env": "Pendulum-v1"}, "continuous actions"),
    ],
)
def test_what_cannot_work_is_refused_with_its_key(keys, fault):
    with pytest.raises(UserError, match=fault):
        plan_experiment(keys)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({}, "a grid of shape (2, 6, 6), from channels last"),
        ({"env_args.shape": [2, 36, 36], "env_args.dtype": "float32"}, "from channels first"),
        ({"env_args.beside": True, "env_args.masked": True}, "beside a vector of length 1"),
    ],
)
def test_a_cue_is_learnt_through_convolutions(tmp_path, capsys, keys, said):
    more = {"steps": 1000, "log.quiet": False, "agent.network.channels": [8, 8, 8]}
    policy = trained(tmp_path, {"env": brought("Cue")} | LEARNS | more | keys)
    assert said in capsys.readouterr().out
    assert any(parameter.ndim == 4 for parameter in policy.network.parameters())
    assert api.evaluate(policy, episodes=16)["mean"] == 1
    assert all(own_loop(policy, seed)[1] == 1 for seed in range(8))


def test_a_stack_is_not_stacked_again_and_its_replay_is_no_larger():
    keys = {"env": brought("Cue"), **NOISE, "env_args.shape": [84, 84]}
    single = plan_experiment(keys).settings.agent
    keys |= {"wrappers": "gymnasium.wrappers:FrameStackObservation"}
    stacked = plan_experiment(keys | {"wrapper_args.FrameStackObservation.stack_size": 3})
    assert (single.frame_stack, stacked.settings.agent.frame_stack) == (4, 1)
    assert stacked.task.spec.frame_shape == (3, 84, 84)
    assert stacked.settings.agent.replay_capacity < single.replay_capacity / 2.9


@pytest.mark.parametrize(
    ("keys", "shape"),
    [
        ({}, (1, 2, 6, 6)),
        ({"observation": "vector"}, (1, 6, 6, 2)),
        (BOTH | {"env_args.masked": True}, (4, 3, 36, 37)),
    ],
)
def test_a_users_torso_gets_the_promised_shape(keys, shape):
    keys = tiny(brought("Cue"), **keys, **{"agent.network": brought("ShapeChecked")})
    with built(keys) as agent:
        advance(agent, 128)
        layers = agent.actor.network.modules()
        assert [layer.shape for layer in layers if hasattr(layer, "shape")] == [shape]


@pytest.mark.parametrize("agent", DEEP)
@pytest.mark.parametrize("keys", [{}, BOTH], ids=["grid", "picture"])
def test_every_recipe_keeps_to_the_mask(agent, keys):
    with built(tiny(brought("Maze"), agent, **keys)) as learner:
        advance(learner, 8 if agent == "online" else 128)  # the environment checks each action
        assert learner.updates
        assert (np.isfinite(learner.q_values(learner.held_out)).sum(axis=1) == 2).all()


@pytest.mark.parametrize(("env", "agent"), [("Doors", "fast"), ("AskedDoors", "adam")])
def test_the_targets_maximum_is_over_allowed_actions(tmp_path, env, agent):
    keys = {"env": brought(env), "agent": agent, "agent.gamma": 0.8, **LEARNS}
    policy = trained(tmp_path, keys)
    hall = np.float32([[[1, 0, 0, 0, 1]]])
    assert policy.q_values(hall)[0] == pytest.approx([0.8, 0.8 * 0.25, -np.inf], abs=0.03)
    assert own_loop(policy, seed=0) == ([0, 0], 1)
    assert policy.act(1, {"action_mask": [0, 1, 0]}) == 1
    assert set(api.evaluate(policy, episodes=16, epsilon=1)["scores"]) == {0.25, 1}
    with pytest.raises(UserError, match=r"act\(observation, info\)"):
        policy.act(1)


def test_a_mask_that_cannot_be_obeyed_is_named():
    envs = plan_experiment({"env": brought("Doors"), "env_args.stuck": True}).task.make(1)
    envs.reset({0: 0})
    envs.send(np.array([1]))
    with pytest.raises(UserError, match="at step 1 of a game: the action mask allows nothing"):
        envs.receive()
    envs = plan_experiment({"env": brought("LateDoors")}).task.make(1)
    envs.reset({0: 0})
    envs.send(np.array([1]))
    with pytest.warns(UserWarning, match="reset none, so it is ignored"):
        envs.receive()


def test_taxi_allows_what_its_own_mask_allows():
    taxi = gymnasium.make(max(name for name in gymnasium.registry if "Taxi" in name)).unwrapped
    masked, free = (plan_experiment({"env": "Taxi"} | k) for k in ({}, {"action_mask": False}))
    live = masked.task.spec.live_states
    assert np.array_equal(masked.task.spec.allowed[live], list(map(taxi.action_mask, live)))
    assert free.task.spec.allowed.all()
    assert masked.folder != free.folder


def test_actions_of_several_axes_are_learnt_played_and_filmed(tmp_path):
    policy = trained(tmp_path, {"env": brought("Dials"), **LEARNS, "steps": 600})
    assert policy.act([0.0]).tolist() == [2, -1]
    assert policy.action_names[policy.q_values([[[0]]]).argmax()] == "2,-1"
    camera = Camera(policy.experiment.task, policy.experiment.settings)
    assert [screen.max() for screen in camera.screens(Game(0, [3]))] == [127]


def test_frames_of_three_parts_resume_play_and_export(tmp_path, caplog):
    keys = tiny(brought("Maze"), **BOTH)
    train(tmp_path / "whole", keys | {"steps": 256})
    train(tmp_path / "parts", keys | {"steps": 128})
    policy = trained(tmp_path / "parts", keys | {"steps": 256})
    assert_same_run(tmp_path / "whole", tmp_path / "parts")
    assert not caplog.text
    for game in play(policy, 3, seed=0):
        actions = [",".join(map(str, action)) for action in own_loop(policy, game.seed)[0]]
        assert actions == [policy.action_names[number] for number in game.actions]

    rng = np.random.default_rng(0)
    views = rng.integers(256, size=(3, 4, 3, 36, 37), dtype="u1")
    flips, masks = rng.random((3, 4, 1), "f4"), np.eye(3, 6, dtype=bool) | np.eye(3, 6, 3, bool)
    given = {"observations": views, "vector": flips, "action_mask": masks}
    q, best = exported(policy, tmp_path).run(None, given)
    flags = np.repeat(~masks[:, None], 4, axis=1)
    frames = np.concatenate([views.reshape(3, 4, -1), flips.view("u1"), flags], axis=2)
    np.testing.assert_allclose(q, policy.q_values(frames), atol=1e-4)
    assert masks[range(3), best].all()


def test_a_users_own_loop_plays_atari_as_evaluation_does(tmp_path, monkeypatch):
    short = {"protocol.limit_frames": 240, "protocol.eval_limit_frames": 240}
    policy = trained(tmp_path, tiny("SpaceInvaders", steps=32, **short))
    shown, q_values = [], api.Policy.q_values
    monkeypatch.setattr(
        api.Policy, "q_values", lambda self, x: shown.append(np.array(x)) or q_values(self, x)
    )
    (game,) = play(policy, 1, seed=0, epsilon=0)
    assert own_loop(policy, game.seed) == (game.actions, game.score)
    assert np.array_equal(shown[:60], shown[60:])
    assert policy.make_env().observation_space.shape == (4, 84, 84)

    for stacks in shown[:6]:  # given single frames, it builds the same stacks
        policy.act(stacks[0, -1])
    policy.reset()
    policy.act(shown[0][0, -1])
    assert np.array_equal(shown[120:], [*shown[:6], shown[0]])


@pytest.mark.parametrize("shape", [[6, 6, 2], [5, 5, 5]])
def test_a_run_from_when_grids_were_flattened_and_masks_ignored_goes_on(tmp_path, shape):
    keys = tiny(brought("Cue"), **{"env_args.shape": [6, 6, 2], "env_args.masked": True})
    keys = {k: v for k, v in keys.items() if "channels" not in k} | {"env_args.shape": shape}
    as_then = {"observation": None, "action_mask": False}
    train(tmp_path / "whole", keys | as_then | {"steps": 256})
    config = train(tmp_path / "old", keys | as_then | {"steps": 128}).path / "config.yaml"
    new_keys = ("observation", "action_mask", "- observation", "- action_mask", "wrapper")
    kept = [
        line for line in config.read_text().splitlines() if not line.strip().startswith(new_keys)
    ]
    config.write_text("\n".join(kept))

    assert api.load_policy(config.parent, trust=True).observation_shape == (1, np.prod(shape))
    train(config.parent, keys | {"steps": 256})
    assert same_weights(config.parent, tmp_path / "whole")
    with pytest.raises(UserError, match="observation"):
        plan_experiment(keys | {"agent.offline": str(config.parent)})
