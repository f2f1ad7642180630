import os

import numpy as np
import pygame
import pytest

from dqn import api
from dqn.analysis.live import window
from dqn.analysis.live.controls import Controls
from dqn.analysis.live.game import LiveGame
from dqn.evaluation.play import Arena
from tests.support.runs import tiny, train, unseen

INVADERS = ("NOOP", "FIRE", "RIGHT", "LEFT", "RIGHTFIRE", "LEFTFIRE")


@pytest.fixture(scope="module")
def breakout(tmp_path_factory):
    return train(tmp_path_factory.mktemp("run"), tiny("Breakout", steps=200)).path


def live(run, epsilon=0.0):
    return LiveGame(lambda: api.load_policy(run), "last", 0, epsilon)


def press(*keys):
    return [pygame.event.Event(pygame.KEYDOWN, key=key) for key in keys]


def watch_with(monkeypatch, game, script):
    """One list of events for each frame."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    frames = iter([*script, press(pygame.K_p, pygame.K_ESCAPE)])
    monkeypatch.setattr(pygame.event, "get", lambda: next(frames))
    return list(window.watch(game, speed=1000, max_steps=None))


def test_it_shows_the_q_of_the_states_that_evaluation_meets(breakout):
    game, seen = live(breakout), []
    experiment = game.policy.experiment
    Arena(experiment.task, experiment.settings).play(
        lambda stacks: seen.append(game.policy.q_values(stacks)) or seen[-1], 1, 0, 0.0, 30
    )
    for q in seen:
        np.testing.assert_array_equal(game.q, q[0])
        game.step(game.choice)
    assert game.screen.shape == (210, 160, 3)
    assert game.values[:30] == [q.max() for q in seen]


def test_it_is_paused_and_stepped_and_the_viewer_takes_the_controls(monkeypatch, breakout):
    game, taken = live(breakout), []
    step = game.step
    game.step = lambda action: (taken.append(game.policy.action_names[action]), step(action))
    release = [pygame.event.Event(pygame.KEYUP, key=pygame.K_SPACE)]
    script = [
        press(pygame.K_p),
        [],
        press(pygame.K_TAB, pygame.K_n),
        [],
        press(pygame.K_SPACE, pygame.K_n) + release,
        press(pygame.K_LEFT, pygame.K_p),
        [],
    ]
    watch_with(monkeypatch, game, script)
    assert taken == ["NOOP", "FIRE", "LEFT", "LEFT"]
    assert len(game.values) == 5


@pytest.mark.parametrize(
    ("actions", "keys", "expected"),
    [
        (INVADERS, [pygame.K_LEFT, pygame.K_SPACE], "LEFTFIRE"),
        (INVADERS, [pygame.K_UP, pygame.K_RIGHT], "RIGHT"),
        (INVADERS, [pygame.K_DOWN], "NOOP"),
        (("0", "1", "2"), [pygame.K_2, pygame.K_7], "2"),
    ],
)
def test_keys_give_the_nearest_action_that_the_game_has(actions, keys, expected):
    controls = Controls(actions)
    for event in press(*keys):
        controls.hear(event)
    assert actions[controls.take_action()] == expected


def test_each_game_has_the_newest_weights_of_a_run_in_progress(tmp_path):
    train(tmp_path, tiny("CartPole-v1", steps=64))
    game = live(tmp_path)
    train(tmp_path, tiny("CartPole-v1", steps=256))
    game.step(game.choice)
    assert game.policy.step == 64
    game.restart()
    assert game.policy.step == 256


def test_the_command_prints_whole_games_and_ends_at_max_steps(command, tmp_path):
    train(tmp_path / "run", tiny("CartPole-v1", steps=64))
    played = command("play", "run=run", "max_steps=200", "speed=100", "epsilon=1", prepare=unseen)
    scores = [float(line.split()[-1]) for line in played.succeeds().out.splitlines()]
    assert len(scores) > 2
    assert sum(scores) <= 200


def test_without_a_display_or_a_picture_it_says_so(command, breakout, tmp_path):
    command("play", f"run={breakout}", prepare=headless).refuses("no display", "video=true")
    train(tmp_path / "farm", {"env": "farm", "agent": "tabular", "steps": 100})
    command("play", "run=farm", prepare=unseen).refuses("no picture")


def headless():
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "SDL_VIDEODRIVER"):
        os.environ.pop(name, None)
