"""A run's replay as an .npz of transitions, which `agent.offline` reads."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from torch import Tensor

from dqn.basics import Array
from dqn.data.npz import write_npz
from dqn.data.source import ARRAYS, PLACES
from dqn.data.transitions import action_table
from dqn.errors import UserError
from dqn.runs.checkpoint import Checkpoints
from dqn.runtime.device import CPU
from dqn.training.build_replay import ReplayBuilder
from dqn.training.experiment import Experiment
from dqn.training.machine import fit_to_machine


def write_replay(experiment: Experiment, path: Path) -> int:
    """Returns the number of rows."""
    settings, run = experiment.settings, experiment.folder.path
    if settings.agent.method != "fitted_q":
        raise UserError(f"{run} learnt a table, and kept no replay. Train with agent=fast for one.")
    if not Checkpoints(run, None).exist or not experiment.folder.read_summary().get("steps"):
        raise UserError(
            f"{run} has saved no replay in checkpoint/: it has only just begun, or it was copied "
            "or shipped without its replay. Export a run that has trained here."
        )
    # This refuses a replay that the memory cannot hold.
    fit_to_machine(replace(experiment, settings=settings.model_copy(update={"device": "cpu"})))
    ring = ReplayBuilder(experiment).ring(CPU)
    ring.restore(state := Checkpoints(run, ring).load_live()["agent"]["ring"])
    steps = np.arange(ring.stored.start, ring.stored.stop)
    slots, table = steps % ring.slots, action_table(experiment.task)

    def in_blocks(read: Callable[[Array], Tensor]) -> Iterator[Array]:
        for first in range(0, len(steps), ring.steps_per_pass):
            stacks = read(steps[first : first + ring.steps_per_pass]).numpy()
            yield stacks if settings.agent.frame_stack > 1 else stacks[:, 0]

    stops = state["stops"][slots]
    columns = (
        in_blocks(ring.observations),
        [(table if table.shape[1] > 1 else table[:, 0])[ring.actions(steps)]],
        [_in_own_units(state["rewards"][slots], experiment.task.spec.reward_unit)],
        in_blocks(ring.next_observations),
        [stops],
        [state["game_starts"][(steps + ring.envs) % ring.slots] & ~stops],
        [steps],
        [steps % ring.envs],
    )
    write_npz(path, len(steps), dict(zip(ARRAYS + PLACES, columns, strict=True)))
    return len(steps)


def _in_own_units(rewards: Array, unit: float) -> Array:
    """Each as the shortest number that is stored so: 10, and not 10.000000149."""
    if unit == 1:
        return rewards

    def shortest(stored: np.float32) -> float:
        spellings = (float(f"{float(stored) * unit:.{digits}e}") for digits in range(17))
        return next(each for each in spellings if np.float32(each / unit) == stored)

    distinct, of_each = np.unique(rewards, return_inverse=True)
    return np.asarray(np.array(list(map(shortest, distinct)))[of_each])
