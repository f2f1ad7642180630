"""Your own environment, network and loss, in one file:

  python -m dqn.train env=examples/catch.py:Catch agent.network=examples/catch.py:Torso \\
      agent.loss=examples/catch.py:log_cosh steps=10000 run_dir=runs/catch
  python -m dqn.evaluate run=runs/catch trust=true
"""

import math
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import softplus

Board = NDArray[np.float32]
SIDE = 5


class Catch(gymnasium.Env[Board, Any]):
    """A ball falls; move the paddle under it for 1, or miss it for -1."""

    observation_space = gymnasium.spaces.Box(0, 1, (SIDE, SIDE), np.float32)
    action_space = gymnasium.spaces.Discrete(3)  # left, stay, right

    def reset(
        self, *, seed: int | None = None, options: Any = None
    ) -> tuple[Board, dict[str, Any]]:
        super().reset(seed=seed)  # drawing only from self.np_random makes resuming exact
        self.row, self.column, self.paddle = 0, self.np_random.integers(SIDE), SIDE // 2
        return self.board(), {}

    def step(self, action: int) -> tuple[Board, float, bool, bool, dict[str, Any]]:
        self.paddle = min(max(self.paddle + action - 1, 0), SIDE - 1)
        self.row += 1
        landed = self.row == SIDE - 1
        reward = (1.0 if self.paddle == self.column else -1.0) if landed else 0.0
        return self.board(), reward, landed, False, {}

    def board(self) -> Board:
        board = np.zeros((SIDE, SIDE), np.float32)
        board[self.row, self.column] = board[-1, self.paddle] = 1
        return board


class Torso(nn.Sequential):
    """From raw observations, [batch, *shape], to [batch, features]. The dense layers follow it."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(nn.Flatten(), nn.Linear(math.prod(shape), 64), nn.GELU())


def log_cosh(predictions: Tensor, labels: Tensor) -> Tensor:
    """One loss for each example."""
    errors = predictions - labels
    return errors + softplus(-2 * errors) - math.log(2)
