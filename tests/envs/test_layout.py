"""What an observation space is taken for, and that its parts reach the network unchanged."""

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

from dqn.envs.actions import Actions
from dqn.envs.interface import EnvSpec
from dqn.envs.layout import lay_out, usual_reading
from dqn.envs.observations import MisfitError, frame_reader
from dqn.errors import UserError
from dqn.networks.mixed import take_apart
from dqn.replay.shifts import shift_randomly


def bytes_of(*shape):
    return Box(0, 255, shape, np.uint8)


def understood(space):
    return lay_out("e", space, usual_reading("e", space))


@pytest.mark.parametrize(
    ("space", "picture", "vector"),
    [
        (bytes_of(210, 160, 3), (3, 210, 160), ()),
        (bytes_of(3, 60, 80), (3, 60, 80), ()),
        (bytes_of(4, 84, 84), (4, 84, 84), ()),
        (Box(0, 1, (4, 84, 84)), (4, 84, 84), ()),
        (Box(0, 1, (84, 84)), (84, 84), ()),
        (bytes_of(4, 84, 84, 3), (4, 3, 84, 84), ()),
        (Box(0, 1, (10, 10, 4), bool), (4, 10, 10), ()),
        (bytes_of(7, 7, 3), (3, 7, 7), ()),
        (Box(0, 1, (8, 8, 12)), (12, 8, 8), ()),
        (MultiBinary((6, 7, 2)), (2, 6, 7), ()),
        (Box(-1, 1, (3, 3), np.int64), (3, 3), ()),
        (Box(-np.inf, np.inf, (5, 5)), (), (5, 5)),
        (Box(0, np.tile(np.float32([1, 2, 3, 4]), (4, 1))), (), (4, 4)),
        (bytes_of(4, 128), (), (4, 128)),
        (Dict(a=Discrete(4), b=bytes_of(7, 7, 3)), (3, 7, 7), (4,)),
        (Dict(a=bytes_of(7, 7, 3)), (3, 7, 7), ()),
        (Tuple([Discrete(4), Box(0, 1, (2, 2))]), (), (8,)),
    ],
)
def test_a_space_is_read_by_its_shape(space, picture, vector):
    assert understood(space)[:2] == (picture, vector)


@pytest.mark.parametrize(
    "space",
    [
        Box(0, 1, (10, 10, 10), bool),
        Box(0, 1, (5, 6, 7)),
        Box(-np.inf, np.inf, (60, 40)),
        Dict(left=bytes_of(40, 40), right=bytes_of(40, 40)),
    ],
)
def test_an_ambiguous_space_is_refused_with_the_key_that_settles_it(space):
    with pytest.raises(UserError, match="observation=vector"):
        understood(space)
    assert not lay_out("e", space, "vector").picture


def test_the_key_says_which_axis_holds_the_channels():
    space = Box(0, 1, (5, 6, 7))
    assert lay_out("e", space, "channels_first").picture == (5, 6, 7)
    assert lay_out("e", space, "channels_last").picture == (7, 5, 6)
    with pytest.raises(UserError, match="observation=channels_last needs one Box"):
        lay_out("e", Box(0, 1, (4,)), "channels_last")


@pytest.mark.parametrize("box", [bytes_of(5, 5, 3), Box(-1, 1, (5, 5, 3))])
def test_the_parts_of_a_frame_come_back_exactly(box):
    space = Dict(a=Discrete(2), b=Dict(view=box), c=Box(-1e6, 1e6, (2,)), seed=0)
    layout, seen = understood(space)._replace(mask=3), space.sample()
    read = frame_reader(space, EnvSpec(layout.frame_shape, layout.dtype, (), layout=layout))
    stacks = torch.as_tensor(read(seen, np.array([True, False, True])))[None, None]
    picture, vector, _ = take_apart(layout, stacks)
    assert np.array_equal(picture[0, 0], seen["b"]["view"].transpose(2, 0, 1))
    assert vector[0, 0].tolist() == [*np.eye(2)[seen["a"]], *seen["c"]]
    assert stacks[0, 0, -3:].tolist() == [0, 1, 0]

    moved = shift_randomly(stacks, 2, np.random.default_rng(0), layout.picture)
    alone = shift_randomly(picture, 2, np.random.default_rng(0))
    assert torch.equal(moved[..., :75], alone.flatten(2))
    assert torch.equal(moved[..., 75:], stacks[..., 75:])


@pytest.mark.parametrize(
    "mask", [([0, 1], [1, 0, 1]), np.array([0, 1, 1, 0, 1]), np.array([[0, 0, 0], [1, 0, 1]])]
)
def test_a_mask_may_be_for_each_axis_or_for_each_combination(mask):
    actions = Actions("e", MultiDiscrete([2, 3], start=[1, -1]))
    assert [actions.names[i] for i in np.flatnonzero(actions.allowed(mask))] == ["2,-1", "2,1"]


@pytest.mark.parametrize("mask", [None, [1, 1], [0, 2, 1], [0, -np.inf, 0], "all"])
def test_a_mask_that_would_be_misread_is_refused(mask):
    with pytest.raises(MisfitError, match="action_mask=false"):
        Actions("e", Discrete(3)).allowed(mask)
