import json
import shlex

import numpy as np
import pytest

from dqn import api, pretrained
from dqn.cli.overrides import read_overrides
from dqn.errors import UserError
from dqn.published.games import game_set, human_normalized
from dqn.settings.run import TrainKeys
from dqn.training.experiment import plan_experiment
from tests.support.runs import snapshot, summary, train


def test_the_seven_games_ship_in_under_ten_megabytes():
    assert pretrained.names() == sorted(game_set("atari7"))
    assert sum(map(len, snapshot(pretrained.FOLDER).values())) < 10**7


@pytest.mark.parametrize("game", pretrained.names())
def test_each_has_its_score_and_the_command_that_gives_its_settings(game, tmp_path):
    stored, facts = api.load_policy(f"pretrained:{game}"), summary(pretrained.FOLDER / game)
    typed = read_overrides(TrainKeys, shlex.split(facts["command"])[3:])
    again = plan_experiment(typed | {"device": "cpu"}, tmp_path).settings
    assert again.learning_keys() == stored.experiment.settings.learning_keys()
    assert stored.step == facts["evaluation"]["step"] >= again.steps
    assert human_normalized(game, facts["evaluation"]["mean"]) > 0.01


def test_the_weights_play_as_well_as_is_recorded():
    recorded = summary(pretrained.FOLDER / "SpaceInvaders")["evaluation"]["mean"]
    policy = api.load_policy("pretrained:space_invaders")
    assert api.evaluate(policy, episodes=4, seed=1)["mean"] > recorded / 2


def test_every_reader_takes_one_and_none_writes_into_the_package(command, tmp_path):
    before, run = snapshot(pretrained.FOLDER), "pretrained:Pong"
    scored = command(
        "evaluate", f"run={run}", "episodes=1", "max_steps=9", "video=true", "format=json"
    )
    assert json.loads(scored.succeeds().out)["video"] == "pretrained-Pong/video.mp4"
    command("export", f"run={run}").succeeds()
    command("export", f"run={run}", "what=replay").refuses("without its replay")
    command("report", f"runs={run}", "panels=false").succeeds()
    assert (tmp_path / "pretrained-Pong/policy.onnx").exists()

    stacks = np.random.default_rng(0).integers(256, size=(2, 4, 84, 84), dtype=np.uint8)
    started = train(tmp_path / "new", {"env": "Pong", "start_from": run, "steps": 1})
    np.testing.assert_array_equal(
        *(api.load_policy(r).q_values(stacks) for r in (run, started.path))
    )

    for keys in (
        {"run_dir": run},
        {"run_dir": str(pretrained.FOLDER / "Pong")},
        {"fork_from": run},
        {"agent.offline": run},
    ):
        with pytest.raises(UserError, match="use start_from"):
            api.train(overrides=keys)
    assert snapshot(pretrained.FOLDER) == before


def test_a_game_that_has_none_is_refused_with_the_list(command):
    command("evaluate", "run=pretrained:Pnog").refuses("Did you mean Pong?", "Seaquest")
