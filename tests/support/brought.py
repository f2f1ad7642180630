"""Environments and wrappers of the kinds that users bring, each with a known right answer."""

import gymnasium
import numpy as np
import torch
from gymnasium import spaces


class Cue(gymnasium.Env):
    """One choice, which pays if it names the lit half of the picture, or with `flip` the other."""

    action_space = spaces.Discrete(2)

    def __init__(self, shape=(6, 6, 2), dtype="bool", high=1, beside=False, masked=False):
        self.box = self.observation_space = spaces.Box(0, high, tuple(shape), np.dtype(dtype).type)
        if beside:
            self.observation_space = spaces.Dict(flip=spaces.Box(-1, 1, (1,)), view=self.box)
        self.beside, self.info = beside, {"action_mask": [1, 1]} if masked else {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.flip = self.np_random.integers(2, size=2) * (1, self.beside)
        return self.observe(), self.info

    def step(self, action):
        return self.observe(), float(action == self.cue ^ self.flip), True, False, self.info

    def observe(self):
        view = np.zeros(self.box.shape, self.box.dtype)
        np.array_split(view, 2, axis=1)[self.cue][:] = self.box.high.max()
        return {"flip": np.float32([self.flip - 0.3]), "view": view} if self.beside else view


class Doors(gymnasium.Env):
    """Two rooms that look alike. In each, action 0 would pay 1 and action 1 pays 0.25.

    Action 0 leads to the room where both are allowed, and action 1 to one that allows only 1.
    Action 2 is never allowed.
    """

    observation_space, action_space = spaces.Discrete(2), spaces.Discrete(3)

    def __init__(self, stuck=False):
        self.stuck = stuck

    def reset(self, *, seed=None, options=None):
        self.inside, self.mask = 0, [1, 1, 0]
        return 0, self.told()

    def step(self, action):
        assert self.mask[action], "a forbidden action was taken"
        if self.inside:
            self.mask = [0, 0, 0]
            return 1, [1.0, 0.25][action], True, False, self.told()
        self.inside, self.mask = 1, [1 - action, 1 - self.stuck, 0]
        return 1, 0.0, False, False, self.told()

    def told(self):
        return {"action_mask": np.int8(self.mask)}


class LateDoors(Doors):
    def told(self):
        return super().told() if self.inside else {}


class AskedDoors(Doors):
    def told(self):
        return {}

    def action_masks(self):
        return np.array(self.mask, bool)


class Maze(Cue):
    """Long games of noise, in which a random half of the actions is forbidden."""

    action_space = spaces.MultiDiscrete([2, 3])

    def observe(self):
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        self.allowed = np.int8([1, 1]), self.np_random.permutation(np.int8([0, 0, 1]))
        self.info = {"action_mask": self.allowed}
        return self.observation_space.sample()

    def step(self, action):
        assert self.allowed[1][action[1]], "a forbidden action was taken"
        seen, ends = self.observe(), self.np_random.random(2) < 0.05
        return seen, float(action[0]), *ends, self.info


class Dials(gymnasium.Env):
    """Only the setting (2, -1) pays."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    observation_space = spaces.Box(0, 1, (1,))

    def __init__(self, counts=(2, 3), render_mode=None):
        self.action_space = spaces.MultiDiscrete(counts, start=[1, -1])

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        assert action in self.action_space
        return np.zeros(1, np.float32), float(action.tolist() == [2, -1]), True, False, {}

    def render(self):
        return np.full((4, 4, 3), 0.5)


class Times(gymnasium.RewardWrapper):
    def __init__(self, env, factor=2):
        super().__init__(env)
        self.factor = factor

    def reward(self, reward):
        return self.factor * reward


class Plus(Times):
    def reward(self, reward):
        return reward + self.env.factor


class ShapeChecked(torch.nn.Flatten):
    """A torso that gets what it was told to expect."""

    def __init__(self, shape):
        super().__init__()
        self.shape = shape

    def forward(self, stacks):
        assert stacks.shape[1:] == self.shape
        return super().forward(stacks).float()
