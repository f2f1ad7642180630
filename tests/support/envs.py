"""Small environments and networks whose right answers are known. Runs name them as file.py:Name."""

import os
import time

import gymnasium
import numpy as np
import torch
from gymnasium import spaces

SIDE = 36


class Constant(gymnasium.Env):
    """One state, reward 1, and a time limit of 5 steps."""

    observation_space = spaces.Box(0, 1, (1,), np.float32)
    action_space = spaces.Discrete(2)
    limit, reward = 5, 1.0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.observe(), {}

    def step(self, action):
        self.steps += 1
        return self.observe(), self.reward, False, self.steps == self.limit, {}

    def observe(self):
        return np.ones(1, np.float32)


class Endless(Constant):
    """Pictures of noise, for ever."""

    observation_space = spaces.Box(0, 255, (SIDE, SIDE), np.uint8)
    limit = None

    def observe(self):
        return self.np_random.integers(256, size=(SIDE, SIDE), dtype=np.uint8)


class Colour(Endless):
    observation_space = spaces.Box(0, 255, (SIDE, SIDE + 4, 3), np.uint8)
    limit = 30

    def observe(self):
        return self.np_random.integers(256, size=self.observation_space.shape, dtype=np.uint8)


class Unseeded(Constant):
    limit = 50

    def observe(self):
        return np.random.default_rng().random(1, np.float32)


class NanReward(Constant):
    reward = float("nan")


class Crashes(Constant):
    def step(self, action):
        os.abort()


class Slow(Constant):
    limit = None

    def step(self, action):
        time.sleep(0.0005)
        return super().step(action)


class ShortOrLong(Constant):
    """Half of the games last 1 step and half last 40. The score is the length."""

    def reset(self, *, seed=None, options=None):
        found = super().reset(seed=seed)
        self.limit = self.np_random.choice([1, 40])
        return found


class Telling(Constant):
    def step(self, action):
        return *super().step(action)[:4], {"step": self.steps}


class Costly(Constant):
    """A long game, in which each step costs 1 or 2."""

    limit = None
    length = 5_000

    def step(self, action):
        observation, *_ = super().step(action)
        return observation, -1.0 - action, self.steps == self.length, False, {}


class Longer(Costly):
    length = 30_000


class Drawn(gymnasium.Env):
    """A cue, a corridor, then a choice that the cue decides. Only the first picture differs."""

    observation_space = spaces.Box(0, 255, (SIDE, SIDE), np.uint8)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.place = self.np_random.integers(2), 0
        return self.picture(self.cue, 0), {}

    def step(self, action):
        self.place += 1
        over = self.place == 3
        reward = (1.0 if action == self.cue else -1.0) if over else 0.0
        return self.picture(self.cue, self.place), reward, over, False, {}

    @staticmethod
    def picture(cue, place):
        picture = np.zeros((SIDE, SIDE), np.uint8)
        columns = slice(18 * cue, 18 * cue + 18) if place == 0 else slice(None)
        picture[9 * place : 9 * place + 9, columns] = 255
        return picture


class OneHot(torch.nn.Module):
    """With no hidden layer, this makes the network a table for an MDP of up to 8 states."""

    def __init__(self, shape):
        super().__init__()

    def forward(self, states):
        return (states[:, -1:] == torch.arange(8, device=states.device)).float()
