"""From settings to a replay: empty, another run's, or one that holds a data set."""

from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from dqn.basics import Array
from dqn.data.chains import chained_order
from dqn.data.opening import open_source
from dqn.data.source import Source
from dqn.data.transitions import Transitions, read_transitions
from dqn.envs import probe
from dqn.envs.absent import is_absent
from dqn.envs.interface import EnvSpec
from dqn.errors import UserError, user_path
from dqn.replay.data_ring import DataRing, whole_stacks
from dqn.replay.ring import Ring
from dqn.runs.checkpoint import Checkpoints
from dqn.training.experiment import Experiment
from dqn.training.offline import holds_rows

COPIES_OF_A_LOOSE_END, BYTES_BESIDE_LOOSE_END = 4, 300
"""Of a next observation that is no row's own: the ring's copy, and those on the way to the disk."""


def ring_shape(experiment: Experiment) -> tuple[EnvSpec, int, int, int]:
    """What `Ring.bytes_needed` takes."""
    agent, spec = experiment.settings.agent, experiment.task.spec
    if holds_rows(experiment.settings):
        return whole_stacks(spec, agent.frame_stack), agent.envs, agent.replay_capacity, 1
    return spec, agent.envs, agent.replay_capacity, agent.frame_stack


class ReplayBuilder:
    def __init__(self, experiment: Experiment) -> None:
        self._experiment, self._agent = experiment, experiment.settings.agent
        self._name = str(self._agent.offline)

    @cached_property
    def typical(self) -> Array | None:
        """Observations from the data, if there is no environment to take them from."""
        settings = self._experiment.settings
        if not is_absent(settings.env):
            return None
        fork = settings.origin.fork_from
        for run in [self._experiment.folder.path, *([Path(fork.path)] if fork else [])]:
            if (checkpoints := Checkpoints(run, None)).exist:
                return np.asarray(checkpoints.load_live()["agent"]["ring"]["typical"])
        _, data, _, order = self._data
        return np.asarray(data.observations[order[:: -(-len(order) // probe.COUNT)]])

    def ring(self, device: torch.device, samples: Array | None = None) -> Ring:
        """`samples` are typical observations, from which frames learn to compress."""
        if not holds_rows(self._experiment.settings):
            frames = None if samples is None else samples[:, -1]
            return Ring(*ring_shape(self._experiment), device, frames)
        agent, spec = self._agent, self._experiment.task.spec
        ring = DataRing(spec, agent.envs, agent.replay_capacity, agent.frame_stack, device, samples)
        if self.typical is not None:
            ring.typical = self.typical
        return ring

    def fill(self, ring: Ring, threads: int) -> None:
        if not isinstance(ring, DataRing):
            ring.restore(Checkpoints(user_path(self._name), ring, threads).load()["agent"]["ring"])
            # As in an exported replay, rewards that have since been written over do not count.
            rewards = ring.state()["rewards"][np.array(ring.stored) % ring.slots]
            ring.largest_reward = float(np.abs(rewards).max())
        elif not ring.steps:
            self._fill_from_rows(ring)
            del self._data

    @cached_property
    def _data(self) -> tuple[Source, Transitions, int, Array]:
        """With the number of the first step, and the row of each step from there on."""
        source = open_source(self._name)
        if source is None or source.rows != self._agent.replay_capacity:
            raise UserError(f"agent.offline={self._name} has changed. Train in a new run_dir.")
        data = read_transitions(source, self._experiment.task)
        if data.places:
            return source, data, *data.places[1:]
        # The chains run down the ring's columns, as games do.
        order = np.empty(source.rows, np.int64)
        order[(np.arange(source.rows) % self._agent.envs).argsort(kind="stable")] = chained_order(
            data
        )
        return source, data, 0, order

    def _fill_from_rows(self, ring: Ring) -> None:
        source, data, first, order = self._data
        envs, steps = ring.envs, first + np.arange(len(order))
        blocks = np.array_split(np.arange(len(order)), -(-len(order) // ring.steps_per_pass))

        goes_on = ~(data.terminations | data.truncations)[order] & (steps + envs <= steps[-1])
        for block in blocks:
            some = block[goes_on[block]]
            same = data.next_observations[order[some]] == data.observations[order[some + envs]]
            goes_on[some] = same.all(axis=tuple(range(1, same.ndim)))
        loose = ~goes_on
        each = COPIES_OF_A_LOOSE_END * ring.frame_bytes + BYTES_BESIDE_LOOSE_END
        source.require_memory(len(order) * ring.frame_bytes + int(loose.sum()) * each)

        blank = np.zeros(
            (ring.slots - len(order), *data.observations.shape[1:]), data.observations.dtype
        )
        ring.write_frames(steps[-1] + 1 + np.arange(len(blank)), blank)
        for block in blocks:
            ring.write_frames(steps[block], data.observations[order[block]])
        rewards = (
            data.rewards.clip(-1, 1) if self._experiment.settings.clips_rewards else data.rewards
        )
        state, slots = ring.state(), steps % ring.slots
        state["actions"][slots] = data.actions[order]
        state["rewards"][slots] = rewards[order] / self._experiment.task.spec.reward_unit
        state["stops"][slots] = data.terminations[order]
        state["game_starts"][(steps + envs) % ring.slots] = ~goes_on
        state["largest_reward"] = np.abs(state["rewards"]).max()
        state["final_steps"] = steps[loose]
        state["final_frames"] = data.next_observations[order[loose]]
        ring.restore(state | {"steps": first + ring.capacity, "next_frames": blank[:envs]})
