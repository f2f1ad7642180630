"""The user's callbacks, which watch a run, add to its log and may stop it."""

import json
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from dqn import usercode
from dqn.basics import Array, Episode, State
from dqn.errors import UserError
from dqn.settings.run import Settings
from dqn.training.agent import Agent

OUR_FIELDS = ("kind", "step", "seconds", "score", "length", "loss", "policy_value", "q_error")


@dataclass(frozen=True)
class Report:
    """What a callback is told after each round, or each part of a long one."""

    steps: int
    updates: int
    episodes: list[Episode]
    """The games that have ended since the last call."""
    infos: list[dict[str, Any]]
    """The environment's `info` from each step since then. Step i is of environment i % envs."""
    q_values: Callable[[Array], Array]
    log: Callable[[str, float], None]
    """The next `train` line gets the mean of the numbers logged under a name."""
    stop: Callable[[], None]
    """Finish the run at the end of this round."""


def asked_of(settings: Settings) -> str:
    """A callback's stop holds for as long as this stays the same."""
    return json.dumps([settings.callbacks, settings.callback_args])


class Callbacks:
    def __init__(self, settings: Settings, agent: Agent) -> None:
        self.stopped = False
        self._agent, self._sums = agent, dict[str, list[float]]()
        self._asked = asked_of(settings)
        made = {n: usercode.make(n, settings.callback_args, share=True) for n in settings.callbacks}
        self._calls = [usercode.door(name, part, "on_round") for name, part in made.items()]
        self._states = {}
        if made:
            from dqn.runs.part_state import states_of  # a tabular run need not wait for PyTorch

            self._states = states_of(made)
        self._infos: list[dict[str, Any]] = []
        if made and (actor := getattr(agent, "actor", None)):
            actor.infos = self._infos

    def call(self, episodes: list[Episode]) -> None:
        agent, infos = self._agent, self._infos.copy()
        self._infos.clear()
        for call in self._calls:
            call(
                Report(
                    agent.steps,
                    agent.updates,
                    episodes,
                    infos,
                    agent.q_values,
                    self._log,
                    self._stop,
                )
            )

    def statistics(self, taken: Collection[str]) -> dict[str, float]:
        for name in self._sums.keys() & {*taken, *OUR_FIELDS}:
            raise UserError(f"A callback logged {name}, as the run does. Give it another name.")
        means = {name: total / count for name, (total, count) in self._sums.items()}
        self._sums.clear()
        return means

    def _log(self, name: str, value: float) -> None:
        if not math.isfinite(value):
            raise UserError(f"A callback logged {name}={value}, which is not finite.")
        total, count = self._sums.get(name, (0.0, 0))
        self._sums[name] = [total + float(value), count + 1]

    def _stop(self) -> None:
        self.stopped = True

    def state(self) -> State:
        own = json.dumps([self._sums, self.stopped and self._asked]).encode()
        return {"own": np.frombuffer(own, "u1")} | {k: s.state() for k, s in self._states.items()}

    def restore(self, state: State) -> None:
        """Callbacks may come and go between sittings."""
        self._sums, stopped_under = json.loads(state["own"].tobytes())
        self.stopped = stopped_under == self._asked
        for name in self._states.keys() & state.keys():
            self._states[name].restore(state[name])
