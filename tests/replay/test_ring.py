import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dqn.envs.interface import EnvSpec, FrameStack
from dqn.replay.ring import Ring, Row
from dqn.replay.samplers import Shuffled, Uniform

SPEC = EnvSpec((1,), "int64", ("a", "b", "c"))
GOES_ON, LOST_LIFE, GAME_OVER, CUT = range(4)


def row(reward, ending, frame, final=0):
    stop, reset = ending in (LOST_LIFE, GAME_OVER), ending in (GAME_OVER, CUT)
    return Row(*(np.array([x]) for x in (0, reward, stop, reset, [frame], [final])))


def one_env_ring(first_frame, *rows):
    ring = Ring(SPEC, envs=1, capacity=20, stack=2)
    ring.begin_games(np.array([[first_frame]]))
    for each in rows:
        ring.append(each)
    return ring


def test_l2_a_time_limit_bootstraps_from_the_true_last_frame():
    rows = [row(0, GOES_ON, frame) for frame in (1, 2, 3, 4)] + [row(0, CUT, 100, final=5)]
    ring, last = one_env_ring(0, *rows, row(0, GOES_ON, 101)), np.array([4])
    assert ring.next_observations(last).flatten().tolist() == [4, 5]
    assert ring.returns(last, 1, 0.9).discounts == pytest.approx(0.9)
    assert ring.observations(last + 1).flatten().tolist() == [0, 100]


def test_l4_a_cut_ends_the_sum_but_not_the_bootstrap():
    ring = one_env_ring(0, row(1, GOES_ON, 1), row(1, CUT, 7, final=2), row(100, GOES_ON, 8))
    returns = ring.returns(np.array([0]), 3, 0.5)
    assert (returns.rewards[0], returns.discounts[0]) == (1.5, 0.25)


def test_a_sum_ends_before_the_first_step_that_may_not_join_it():
    ring = one_env_ring(0, *[row(reward, GOES_ON, 1) for reward in (1, 2, 4, 8)])
    returns = ring.returns(np.array([0, 1, 2]), 4, 0.5, lambda steps: steps != 2)
    assert [field.tolist() for field in returns] == [[2, 2, 8], [0.25, 0.5, 0.25], [1, 1, 3]]


def test_what_follows_a_step_ends_with_its_game():
    rows = [row(0, GOES_ON, 2), row(0, GOES_ON, 3), row(0, GAME_OVER, 10), row(0, GOES_ON, 11)]
    ring = one_env_ring(
        1, *(each._replace(actions=np.array([i % 3])) for i, each in enumerate(rows))
    )
    stacks, actions, valid = ring.following(np.array([0, 1, 3]), 3)
    assert valid.tolist() == [[True, True, False], [True, False, False], [False] * 3]
    assert stacks[valid].squeeze(-1).tolist() == [[1, 2], [2, 3], [2, 3]]
    assert actions[valid].tolist() == [0, 1, 1]


def test_beginning_new_games_cuts_those_in_play():
    ring = one_env_ring(1, row(1, GOES_ON, 2))
    ring.begin_games(np.array([[50]]))
    ring.append(row(100, GOES_ON, 51))
    assert ring.returns(np.array([0]), 3, 0.5).rewards[0] == 1
    assert ring.next_observations(np.array([0, 1])).squeeze(-1).tolist() == [[1, 2], [50, 51]]


def assert_equals_naive_buffer(endings, capacity, stack, n):
    """`endings` is [rows, envs]. The naive buffer keeps whole stacks, as lists, for ever."""
    envs = len(endings[0])
    numbers = iter(range(1, 10**6))
    fresh = lambda: np.array([[next(numbers)] for _ in range(envs)])  # noqa: E731
    ring, frames, naive = Ring(SPEC, envs, capacity, stack), fresh(), []
    ring.begin_games(frames)
    actor_stack = FrameStack(frames, stack)
    seen = [[0] * (stack - 1) + [frame] for frame in frames[:, 0].tolist()]
    for ending in np.array(endings):
        assert actor_stack.observations[..., 0].tolist() == seen
        after, first, rewards = fresh(), fresh(), fresh()[:, 0] % 7
        resets, stops = np.isin(ending, (GAME_OVER, CUT)), np.isin(ending, (LOST_LIFE, GAME_OVER))
        frames = np.where(resets[:, None], first, after)
        ring.append(Row(rewards % 3, rewards, stops, resets, frames, after))
        actor_stack.push(frames, resets)
        for env in range(envs):
            following = [*seen[env][1:], after[env, 0]]
            naive.append((seen[env], rewards[env], following, ending[env]))
            seen[env] = [0] * (stack - 1) + [first[env, 0]] if resets[env] else following

    assert len(ring.stored) >= min(capacity, len(naive))
    assert ring.stored.stop == len(naive)
    steps = np.array(ring.stored)
    returns = ring.returns(steps, n, 0.5)
    observations, nexts = ring.observations(steps), ring.next_observations(returns.last_steps)
    for i, step in enumerate(steps):
        total, discount = 0.0, 1.0
        for _, reward, following, ending in naive[step::envs][:n]:  # noqa: B007
            total, discount = total + discount * reward, discount * 0.5
            if ending != GOES_ON:
                break
        discount *= ending not in (LOST_LIFE, GAME_OVER)
        assert observations[i, :, 0].tolist() == naive[step][0]
        assert ring.actions(steps)[i] == naive[step][1] % 3
        assert (returns.rewards[i], returns.discounts[i]) == (total, discount)
        if discount:
            assert nexts[i, :, 0].tolist() == following


@given(
    endings=st.integers(1, 3).flatmap(
        lambda envs: st.lists(
            st.lists(st.sampled_from([0, 0, 0, 1, 2, 3]), min_size=envs, max_size=envs),
            min_size=1,
            max_size=30,
        )
    ),
    capacity=st.integers(1, 24),
    stack=st.integers(1, 4),
    n=st.integers(1, 5),
)
def test_every_stored_step_equals_a_naive_buffers(endings, capacity, stack, n):
    assert_equals_naive_buffer(endings, capacity, stack, n)


@pytest.mark.parametrize("rows", range(1, 31))
def test_l3_episodes_of_1_2_and_7_steps_in_a_ring_that_wraps(rows):
    column = [CUT, GOES_ON, GAME_OVER, *[GOES_ON] * 6, CUT, GAME_OVER, GOES_ON, CUT] * 3
    endings = np.array([column[:rows], column[3 : 3 + rows], column[7 : 7 + rows]]).T
    assert_equals_naive_buffer(endings, capacity=27, stack=4, n=3)


def test_l3_every_stored_step_is_drawn_evenly_the_newest_included():
    ring = one_env_ring(0, *[row(0, GOES_ON, 1)] * 29, row(1, GAME_OVER, 0))
    counts = np.bincount(Uniform(ring, seed=0).draw(0, 40_000)[0])
    assert not counts[:10].any()
    assert counts[10:] == pytest.approx(np.full(20, 2000), rel=0.1)


def test_shuffled_draws_each_step_once_an_epoch_however_it_is_asked():
    sampler = Shuffled(one_env_ring(0, *[row(0, GOES_ON, 1)] * 30), seed=0)
    steps = np.concatenate([sampler.draw(before, 15)[0] for before in range(0, 60, 15)])
    assert steps.tolist() == sampler.draw(0, 60)[0].tolist()
    assert (np.sort(steps.reshape(3, 20)) == np.arange(10, 30)).all()
    assert steps[:20].tolist() != steps[20:40].tolist()
