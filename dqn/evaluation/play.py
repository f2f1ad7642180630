"""Play whole games with a fixed policy, and sum up their scores."""

import math
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
from scipy.special import stdtrit

from dqn.agent.exploration import epsilon_greedy
from dqn.basics import FRAMES_PER_STEP, Array, MayStop
from dqn.envs.interface import Envs, FrameStack
from dqn.envs.tasks import Task
from dqn.published.games import human_normalized
from dqn.runtime.seeds import derive_seed, stream
from dqn.settings.run import Settings

GAMES_AT_A_TABLE, MOST_SEATS = 32, 16
"""A table has a thread, and its seats share each forward pass. When a game ends, the next one takes
its seat. The numbers are fixed, so that scores do not depend on the cores."""
LIMIT_STEPS = 108_000
"""For environments that have no protocol and perhaps no end, unless they state a longer one."""


@dataclass
class Game:
    """The seed and the actions are enough to play it again."""

    seed: int
    actions: list[int] = field(default_factory=list)
    score: float = 0.0
    truncated: bool = True


class Arena:
    """Where a task's games are played. It keeps its environments, which are slow to make."""

    def __init__(self, task: Task, settings: Settings, cores: int = 1) -> None:
        self._task, self._settings, self._cores = task, settings, cores
        self._free_envs: SimpleQueue[Envs] = SimpleQueue()
        self.limit_steps = max(LIMIT_STEPS, task.spec.time_limit)
        if settings.protocol:
            self.limit_steps = math.ceil(settings.protocol.eval_limit_frames / FRAMES_PER_STEP)

    def play(
        self,
        q_values: Callable[[Array], Array],
        count: int,
        seed: int,
        epsilon: float | None = None,
        max_steps: int | None = None,
        may_stop: MayStop = lambda: None,
    ) -> list[Game]:
        """Each game has a seed of its own and is played to its end, so none is favoured."""
        protocol, depth = self._settings.protocol, self._settings.agent.frame_stack
        if epsilon is None:
            epsilon = protocol.eval_epsilon if protocol else 0.0
        limit = max_steps or self.limit_steps
        if protocol:
            limit = min(limit, self.limit_steps)
        abandoned = threading.Event()
        games = [Game(derive_seed(seed, "game", number)) for number in range(count)]

        def play_at_table(own: list[Game]) -> None:
            rng, waiting = stream(own[0].seed, "evaluation"), deque(own)
            envs = [self._free_env() for _ in range(self._seats_for(len(own)))]
            seats = [_Seat(waiting.popleft(), env, depth) for env in envs]
            while seats and not abandoned.is_set():
                may_stop()
                q = q_values(np.concatenate([seat.stack.observations for seat in seats]))
                actions = epsilon_greedy(q, epsilon, rng)[:, None]
                for seat, action in zip(seats, actions, strict=True):
                    seat.send(action)
                for seat in [seat for seat in seats if not seat.plays_on(limit)]:
                    seats.remove(seat)
                    if waiting:
                        seats.append(_Seat(waiting.popleft(), seat.env, depth))
            for env in envs:
                self._free_envs.put(env)

        tables = max(math.ceil(count / GAMES_AT_A_TABLE), min(count, 2))
        with ThreadPoolExecutor(self._cores) as pool:
            try:
                list(pool.map(play_at_table, [games[first::tables] for first in range(tables)]))
            finally:
                abandoned.set()  # so that Ctrl-C need not wait for the games in play
        return games

    def _seats_for(self, games: int) -> int:
        """An emulator takes as long to make as some 400 of its steps, so it plays two games."""
        return min(math.ceil(games / 2) if self._settings.protocol else games, MOST_SEATS)

    def _free_env(self) -> Envs:
        try:
            return self._free_envs.get_nowait()
        except Empty:
            return self._task.make(1, self._settings.protocol)


class _Seat:
    def __init__(self, game: Game, env: Envs, stack_depth: int) -> None:
        self._game, self.env = game, env
        self.stack = FrameStack(env.reset({0: game.seed}), stack_depth)

    def send(self, action: Array) -> None:
        self._game.actions.append(action.item())
        self.env.send(action)

    def plays_on(self, limit: int) -> bool:
        step = self.env.receive()
        self._game.score += step.points.item()
        self._game.truncated = not step.terminated.item()
        self.stack.push(step.frames, ended := step.ended)
        return not ended.item() and len(self._game.actions) < limit


def summarize(env: str, games: list[Game]) -> dict[str, Any]:
    """`interval` is Student's 95% interval for the mean; one game gives none."""
    scores = np.array([game.score for game in games])
    mean, interval = float(scores.mean()), None
    if len(scores) > 1:
        margin = float(stdtrit(len(scores) - 1, 0.975) * scores.std(ddof=1) / len(scores) ** 0.5)
        interval = [mean - margin, mean + margin]
    return {
        "scores": scores.tolist(),
        "mean": mean,
        "interval": interval,
        "human_normalized": human_normalized(env, mean),
        "truncated": sum(game.truncated for game in games),
    }
