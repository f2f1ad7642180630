"""Fitted Q-learning: play a round, store it, learn from what is stored. Every recipe runs this."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from torch import Tensor

from dqn.agent.actor import Actor
from dqn.agent.cadence import Cadence
from dqn.agent.fitter import Fitter
from dqn.basics import Array, Episode, MayStop, State
from dqn.errors import UserError
from dqn.replay.ring import Ring
from dqn.runtime.device import send, wait_for
from dqn.runtime.lanes import Lanes

TURN_STEPS = 512
"""A longer round is played in several turns, so that a signal is answered soon."""

log = logging.getLogger(__name__)


@dataclass
class FittedQ:
    actor: Actor
    ring: Ring
    fitter: Fitter
    cadence: Cadence
    actor_lanes: Lanes
    held_out: Tensor
    """States from random play, never trained on."""
    load_replay: Callable[[], None] | None = None
    """Makes the run offline: this fills the ring, and rounds pass without play."""
    scale_rewards: bool = False
    graphs: dict[str, str] = field(default_factory=dict)
    """On CUDA, what became of each attempt to record a graph."""
    _reported_updates: int = 0

    def advance(self, may_stop: MayStop) -> list[Episode]:
        """One turn. The actor and the learner share nothing writable, and both end within it."""
        overlap, owed = self.cadence.overlap, self._updates_owed
        playing = None
        if self.load_replay and (overlap or not owed):
            self.actor.steps += self.cadence.round_steps
        elif overlap or not owed:
            self.actor.network.copy_from(self.fitter.finished_network)
            wait_for(self.actor.device)
            lanes = self.actor_lanes if owed else Lanes()
            playing = lanes.start(self.actor.collect, self._rows_to_play())
        while owed:
            owed -= self.fitter.fit(owed, may_stop)
            if not overlap:
                break
        rows, episodes = playing() if playing else ([], [])
        had_reward = self.ring.largest_reward > 0
        for row in rows:
            self.ring.append(row)
        self._follow_rewards(keep_values=had_reward)
        self._require_finite("loss is", math.isfinite(self.fitter.learner.loss_sum.item()))
        return episodes

    def _follow_rewards(self, keep_values: bool) -> None:
        """The unit is the largest reward so far. Before the first, values mean nothing."""
        unit = self.ring.largest_reward
        if self.scale_rewards and unit and unit != self.ring.reward_unit:
            self.ring.reward_unit = unit
            self.fitter.learner.change_unit(unit, keep_values)

    @property
    def steps(self) -> int:
        return self.actor.steps

    @property
    def updates(self) -> int:
        return self.fitter.updates

    @property
    def between_rounds(self) -> bool:
        played = self.steps % self.cadence.round_steps == 0
        return played and (self.cadence.overlap or not self._updates_owed)

    @property
    def _updates_owed(self) -> int:
        return self.cadence.updates_due(self.steps) - self.updates

    def _rows_to_play(self) -> int:
        left = self.cadence.round_steps - self.steps % self.cadence.round_steps
        return math.ceil((left if self.cadence.overlap else min(left, TURN_STEPS)) / self.ring.envs)

    def _require_finite(self, what: str, is_finite: bool) -> None:
        if not is_finite:
            raise UserError(
                f"The {what} not finite at step {self.steps:,}, so the run has stopped; its last "
                "checkpoint is kept. Lower agent.optimizer.rate, or look at the rewards and "
                "observations."
            )

    def q_values(self, observations: Array | Tensor) -> Array:
        q = self.fitter.finished_network.q_values(send(observations, self.actor.device))
        return np.asarray(q.cpu().numpy())

    def statistics(self) -> dict[str, float]:
        """The loss is the mean since the last call."""
        found = {
            "mean_max_q": float(self.q_values(self.held_out).max(axis=1).mean()),
            self.actor.exploration.name: self.actor.exploration.at(self.steps),
            "learning_rate": self.fitter.rate_at(max(self.updates - 1, 0)),
        }
        if updates := self.updates - self._reported_updates:
            found["loss"] = self.fitter.learner.loss_sum.item() / updates
        self.fitter.learner.loss_sum.zero_()
        self._reported_updates = self.updates
        return found

    def weights(self) -> dict[str, Array]:
        arrays = {k: v.cpu().numpy() for k, v in self.fitter.finished_network.state_dict().items()}
        self._require_finite("weights are", all(np.isfinite(a).all() for a in arrays.values()))
        return arrays

    def begin(self) -> None:
        self.ring.begin_games(self.actor.begin_games())
        if self.load_replay:
            self.load_replay()
            self._follow_rewards(keep_values=False)

    def state(self) -> State:
        return {
            "actor": self.actor.state(),
            "ring": self.ring.state(),
            "fitter": self.fitter.state(),
            "reported_updates": self._reported_updates,
        }

    def restore(self, state: State) -> None:
        self.ring.restore(state["ring"])
        self.fitter.restore(state["fitter"])
        self._follow_rewards(keep_values=False)  # the networks were saved in that unit
        self._reported_updates = int(state["reported_updates"])
        if not self.actor.restore(state["actor"]):
            log.warning(
                "The environment did not repeat itself from its seed, so new games begin. "
                "The network, the replay and the schedules continue."
            )
            self.begin()
