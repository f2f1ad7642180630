"""Against the real emulator. These also pin what the code assumes about ALE."""

import ale_py
import numpy as np
import pytest

from dqn.envs.atari import AtariEnvs
from dqn.envs.atari_names import playable_games
from dqn.envs.resumable import ResumableEnvs
from dqn.envs.tasks import AtariTask, find_task
from dqn.published.games import game_set
from dqn.training.experiment import plan_experiment


def breakout(count=1, **changes):
    rules = {"sticky": 0.25, "noop_starts": 0, "limit_frames": 108_000} | changes
    return AtariEnvs("breakout", count, **rules)


def step(envs, *actions):
    envs.send(np.array(actions))
    return envs.receive()


@pytest.mark.parametrize(
    ("spelling", "protocol"),
    [
        ("SpaceInvaders", "sticky"),
        ("space_invaders", "sticky"),
        ("Space Invaders", "sticky"),
        ("ALE/SpaceInvaders-v5", "sticky"),
        ("SpaceInvadersNoFrameskip-v4", "nature"),
        ("SpaceInvadersDeterministic-v4", "nature"),
        ("SpaceInvaders-v0", "sticky"),
    ],
)
def test_l6_ten_steps_are_forty_frames_by_any_spelling(spelling, protocol):
    experiment = plan_experiment({"env": spelling})
    assert (experiment.settings.env, experiment.settings.protocol.name) == (
        "SpaceInvaders",
        protocol,
    )
    envs = experiment.task.make(1, experiment.settings.protocol)
    envs.reset({0: 1})
    step(envs, 0)
    before = envs.emulated_frames[0]
    for _ in range(10):
        step(envs, 0)
    assert envs.emulated_frames[0] - before == 40


@pytest.mark.parametrize(
    ("spelling", "name"),
    [("Q*bert", "Qbert"), ("Ms. Pac-Man", "MsPacman"), ("Montezuma's Revenge", "MontezumaRevenge")],
)
def test_box_titles(spelling, name):
    assert find_task(spelling).name == name


def test_an_exact_gymnasium_id_beats_a_game_of_that_name():
    assert not isinstance(find_task("Blackjack-v1"), AtariTask)
    assert isinstance(find_task("Blackjack"), AtariTask)


def test_all_104_games_load_and_the_sets_are_among_them():
    games = playable_games()
    assert len(games) == 104
    assert all(len(find_task(game).spec.action_names) >= 3 for game in games)
    for size in (7, 26, 49, 57):
        assert len(set(game_set(f"atari{size}")) & set(games)) == size


def test_rewards_lives_and_the_end_are_those_of_the_plain_emulator():
    plain = ale_py.ALEInterface()
    plain.setFloat("repeat_action_probability", 0.0)
    plain.loadROM(str(ale_py.roms.get_rom_path("space_invaders")))
    plain.reset_game()
    envs = AtariEnvs("space_invaders", 1, sticky=0, noop_starts=0, limit_frames=108_000)
    envs.reset({0: 0})
    score = lost = 0
    while not plain.game_over():
        ours = step(envs, 1)
        assert ours.rewards[0] == sum(plain.act(ale_py.Action.FIRE) for _ in range(4))
        assert ours.terminated[0] == plain.game_over()
        score, lost = score + ours.rewards[0], lost + ours.lost_life[0]
    assert score > 100  # so rewards are not clipped
    assert lost == 2  # the third is the game's end


def test_a_time_limit_gives_the_last_frame_and_a_new_game():
    cut, going = breakout(limit_frames=80), breakout()
    first = cut.reset({0: 5})
    going.reset({0: 5})
    for _ in range(20):
        ours, theirs = step(cut, 2), step(going, 2)
    assert (ours.truncated[0], ours.terminated[0]) == (True, False)
    assert (ours.final_frames == theirs.frames).all()
    assert (ours.frames == first).all()
    assert (ours.frames != ours.final_frames).any()


def test_an_action_out_of_range_raises_where_ale_would_hang():
    envs = breakout()
    envs.reset({0: 0})
    with pytest.raises(ValueError, match="Actions"):
        envs.send(np.array([4]))


def test_l9_neighbouring_seeds_share_no_stream():
    def films(seed):
        envs = ResumableEnvs(breakout(3), seed, 100)
        envs.restart()
        frames = [envs.step(np.full(3, 1 + i % 3)).frames for i in range(60)]
        return {np.stack(frames)[:, env].tobytes() for env in range(3)}

    assert films(3) == films(3)
    assert len(films(3) | films(4)) == 6


@pytest.mark.parametrize("noop_starts", [0, 30])
def test_a_game_with_sticky_actions_is_restored_exactly(noop_starts):
    actions = np.random.default_rng(0).integers(4, size=(700, 2))
    straight, restored = (
        ResumableEnvs(breakout(2, noop_starts=noop_starts), 0, reseed_after_steps=200)
        for _ in range(2)
    )
    straight.restart()
    for row in actions[:500]:
        straight.step(row)
    state = straight.state()
    assert state["lifetimes"].min() > 1
    assert len(set(state["lengths"])) == 2
    assert restored.restore(state)
    for row in actions[500:]:
        ours, theirs = restored.step(row), straight.step(row)
        assert all((a == b).all() for a, b in zip(ours[:5], theirs[:5], strict=True))
