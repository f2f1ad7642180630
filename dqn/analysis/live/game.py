"""One game after another, a step at a time, with the agent's Q-values of every state."""

from collections.abc import Callable
from typing import Any

import torch

from dqn.agent.exploration import epsilon_greedy
from dqn.analysis.policy import Policy
from dqn.evaluation.screens import drawable, screen_of, steps_per_second
from dqn.runtime.seeds import derive_seed, stream


class LiveGame:
    def __init__(
        self, load: Callable[[], Policy], checkpoint: str | int, seed: int, epsilon: float | None
    ) -> None:
        """`load` is called again for a new game, whenever the run has written new weights."""
        torch.set_num_threads(1)  # the run may be training on the other cores
        self.policy, self._load, self._seed = load(), load, seed
        experiment = self.policy.experiment
        protocol, self.name = experiment.settings.protocol, experiment.settings.game
        self._weights = experiment.folder.weights_file(experiment.folder.find_weights(checkpoint))
        self._written = 0
        self._epsilon = (protocol.eval_epsilon if protocol else 0.0) if epsilon is None else epsilon
        self._rng = stream(seed, "play")
        self._env = drawable(experiment.task, self.policy.make_env)
        self.steps_per_second = steps_per_second(self._env)
        self.number = 0
        self.restart()

    def restart(self) -> None:
        if self._weights.exists() and (written := self._weights.stat().st_mtime_ns) > self._written:
            self.policy, self._written = self._load() if self.number else self.policy, written
        self.policy.reset()
        seed = derive_seed(self._seed, "game", self.number)  # as in `dqn.evaluate`
        self.number += 1
        self.score, self.is_over = 0.0, False
        self.values: list[float] = []
        """The best action's Q in each state so far."""
        self.rewards: list[float] = []
        self._look(*self._env.reset(seed=seed))

    def step(self, action: int) -> None:
        observation, reward, terminated, truncated, info = self._env.step(
            self.policy.actions[action]
        )
        self.rewards.append(float(reward))
        self.score += float(reward)
        self.is_over = bool(terminated or truncated)
        if not self.is_over:  # a last observation may be unfit for the network
            self._look(observation, info)

    def _look(self, observation: Any, info: dict[str, Any]) -> None:
        self.screen, self.q = screen_of(self._env), self.policy.action_values(observation, info)
        self.values.append(float(self.q.max()))
        self.choice = int(epsilon_greedy(self.q[None], self._epsilon, self._rng)[0])
        """What the agent would do now."""
