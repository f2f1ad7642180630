"""Fitted Q-learning: play a round, store it, learn from what is stored. Every recipe runs this."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from torch import Tensor

from dqn.agent.actor import Actor
from dqn.agent.bonus import Bonus
from dqn.agent.refit import Refit
from dqn.agent.schedules import Cadence
from dqn.agent.target_network import TargetNetwork
from dqn.basics import Array, Episode, MayStop, State
from dqn.errors import UserError
from dqn.replay.ring import Ring, Row
from dqn.runs.part_state import PartState
from dqn.runtime.device import seeded, send
from dqn.runtime.seeds import derive_seed

PLAYED_AT_ONCE = 512
"""Steps. A longer round is played in several calls, so that a signal is answered soon."""

log = logging.getLogger(__name__)


@dataclass
class FittedQ:
    actor: Actor
    ring: Ring
    method: TargetNetwork | Refit
    cadence: Cadence
    held_out: Tensor
    """States from random play, never trained on."""
    load_replay: Callable[[], None] | None = None
    """Makes the run offline: this fills the ring, and rounds pass without play."""
    scale_rewards: bool = False
    bonus: Bonus | None = None
    own_parts: dict[str, PartState] = field(default_factory=dict)
    """Of the user's target rule, terms, bonus and exploration rule."""
    graphs: dict[str, str] = field(default_factory=dict)
    """On CUDA, what became of each attempt to record a graph."""
    _reported_updates: int = 0

    def __post_init__(self) -> None:
        self.learner, self._executor = self.method.learner, self.method.learner.executor

    def advance(self, may_stop: MayStop) -> list[Episode]:
        """Collect, learn and store: a round, or part of a long one.

        With `overlap`, the next round is collected while the earlier ones are learnt from. The
        actor and the learner share nothing writable, and both end before the round is stored.
        """
        self.ring.frames.require_room()
        if not self.own_parts:
            return self._advance(may_stop)
        with seeded(
            derive_seed(self.actor.seed, "parts", self.steps, self.updates), self.actor.device
        ):
            return self._advance(may_stop)

    def _advance(self, may_stop: MayStop) -> list[Episode]:
        overlap, owed = self.cadence.overlap, self._updates_owed
        collected = self._collect(may_overlap=owed > 0) if overlap or not owed else None
        while owed:
            owed -= self.method.learn(owed, may_stop)
            if not overlap:
                break
        rows, episodes = collected() if collected else ([], [])
        self._store(rows)
        self._require_finite("loss is", math.isfinite(self.learner.loss_sum.item()))
        return episodes

    def _collect(self, may_overlap: bool) -> Callable[[], tuple[list[Row], list[Episode]]] | None:
        if self.load_replay:
            self.actor.steps += self.cadence.round_steps
            return None
        self.actor.network.copy_from(self.method.playing_network)
        return self._executor.start(partial(self.actor.collect, self._rows_to_play()), may_overlap)

    def _store(self, rows: list[Row]) -> None:
        had_reward, first = self.ring.largest_reward > 0, self.ring.steps
        for row in rows:
            self.ring.append(row)
        if self.bonus:
            self.bonus.add_to(range(first, self.ring.steps))
        self._follow_rewards(keep_values=had_reward)

    def _follow_rewards(self, keep_values: bool) -> None:
        """The unit is the largest reward so far. Before the first, values mean nothing."""
        unit = self.ring.largest_reward
        if self.scale_rewards and unit and unit != self.ring.reward_unit:
            self.ring.reward_unit = unit
            self.learner.change_unit(unit, keep_values)

    @property
    def steps(self) -> int:
        return self.actor.steps

    @property
    def updates(self) -> int:
        return self.learner.updates

    @property
    def between_rounds(self) -> bool:
        played = self.steps % self.cadence.round_steps == 0
        return played and (self.cadence.overlap or not self._updates_owed)

    @property
    def _updates_owed(self) -> int:
        return self.cadence.updates_due(self.steps) - self.updates

    def _rows_to_play(self) -> int:
        left = self.cadence.round_steps - self.steps % self.cadence.round_steps
        return math.ceil(
            (left if self.cadence.overlap else min(left, PLAYED_AT_ONCE)) / self.ring.envs
        )

    def _require_finite(self, what: str, is_finite: bool) -> None:
        if not is_finite:
            raise UserError(
                f"The {what} not finite at step {self.steps:,}, so the run has stopped; its last "
                "checkpoint is kept. Lower agent.optimizer.rate, or look at the rewards and "
                "observations."
            )

    def q_values(self, observations: Array | Tensor) -> Array:
        network = self._executor.runner(self.method.playing_network)
        q = network.q_values(send(observations, self.actor.device))
        return np.asarray(q.cpu().numpy())

    def statistics(self) -> dict[str, float]:
        """The loss is the mean since the last call, and the gradient is the last update's."""
        found = {
            "mean_max_q": float(self.q_values(self.held_out).max(axis=1).mean()),
            self.actor.exploration.name: self.actor.exploration.at(self.steps),
            "learning_rate": self.learner.learning_rate_at(max(self.updates - 1, 0)),
        }
        if updates := self.updates - self._reported_updates:
            found["loss"] = self.learner.loss_sum.item() / updates
            found["gradient_norm"] = self.learner.gradient_norm
        self.learner.loss_sum.zero_()
        self._reported_updates = self.updates
        return found

    def weights(self) -> dict[str, Array]:
        arrays = {k: v.cpu().numpy() for k, v in self.method.playing_network.state_dict().items()}
        self._require_finite("weights are", all(np.isfinite(a).all() for a in arrays.values()))
        return arrays

    def begin(self) -> None:
        self.ring.begin_games(self.actor.begin_games())
        if self.load_replay:
            self.load_replay()
            self._follow_rewards(keep_values=False)

    def state(self) -> State:
        numbers = [period.number for period in self.method.periods if period.updates]
        return {
            "actor": self.actor.state(),
            "ring": self.ring.state(),
            "fitter": self.learner.state() | {"spans_done": np.array(numbers, np.int64)},
            "reported_updates": self._reported_updates,
            "parts": {name: part.state() for name, part in self.own_parts.items()},
        }

    def restore(self, state: State) -> None:
        self.ring.restore(state["ring"])
        self.learner.restore(state["fitter"])
        periods = [period for period in self.method.periods if period.updates]
        for period, number in zip(periods, state["fitter"]["spans_done"].tolist(), strict=True):
            period.number = number
        self._follow_rewards(keep_values=False)  # the networks were saved in that unit
        for name in self.own_parts.keys() & state.get("parts", {}).keys():  # a fork may add one
            self.own_parts[name].restore(state["parts"][name])
        self._reported_updates = int(state["reported_updates"])
        if not self.actor.restore(state["actor"]):
            log.warning(
                "The environment did not repeat itself from its seed, so new games begin. "
                "The network, the replay and the schedules continue."
            )
            self.begin()
