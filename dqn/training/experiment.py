"""From the user's overrides to an experiment: its settings, its task and its folder."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from dqn.envs.layout import AmbiguousError
from dqn.envs.tasks import FiniteTask, Task, find_task
from dqn.errors import UserError, user_path
from dqn.pretrained import is_shipped, run_path
from dqn.runs.checkpoint import Checkpoints
from dqn.runs.folder import RunFolder
from dqn.schema import validate
from dqn.settings.layers import Flat, settle, spell_out
from dqn.settings.run import Consent, Origin, Settings
from dqn.training import sources, start_from
from dqn.training.earlier_run import EarlierRun
from dqn.training.fork_keys import fork_conflict, plan_fork
from dqn.training.naming import find_run_dir, fork_dir, forks_of
from dqn.training.offline import check_has_env, env_of_data, replay_digest
from dqn.training.request import Request, check_new_run, read_request, refuse_idle, task_for

NO_CONSENT = Consent()
ANY_MACHINE = {"device": "auto", "threads": None, "gpu_share": 1.0}


@dataclass(frozen=True)
class Experiment:
    settings: Settings
    task: Task
    folder: RunFolder
    moved_defaults: Flat = field(default_factory=dict)
    """Settings that a stored run keeps, and that a new run would get otherwise."""

    def with_origin(self, **changes: Any) -> "Experiment":
        origin = self.settings.origin.model_copy(update=changes)
        return replace(self, settings=self.settings.model_copy(update={"origin": origin}))


def plan_experiment(overrides: Mapping[str, Any], root: str | Path = "runs") -> Experiment:
    """Check everything that can be checked without PyTorch. `root` holds default run folders."""
    typed = spell_out(overrides)
    consent = validate(Consent, {k: typed.pop(k) for k in Consent.model_fields if k in typed})
    if (given := typed.get("run_dir")) and is_shipped(run_path(str(given))):
        raise UserError(f"run_dir={given} is part of the package. To train on, use start_from.")
    if "eval.every_steps" in typed:
        typed.setdefault("eval.thrifty", False)
    if (source := typed.pop("fork_from", None)) is not None:
        return _fork(run_path(str(source)), typed, consent, root)
    if "env" not in typed and (data := typed.get("agent.offline")):
        typed["env"] = env_of_data(str(data))
    if "env" not in typed:
        return _continuation(typed, consent)
    env = str(typed.pop("env"))
    request = _request(env, typed, root)
    run_dir = find_run_dir(request, root)
    if (folder := RunFolder(user_path(run_dir))).is_run:
        return _repetition(request, EarlierRun(folder, request), run_dir, consent)
    check_new_run(request)
    if request.settings.start_from is not None:
        start_from.read_first_weights(request.settings, request.task)
    digests = sources.identify_run(request.settings) | _data_digests(request.settings)
    origin = Origin(chosen=request.chosen, sources=digests, precision=None)
    return _experiment(request.settings, request.task, run_dir, origin)


def open_experiment(
    path: str | Path, consent: Consent = NO_CONSENT, to_train: bool = False
) -> Experiment:
    """The experiment that a folder holds. Code that it names is imported only on `trust`."""
    folder = RunFolder(run_path(path))
    settings = folder.read_settings()
    code = [*sources.named_code(settings, to_train), *settings.callbacks * to_train]
    if code and not consent.trust:
        raise UserError(
            f"{path} names code to import: {', '.join(code)}. If you trust it, add trust=true."
        )
    # A trained network does not depend on what has since become of its loss.
    to_play = [settings.env, *settings.wrappers, settings.agent.network.kind]
    now = sources.identify_run(settings) if to_train else sources.identify_code(to_play)
    record = sources.carry_on(str(path), settings.origin.sources, now, consent.accept_changes)
    origin = settings.origin.model_copy(update={"sources": record})
    task = find_task(str(folder.mdp_copy() or settings.env), settings.env_keys())
    return _experiment(settings, task, path, origin)


def _request(env: str, typed: Flat, root: str | Path) -> Request:
    try:
        return read_request(task_for(env, typed), typed)
    except AmbiguousError:
        # The command may be that of a run which began when such shapes were flattened unasked.
        with suppress(UserError):
            request = read_request(task_for(env, typed, {"observation": None}), typed)
            folder = RunFolder(user_path(find_run_dir(request, root)))
            if folder.is_run and not EarlierRun(folder, request).conflict():
                return request
        raise


def _repetition(
    request: Request, earlier: EarlierRun, run_dir: str, consent: Consent
) -> Experiment:
    if conflict := earlier.conflict():
        raise earlier.folder.holds_another(conflict)
    settings, stored = earlier.settings(), earlier.stored.origin.sources
    refuse_idle(settings, earlier.task.kind, earlier.newly_typed)
    has_begun = Checkpoints(earlier.folder.path, None).exist
    if settings.start_from and has_begun and not consent.accept_changes:
        start_from.check_unchanged(run_dir, earlier.stored)
    now = sources.identify_run(settings)
    with suppress(UserError):  # the run has its own copy of data that is gone
        now |= _data_digests(settings)
    record = sources.carry_on(run_dir, stored, now, consent.accept_changes)
    origin = Origin(
        chosen=earlier.chosen(), sources=record, precision=earlier.stored.origin.precision
    )
    usual = request.settings.flat()
    moved = {k: v for k, v in settings.flat().items() if k == "steps" and v != usual[k]}
    experiment = _experiment(settings, earlier.task, run_dir, origin)
    return replace(experiment, moved_defaults=moved | earlier.moved)


def _continuation(typed: Flat, consent: Consent) -> Experiment:
    """With `run_dir` alone, the folder says what the experiment is."""
    if not typed.get("run_dir") or {"agent", "protocol.name"} & set(typed):
        raise UserError("env is required, as in: python -m dqn.train env=SpaceInvaders")
    stored = open_experiment(typed["run_dir"], consent, to_train=True)
    settings, origin = settle(stored.settings.flat() | ANY_MACHINE | typed), stored.settings.origin
    if origin.chosen is not None:
        others = typed.keys() - settings.learning_keys().keys()
        origin = origin.model_copy(update={"chosen": tuple(sorted({*origin.chosen, *others}))})
    return _experiment(settings, stored.task, typed["run_dir"], origin)


def _fork(source: Path, typed: Flat, consent: Consent, root: str | Path) -> Experiment:
    """A fork that is already there is continued, whatever has become of its source."""
    if "agent" in typed:
        typed["agent.name"] = typed.pop("agent")
    given = typed.get("run_dir")
    for path in [user_path(str(given))] if given else forks_of(source, root):
        if _holds_fork(path, source, typed):
            return _fork_again(str(path), typed, consent)

    parent = open_experiment(source, consent, to_train=True)
    old = parent.settings.model_copy(update=ANY_MACHINE | {"run_dir": None})
    typed = _own_spelling(typed, old, source)
    settings, fork = plan_fork(parent.folder, old, parent.task, typed)
    run_dir = fork_dir(settings, parent.task, fork, root)
    if (folder := RunFolder(user_path(run_dir))).path.resolve().is_relative_to(fork.path):
        raise UserError(f"{run_dir} lies within fork_from={source}. Choose another run_dir.")
    if folder.is_run:
        if conflict := fork_conflict(folder.read_settings(), source, typed):
            raise folder.holds_another(conflict)
        return _fork_again(run_dir, typed, consent)
    record = sources.identify_run(settings) | old.origin.sources
    chosen = tuple(sorted({*(old.origin.chosen or ()), *typed} - {"env", "agent.name"}))
    origin = Origin(chosen=chosen, sources=record, fork_from=fork, precision=old.origin.precision)
    return _experiment(settings, parent.task, run_dir, origin)


def _holds_fork(path: Path, source: Path, typed: Flat) -> bool:
    with suppress(UserError):
        stored = RunFolder(path).read_settings()
        return not fork_conflict(stored, source, _own_spelling(typed, stored, path))
    return False


def _own_spelling(typed: Flat, stored: Settings, run: Path) -> Flat:
    """A fork needs no `env`, but may repeat its run's in any spelling."""
    env = str(typed.get("env", stored.env))
    if env != stored.env and RunFolder(run).played((task := find_task(env)).name, task.file):
        return typed | {"env": stored.env}
    return typed


def _fork_again(run_dir: str, typed: Flat, consent: Consent) -> Experiment:
    stored = RunFolder(user_path(run_dir)).read_settings()
    code = [*sources.named_code(stored, to_train=True), *stored.callbacks]
    if all(name in typed.values() for name in code):
        consent = consent.model_copy(update={"trust": True})
    others = {key: value for key, value in typed.items() if key not in stored.learning_keys()}
    return _continuation(others | {"run_dir": run_dir}, consent)


def _data_digests(settings: Settings) -> sources.Digests:
    return {sources.OFFLINE: replay_digest(run)} if (run := settings.agent.offline) else {}


def _experiment(settings: Settings, task: Task, run_dir: str | Path, origin: Origin) -> Experiment:
    check_has_env(settings)
    if isinstance(task, FiniteTask):
        task = replace(task, mdp=task.mdp.with_gamma(settings.agent.gamma))
    settings = settings.model_copy(update={"run_dir": str(run_dir), "origin": origin})
    return Experiment(settings, task, RunFolder(run_path(run_dir)))
