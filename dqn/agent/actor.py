"""Plays the environments with its own snapshot of the network, so it can run beside the learner."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dqn.agent.exploration import Exploration, Moment
from dqn.basics import Array, Episode, State
from dqn.envs.interface import FrameStack, Step
from dqn.envs.resumable import ResumableEnvs
from dqn.networks.q_network import QNetwork
from dqn.replay.ring import Row
from dqn.runtime.device import send
from dqn.runtime.seeds import stream


@dataclass
class Actor:
    envs: ResumableEnvs
    network: QNetwork
    values: Callable[[Tensor], Tensor]
    """`network.values`, as the executor runs it."""
    exploration: Exploration
    stack_depth: int
    clip_rewards: bool
    stop_at_lost_life: bool
    device: torch.device
    seed: int

    def __post_init__(self) -> None:
        self.steps, self.spec = 0, self.envs.envs.spec
        self.infos: list[dict[str, Any]] | None = None
        """If it is a list, each step's `info` is added to it."""

    def begin_games(self) -> Array:
        frames = self.envs.restart()
        self._stack = FrameStack(frames, self.stack_depth)
        self._scores, self._lengths = np.zeros(len(frames)), np.zeros(len(frames), np.int64)
        return frames

    def collect(self, count: int) -> tuple[list[Row], list[Episode]]:
        """Take `count` steps in each environment."""
        rng = stream(self.seed, "actor", self.steps)
        rows, episodes = [], []
        unit = self.network.reward_unit.item()
        for _ in range(count):
            self.network.draw_noise(rng)
            q = self.values(send(self._stack.observations, self.device)).cpu().numpy()
            level = self.exploration.at(self.steps)
            moment = Moment(level, rng, self.steps, self._stack.observations, self._lengths == 0)
            actions = self.exploration.choose(q * unit, moment)
            step = self.envs.step(actions)
            if self.infos is not None:
                self.infos += [dict(info) for info in step.infos]
            self._stack.push(step.frames, step.ended)
            rows.append(self._for_learning(actions, step))
            episodes += self._keep_score(step)
            self.steps += len(actions)
        return rows, episodes

    def _for_learning(self, actions: Array, step: Step) -> Row:
        rewards = step.rewards.clip(-1, 1) if self.clip_rewards else step.rewards
        stops = step.terminated | (step.lost_life & self.stop_at_lost_life)
        rewards = rewards / self.spec.reward_unit
        return Row(actions, rewards, stops, step.ended, step.frames, step.final_frames)

    def _keep_score(self, step: Step) -> list[Episode]:
        self._scores += step.points
        self._lengths += 1
        episodes = []
        for env in np.flatnonzero(step.ended).tolist():
            score, length = float(self._scores[env]), int(self._lengths[env])
            episodes.append(Episode(self.steps + env + 1, score, length, not step.terminated[env]))
            self._scores[env] = self._lengths[env] = 0
        return episodes

    def state(self) -> State:
        return {
            "steps": self.steps,
            "envs": self.envs.state(),
            "stack": self._stack.observations,
            "scores": self._scores,
            "lengths": self._lengths,
        }

    def restore(self, state: State) -> bool:
        """Says whether the games in play could be found again."""
        self.steps = int(state["steps"])
        self._stack = FrameStack(state["stack"][:, -1], self.stack_depth)
        self._stack.observations[:] = state["stack"]
        self._scores, self._lengths = state["scores"].copy(), state["lengths"].copy()
        return self.envs.restore(state["envs"])
