"""Start a run, or continue the one that its folder holds."""

import math
import platform
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from dqn.envs.tasks import FiniteTask
from dqn.runs.checkpoint import Checkpoints, FrameStore
from dqn.runtime.limits import usable_cores
from dqn.training.agent import Agent
from dqn.training.examiner import Examiner
from dqn.training.experiment import Experiment
from dqn.training.loop import Loop
from dqn.training.progress import announce

LIBRARIES = ("dqn", "torch", "numpy", "gymnasium", "ale-py")


class Built(NamedTuple):
    agent: Agent
    frames: FrameStore | None
    device: str
    memory: str


def train(experiment: Experiment) -> dict[str, Any]:
    """Train until a budget ends, and return the summary. A finished run is left as it is."""
    settings, folder = experiment.settings, experiment.folder
    say = (lambda _: None) if settings.log.quiet else print
    if is_finished(experiment):
        say(f"{folder.path} is finished. Raise steps or minutes to extend it.")
        return folder.read_summary()

    cores = settings.threads or usable_cores()
    mdp_file = _mdp_file(experiment)
    examiner = Examiner(experiment, cores)
    with _build(experiment) as built, folder.claim(settings, mdp_file):
        agent, checkpoints = built.agent, Checkpoints(folder.path, built.frames, cores)
        saved = checkpoints.load() if checkpoints.exist or folder.read_summary() else {}
        if saved:
            agent.restore(saved["agent"])
        else:
            agent.begin()
        folder.write_settings(settings, mdp_file)
        if not settings.log.quiet:
            announce(experiment, {"device": built.device, "memory": built.memory}, agent.steps)
        facts = {
            "versions": {"python": platform.python_version()} | _library_versions(),
            "hardware": {"device": built.device, "cores": cores, "machine": platform.machine()},
        }
        loop = Loop(
            experiment,
            agent,
            examiner,
            checkpoints,
            saved.get("loop"),
            lambda: facts | examiner.learned_table(agent),
        )
        loop.run()
    say(f"Finished. Score it with: python -m dqn.evaluate {shlex.quote(f'run={folder.path}')}")
    return folder.read_summary()


def is_finished(experiment: Experiment) -> bool:
    """Refuses a folder that holds some other experiment."""
    settings, folder = experiment.settings, experiment.folder
    folder.check_fits(settings, _mdp_file(experiment))
    summary = folder.read_summary()
    return summary.get("status") == "finished" and bool(
        summary["steps"] >= settings.steps
        or summary["seconds"] >= 60 * (settings.minutes or math.inf)
    )


def _mdp_file(experiment: Experiment) -> Path | None:
    return experiment.task.file if isinstance(experiment.task, FiniteTask) else None


@contextmanager
def _build(experiment: Experiment) -> Iterator[Built]:
    """PyTorch takes seconds to import, so only a deep agent does that."""
    if experiment.settings.agent.method != "fitted_q":
        from dqn.training.build_tabular import build_tabular

        yield Built(build_tabular(experiment), None, "cpu", "no replay")
        return
    from dqn.runtime.device import describe
    from dqn.training.build import build_agent
    from dqn.training.machine import fit_to_machine

    machine = fit_to_machine(experiment)
    memory = (
        f"{machine.host_bytes / 1e9:.1f} GB on the host; "
        f"the replay takes {machine.replay_bytes / 1e9:.1f} GB on {machine.replay_device}"
    )
    with build_agent(experiment, machine) as agent:
        yield Built(agent, agent.ring, describe(machine.device), memory)


def _library_versions() -> dict[str, str]:
    found = (next(iter(metadata.distributions(name=name)), None) for name in LIBRARIES)
    return {library.name: library.version for library in found if library}
