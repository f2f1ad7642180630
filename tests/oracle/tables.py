"""Small MDPs as Gymnasium environments, whose tables the learner never sees."""

import gymnasium
import numpy as np
from gymnasium import spaces

from tests.oracle import cases

SIDE = 36


class Table(gymnasium.Env):
    """One-hot states. `moves` is [state, action, successor]; a further successor is the end."""

    moves: np.ndarray
    rewards: np.ndarray
    limit, scale = 100, 1.0

    def __init__(self):
        self.states = len(self.rewards)
        self.start = np.eye(self.states)[0]
        self.action_space = spaces.Discrete(self.rewards.shape[1])
        self.observation_space = spaces.Box(0, 1, (self.states,), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.steps = self.draw(self.start), 0
        return self.observe(self.state), {}

    def step(self, action):
        reward = self.scale * self.pay(self.rewards[self.state, action])
        self.state, self.steps = self.draw(self.moves[self.state, action]), self.steps + 1
        over = self.state == self.states
        return self.observe(self.state), reward, over, self.steps == self.limit, {}

    def draw(self, chances):
        return int(chances.cumsum()[:-1].searchsorted(self.np_random.random(), "right"))

    def pay(self, mean):
        return mean

    def observe(self, state):
        return (np.arange(self.states) == state).astype(np.float32)

    def q_star(self, gamma):
        q = np.zeros_like(self.rewards)
        for _ in range(int(40 / (1 - gamma))):
            q = self.scale * self.rewards + gamma * self.moves[..., : self.states] @ q.max(1)
        return q

    def learnt(self, policy):
        return policy.q_values(np.stack([self.observe(s) for s in range(self.states)])[:, None])


class Farm(Table):
    moves = np.array([[[0.1, 0.9], [0.9, 0.1]]] * 2)
    rewards = np.array([[100.0, 0], [10, 0]])


class Growing(Farm):
    def pay(self, mean):
        return mean * self.steps


class Jackpot(Table):
    """Action 1 pays 1 and leads on, and the others lead back. The last step pays a million.

    Random play gets there once in 7 million steps.
    """

    moves = np.eye(15)[[[0, state + 1, 0] for state in range(14)]]
    rewards = np.array([[0, 1.0, 0]] * 13 + [[0, 1e6, 0]])


class Chain(Table):
    """Each of 12 states has its own way on, and other actions lead back. Only the end pays.

    Random play takes 800,000 steps to get there.
    """

    right = np.eye(3, dtype=int)[[0, 2, 1, 1, 0, 2, 2, 0, 1, 0, 0, 2]]
    moves = np.eye(13)[right * np.arange(1, 13)[:, None]]
    rewards = moves[..., -1]


class NoisyPictures(Table):
    """The MDP of cases.py, drawn as stripes. As on Atari, a reward is -1, 0 or 1."""

    moves, rewards, limit = cases.MOVES, cases.REWARDS, cases.TIME_LIMIT

    def __init__(self):
        super().__init__()
        self.start = cases.START
        self.observation_space = spaces.Box(0, 255, (SIDE, SIDE), np.uint8)

    def pay(self, mean):
        return np.sign(mean) * (self.np_random.random() < abs(mean))

    def observe(self, state):
        return (255 * (np.indices((SIDE, SIDE))[state % 2] % (3 + state) == 0)).astype(np.uint8)
