"""Start a run, or continue the one that its folder holds."""

import logging
import math
import platform
from collections.abc import Callable
from contextlib import ExitStack
from importlib import metadata
from typing import Any, NamedTuple

from dqn.basics import State
from dqn.errors import UserError
from dqn.runs.checkpoint import Checkpoints, FrameStore
from dqn.runs.folder import RunFolder
from dqn.runtime.limits import usable_cores
from dqn.settings.run import Precision
from dqn.training import start_from
from dqn.training.agent import Agent
from dqn.training.build_tabular import build_tabular
from dqn.training.callbacks import asked_of
from dqn.training.evaluator import Evaluator
from dqn.training.experiment import Experiment
from dqn.training.fork import UNFINISHED, begin_fork
from dqn.training.handover import take_weights
from dqn.training.loop import Loop
from dqn.training.progress import announcement, next_step

LIBRARIES = ("dqn", "torch", "numpy", "gymnasium", "ale-py")
MOST_DEFAULTS_SHOWN = 4

log = logging.getLogger(__name__)


class Placement(NamedTuple):
    """Where a run will go, and how to build its agent and find its frames there."""

    device: str
    memory: str
    build: Callable[[ExitStack], tuple[Agent, FrameStore | None]]
    precision: Precision | None = None


def train(experiment: Experiment) -> dict[str, Any]:
    """Train until a budget ends, and return the summary. A finished run is left as it is."""
    settings, folder = experiment.settings, experiment.folder

    def say(text: str) -> None:
        if not settings.log.quiet:
            print(text, flush=True)

    if experiment.moved_defaults:
        say(moved_defaults_notice(experiment))
    if spent := spent_budgets(experiment):
        say(f"{folder.path} is finished, at {' and '.join(spent)}. Change that to extend it.")
        return folder.read_summary()

    place = (
        _place_deep(experiment) if settings.agent.method == "fitted_q" else _place_table(experiment)
    )
    experiment = experiment.with_origin(precision=place.precision)
    cores = settings.threads or usable_cores()
    evaluator = Evaluator(experiment, cores, on_gpu=place.device != "cpu")
    facts: dict[str, Any] = {
        "versions": {"python": platform.python_version()} | _library_versions(),
        "hardware": {"device": place.device, "cores": cores, "machine": platform.machine()},
    }
    if place.precision:
        facts["hardware"]["precision"] = place.precision
    with folder.claim(settings, experiment.task.file), ExitStack() as resources:
        results = [] if (folder.path / UNFINISHED).exists() else folder.results
        if results and not Checkpoints(folder.path, None).exist:
            raise UserError(
                f"{folder.path} holds no checkpoint, so its run cannot be continued, and starting "
                f"again would write over {results[0].name}. Choose another run_dir."
            )
        steps_done = folder.read_summary().get("steps", 0)
        device = f"{place.device}, {place.precision}" if place.precision else place.device
        say(announcement(experiment, device, place.memory, steps_done))
        agent, frames = place.build(resources)
        if graphs := getattr(agent, "graphs", None):
            facts["graphs"] = graphs
        checkpoints = Checkpoints(folder.path, frames, cores)
        if checkpoints.exist:
            saved = _resume(agent, checkpoints, folder)
        elif settings.origin.fork_from:
            experiment, saved = begin_fork(experiment, agent, frames, checkpoints)
        else:
            experiment, saved = _begin(experiment, agent), {}
        (folder.path / UNFINISHED).unlink(missing_ok=True)
        folder.write_settings(experiment.settings, experiment.task.file)
        Loop(experiment, agent, evaluator, checkpoints, saved.get("loop"), facts).run()
    say(f"Finished. {next_step(experiment)}")
    return folder.read_summary()


def spent_budgets(experiment: Experiment) -> list[str]:
    """Those that a finished run has used up. Refuses a folder that holds another experiment."""
    settings, folder = experiment.settings, experiment.folder
    folder.check_fits(settings, experiment.task.file)
    summary = folder.read_summary()
    if summary.get("status") != "finished":
        return []
    spent = {
        f"steps={settings.steps}": summary.get("steps", 0) >= settings.steps,
        f"minutes={settings.minutes}": summary.get("seconds", 0)
        >= 60 * (settings.minutes or math.inf),
    }
    if summary.get("stopped_by_callback"):
        spent["a callback's stop"] = asked_of(settings) == asked_of(folder.read_settings())
    return list(filter(spent.get, spent))


def moved_defaults_notice(experiment: Experiment) -> str:
    kept = [f"{key}={value}" for key, value in experiment.moved_defaults.items()]
    if len(kept) > MOST_DEFAULTS_SHOWN:
        kept[MOST_DEFAULTS_SHOWN:] = ["and the rest of its config.yaml"]
    return (
        f"The defaults have moved since {experiment.folder.path} began. It keeps its own settings: "
        f"{', '.join(kept)}. For today's, choose another run_dir."
    )


def _begin(experiment: Experiment, agent: Agent) -> Experiment:
    """Returns the experiment with a record of the weights that it took, if any."""
    settings = experiment.settings
    agent.begin()
    if settings.start_from is None:
        return experiment
    first = start_from.read_first_weights(settings, experiment.task)
    take_weights(agent, first, settings)
    if settings.agent.method == "fitted_q" and first.reward_unit is None:
        lost = " agent.reset=full will discard it." * (settings.agent.reset.kind == "full")
        log.warning(
            "%s has other actions, so only its torso is taken.%s", settings.start_from, lost
        )
    return experiment.with_origin(sources=settings.origin.sources | {start_from.KEY: first.digest})


def _resume(agent: Agent, checkpoints: Checkpoints, folder: RunFolder) -> State:
    saved = checkpoints.load()
    agent.restore(saved["agent"])
    if aside := folder.set_results_aside(later_than=agent.steps):
        log.warning(
            "The run goes back to step %d. Its later results are in %s.", agent.steps, aside
        )
    return saved


def _place_table(experiment: Experiment) -> Placement:
    return Placement("cpu", "no replay", lambda _: (build_tabular(experiment), None))


def _place_deep(experiment: Experiment) -> Placement:
    # PyTorch takes seconds to import, so only a deep agent does that.
    from dqn.runtime.device import describe
    from dqn.training.build import build_agent
    from dqn.training.machine import fit_to_machine

    machine = fit_to_machine(experiment)

    def build(resources: ExitStack) -> tuple[Agent, FrameStore]:
        agent = resources.enter_context(build_agent(experiment, machine))
        return agent, agent.ring

    replay = f"{machine.replay_bytes / 1e9:.1f} GB"
    where = f"of which the replay is {replay}"
    if machine.replay_device.type != "cpu":
        where = f"and {replay} on the GPU for the replay"
    memory = f"{machine.host_bytes / 1e9:.1f} GB, {where}"
    if machine.most_host_bytes > machine.host_bytes:
        memory += f"; at most {machine.most_host_bytes / 1e9:.1f} GB, if frames do not compress"
    return Placement(describe(machine.device), memory, build, machine.precision)


def _library_versions() -> dict[str, str]:
    found = (next(iter(metadata.distributions(name=name)), None) for name in LIBRARIES)
    return {library.name: library.version for library in found if library}
