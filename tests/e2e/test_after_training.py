"""Evaluating, recording, explaining and exporting, and a user's own parts."""

import json
import pickle
import shlex
import shutil
import subprocess
import sys

import av
import numpy as np
import onnxruntime
import pytest
import torch
import yaml
from PIL import Image
from scipy import stats

from dqn import api
from dqn.analysis.explanation import explain, telling_moments
from dqn.analysis.onnx_file import write_onnx
from dqn.errors import UserError, require_extra
from dqn.evaluation.play import Arena
from dqn.evaluation.screens import Camera
from dqn.training.experiment import plan_experiment
from tests.support.runs import DEEP, ROOT, lines, own, same_weights, tiny, train


@pytest.fixture(scope="module")
def invaders(tmp_path_factory):
    return train(tmp_path_factory.mktemp("invaders"), tiny("SpaceInvaders", steps=200)).path


def test_e1_one_seed_gives_the_same_scores(invaders, command):
    def scores(seed):
        keys = {"run": invaders, "episodes": 3, "epsilon": 0.5, "max_steps": 200, "seed": seed}
        return json.loads(command("evaluate", keys, "format=json").succeeds().out)

    first = scores(0)
    assert first == scores(0)
    assert first["scores"] != scores(1)["scores"]
    assert first["interval"] == pytest.approx(
        stats.ttest_1samp(first["scores"], 0).confidence_interval()
    )
    assert first["human_normalized"] == pytest.approx((first["mean"] - 148) / (1668.7 - 148))


@pytest.mark.parametrize("agent", ["fast", "rainbow"])
def test_e1_evaluation_during_training_changes_no_weight(tmp_path, agent):
    train(tmp_path / "off", tiny("CartPole-v1", agent, steps=400))
    train(tmp_path / "on", tiny("CartPole-v1", agent, steps=400, **{"eval.every_steps": 100}))
    assert same_weights(tmp_path / "off", tmp_path / "on")
    best = max(reversed(lines(tmp_path / "on", "eval")), key=lambda line: line["score"])
    assert api.load_policy(tmp_path / "on", "best").step == best["step"]


def play(overrides, q, count):
    experiment = plan_experiment(overrides)
    answer = lambda stacks: np.tile(q, (len(stacks), 1))  # noqa: E731
    return Arena(experiment.task, experiment.settings, cores=2).play(answer, count, 0, epsilon=0)


def test_e2_an_idle_policy_on_breakout_ends_at_the_limit():
    [game] = play({"env": "Breakout", "protocol": "nature"}, [1, 0, 0, 0], 1)
    assert (game.score, game.truncated, len(game.actions)) == (0, True, 18_000 // 4)


def test_e3_short_games_are_not_favoured():
    games = play({"env": own("ShortOrLong")}, [1, 0], 30)
    lengths = [np.random.default_rng(game.seed).choice([1, 40]) for game in games]
    assert [game.score for game in games] == lengths
    assert len({game.seed for game in games}) == 30


def test_a_game_is_the_same_on_a_used_emulator_as_on_a_new_one(invaders, monkeypatch):
    monkeypatch.setattr("dqn.evaluation.play.GAMES_AT_A_TABLE", 1)
    policy = api.load_policy(invaders)
    task, settings = policy.experiment.task, policy.experiment.settings
    used, new = (
        Arena(task, settings, cores).play(policy.q_values, 3, 0, epsilon=0.5, max_steps=200)
        for cores in (1, 3)
    )
    assert used == new
    assert all(game.score for game in used)


def test_e6_a_video_is_in_colour_and_in_real_time(invaders, command):
    keys = {"run": invaders, "episodes": 1, "max_steps": 30, "format": "json"}
    plain = json.loads(command("evaluate", keys).succeeds().out)
    recorded = json.loads(command("evaluate", keys, "video=true").succeeds().out)
    assert recorded["scores"] == plain["scores"]
    assert recorded["truncated"] == 1
    with av.open(recorded["video"]) as video:
        assert video.duration / av.time_base == pytest.approx(30 * 4 / 60)
        frames = np.stack([frame.to_ndarray(format="rgb24") for frame in video.decode()])
    assert frames.shape == (30, 420, 320, 3)
    assert np.ptp(frames[-1], axis=-1).max() > 100


def test_the_colour_twin_plays_the_same_game():
    overrides = {"env": "SpaceInvaders"}
    experiment = plan_experiment(overrides)
    [game] = play(overrides, [0, 1, 1, 1, 1, 1], 1)
    twin = experiment.task.make(1, experiment.settings.protocol, colour=True)
    twin.reset({0: game.seed})
    steps = [twin.send(np.array([action])) or twin.receive() for action in game.actions]
    assert sum(step.rewards[0] for step in steps) == game.score > 0
    assert steps[-1].terminated[0]
    assert len(list(Camera(experiment.task, experiment.settings).screens(game))) == len(steps)


WITHOUT_DQN = """
import json, sys, numpy, onnxruntime
model = onnxruntime.InferenceSession(sys.argv[1])
stacks = numpy.load(sys.argv[2])
outputs = [[o.tolist() for o in model.run(None, {"observations": stacks[:n]})] for n in (1, 7)]
assert not {"dqn", "torch"} & set(sys.modules)
print(json.dumps([outputs, model.get_modelmeta().custom_metadata_map]))
"""


def test_e7_an_exported_policy_runs_on_raw_frames_without_this_package(invaders, command, tmp_path):
    assert not command("export", {"run": invaders, "out": "p.onnx"}).succeeds().err
    stacks = np.random.default_rng(0).integers(256, size=(7, 4, 84, 84), dtype=np.uint8)
    np.save(tmp_path / "stacks.npy", stacks)
    line = [sys.executable, "-c", WITHOUT_DQN, "p.onnx", "stacks.npy"]
    outputs, facts = json.loads(subprocess.check_output(line, cwd=tmp_path))
    expected = api.load_policy(invaders).q_values(stacks)
    for q, actions in outputs:
        np.testing.assert_allclose(q, expected[: len(q)], atol=1e-4)
        assert actions == expected[: len(q)].argmax(1).tolist()
    assert json.loads(facts["action_names"])[:2] == ["NOOP", "FIRE"]
    assert json.loads(facts["preprocessing"])["frameskip"] == 4
    assert str(ROOT).encode() not in (tmp_path / "p.onnx").read_bytes()


def assert_exports(policy, observations, path):
    write_onnx(policy, path)
    q, _ = onnxruntime.InferenceSession(path).run(None, {"observations": observations})
    np.testing.assert_allclose(q, policy.q_values(observations), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("agent", [name for name in DEEP if name not in ("fast", "adam", "online")])
def test_every_family_is_evaluated_explained_and_exported(tmp_path, monkeypatch, agent):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, path, **how: path.touch())
    train(tmp_path / "run", tiny(own("Colour"), agent, steps=100))
    policy = api.load_policy(tmp_path / "run", trust=True)
    assert api.evaluate(policy, episodes=2)["scores"] == [30, 30]
    assert all(path.exists() for path in explain(policy, tmp_path, episodes=1, points=10))
    stacks = np.random.default_rng(0).integers(256, size=(3, *policy.observation_shape), dtype="u1")
    assert_exports(policy, stacks, tmp_path / "policy.onnx")


@pytest.mark.parametrize("agent", ["tabular", "adam"])
def test_a_finite_policy_keeps_its_units_and_its_allowed_actions(tmp_path, agent):
    learnt = train(tmp_path, {"env": "grid2x3", "agent": agent, "steps": 2000}).summary["Q"]
    policy, states = api.load_policy(tmp_path), np.array([[0], [4]])
    for q, state in zip(policy.q_values(states), ("0", "4"), strict=True):
        assert q[np.isfinite(q)] == pytest.approx(list(learnt[state].values()), abs=1e-3)
    assert_exports(policy, states, tmp_path / "policy.onnx")


def test_explain_draws_both_pictures(invaders, command, tmp_path):
    command("explain", {"run": invaders, "episodes": 1, "points": 40, "out": "figures"}).succeeds()
    for name in ("map", "trace"):
        assert np.asarray(Image.open(tmp_path / f"figures/{name}.png").convert("L")).std() > 30


def test_telling_moments_by_hand():
    q = np.ones((90, 2))
    q[5], q[30, 1], q[70] = 3, -4, -1
    q[50], q[60] = 2.5, -0.5
    assert telling_moments(q) == {
        5: "highest value",
        30: "the action matters most",
        50: "before the sharpest fall",
        70: "lowest value",
    }


def test_the_example_of_a_users_own_parts(tmp_path):
    file = ROOT / "examples/catch.py"
    parts = {
        "env": f"{file}:Catch",
        "agent.network": f"{file}:Torso",
        "agent.loss": f"{file}:log_cosh",
    }
    for steps in (2000, 10_000):
        run = train(tmp_path, parts | {"steps": steps})
    policy = api.load_policy(run.path, trust=True)
    assert api.evaluate(policy, episodes=20)["mean"] == 1
    board = np.zeros((5, 5), np.float32)
    board[3, 3] = board[4, 2] = 1
    assert policy.act(board) == 2
    assert_exports(policy, board[None, None], tmp_path / "policy.onnx")


@pytest.mark.parametrize("loss", ["squared", f"{ROOT}/examples/catch.py:log_cosh"])
def test_the_command_that_training_suggests_works(command, loss):
    overrides = tiny("CartPole-v1", steps=64) | {"agent.loss": loss, "log.quiet": False}
    said = command("train", overrides, "run_dir=my run").succeeds().out
    keys = shlex.split(said.partition("python -m dqn.evaluate")[2])
    assert ("trust=true" in keys) == (loss != "squared")
    command("evaluate", *keys).succeeds()


class Payload:
    def __reduce__(self):
        return open, ("ran", "w")


@pytest.mark.parametrize("name", ["evaluate", "explain", "export"])
def test_r8_nothing_runs_because_a_file_says_so(invaders, command, tmp_path, name):
    (tmp_path / "payload.py").write_text("open('ran', 'w')")
    run = shutil.copytree(invaders, tmp_path / "run")
    (run / "weights.safetensors").write_bytes(pickle.dumps(Payload()))
    command(name, "run=run").refuses("weights.safetensors")

    config = yaml.safe_load((invaders / "config.yaml").read_text())
    for change in (
        {"env": "payload.py:Env-v0"},
        {"agent": config["agent"] | {"loss": "payload.py:f"}},
    ):
        (run / "config.yaml").write_text(yaml.safe_dump(config | change))
        command(name, "run=run").refuses("payload.py", "trust=true")
    command("train", "run_dir=run").refuses("payload.py")
    (run / "config.yaml").write_text("!!python/object/apply:builtins.open [ran, w]")
    command(name, "run=run").refuses("config.yaml")
    assert not (tmp_path / "ran").exists()


def test_what_cannot_be_done_is_refused_by_name(invaders, command, tmp_path):
    command("evaluate", "run=nowhere").refuses("nowhere", "not a run")
    command("evaluate", {"run": invaders}, "checkpoint=best").refuses("best.safetensors")
    train(tmp_path / "table", {"env": "farm", "agent": "tabular", "steps": 10})
    command("evaluate", "run=table", "video=true").refuses("no picture")
    command("explain", "run=table").refuses("no hidden layer")
    policy = api.load_policy(invaders)
    with pytest.raises(UserError, match="raw pixels"):
        policy.q_values(torch.rand(1, 4, 84, 84))
    with pytest.raises(UserError, match="from 0 to 255"):
        policy.act(torch.rand(4, 84, 84))
    with pytest.raises(UserError, match=r"\(4, 84, 84\)"):
        policy.act(np.zeros((210, 160, 3), np.uint8))
    with pytest.raises(UserError, match=r"pip install --editable '.*\[analysis\]'"):
        require_extra("analysis", "a_module_that_is_not_there")
