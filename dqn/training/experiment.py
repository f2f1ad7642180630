"""From the user's overrides to an experiment: its settings, its task and its folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from dqn.envs.tasks import FiniteTask, Task, find_task
from dqn.errors import UserError, user_path
from dqn.mdp.catalog import names_mdp
from dqn.runs.folder import RunFolder
from dqn.schema import validate
from dqn.settings.layers import Flat, settle, spell_out
from dqn.settings.run import Consent, Origin, Settings
from dqn.training import sources
from dqn.training.earlier_run import EarlierRun
from dqn.training.naming import find_run_dir
from dqn.training.offline import replay_digest
from dqn.training.request import Request, check_new_run, read_request
from dqn.usercode import names_code

NO_CONSENT = Consent()


@dataclass(frozen=True)
class Experiment:
    settings: Settings
    task: Task
    folder: RunFolder
    moved_defaults: Flat = field(default_factory=dict)
    """Settings that a stored run keeps, and that a new run would get otherwise."""


def plan_experiment(overrides: Mapping[str, Any], root: str | Path = "runs") -> Experiment:
    """Check everything that can be checked without PyTorch. `root` holds default run folders."""
    typed = spell_out(overrides)
    consent = validate(Consent, {k: typed.pop(k) for k in Consent.model_fields if k in typed})
    if "eval.every_steps" in typed:
        typed.setdefault("eval.thrifty", False)
    if "env" not in typed:
        return _continuation(typed, consent)
    env = str(typed.pop("env"))
    sources.identify_code([env] if names_code(env) and not names_mdp(env) else [])
    request = read_request(find_task(env), typed)
    run_dir = find_run_dir(request, root)
    if (folder := RunFolder(user_path(run_dir))).is_run:
        return _repetition(request, EarlierRun(folder, request), run_dir, consent)
    check_new_run(request)
    origin = Origin(chosen=request.chosen, sources=_digests(request.settings))
    return _experiment(request.settings, request.task, run_dir, origin)


def open_experiment(
    path: str | Path, consent: Consent = NO_CONSENT, to_train: bool = False
) -> Experiment:
    """The experiment that a folder holds. Code that it names is imported only on `trust`."""
    folder = RunFolder(user_path(path))
    settings = folder.read_settings()
    if (code := sources.named_code(settings)) and not consent.trust:
        raise UserError(
            f"{path} names code to import: {', '.join(code)}. If you trust it, add trust=true."
        )
    # A trained network does not depend on what has since become of its loss.
    now = sources.identify_code(name for name in code if to_train or name != settings.agent.loss)
    record = sources.carry_on(str(path), settings.origin.sources, now, consent.accept_changes)
    origin = settings.origin.model_copy(update={"sources": record})
    return _experiment(settings, find_task(str(folder.mdp_copy() or settings.env)), path, origin)


def _repetition(
    request: Request, earlier: EarlierRun, run_dir: str, consent: Consent
) -> Experiment:
    if conflict := earlier.conflict():
        raise earlier.folder.holds_another(conflict)
    settings, stored = earlier.settings(), earlier.stored.origin.sources
    record = sources.carry_on(run_dir, stored, _digests(settings), consent.accept_changes)
    origin = Origin(chosen=earlier.chosen(), sources=record)
    usual = request.settings.flat()
    moved = {k: v for k, v in settings.flat().items() if k == "steps" and v != usual[k]}
    experiment = _experiment(settings, request.task, run_dir, origin)
    return replace(experiment, moved_defaults=moved | earlier.moved)


def _continuation(typed: Flat, consent: Consent) -> Experiment:
    """With `run_dir` alone, the folder says what the experiment is."""
    if not typed.get("run_dir") or {"agent", "protocol.name"} & set(typed):
        raise UserError("env is required, as in: python -m dqn.train env=SpaceInvaders")
    stored = open_experiment(typed["run_dir"], consent, to_train=True)
    machine = {"device": "auto", "threads": None, "gpu_share": 1.0}
    settings, origin = settle(stored.settings.flat() | machine | typed), stored.settings.origin
    if origin.chosen is not None:
        others = typed.keys() - settings.learning_keys().keys()
        origin = origin.model_copy(update={"chosen": tuple(sorted({*origin.chosen, *others}))})
    return _experiment(settings, stored.task, typed["run_dir"], origin)


def _digests(settings: Settings) -> sources.Digests:
    data = {sources.OFFLINE: replay_digest(run)} if (run := settings.agent.offline) else {}
    return sources.identify_code(sources.named_code(settings)) | data


def _experiment(settings: Settings, task: Task, run_dir: str | Path, origin: Origin) -> Experiment:
    if isinstance(task, FiniteTask):
        task = replace(task, mdp=task.mdp.with_gamma(settings.agent.gamma))
    settings = settings.model_copy(update={"run_dir": str(run_dir), "origin": origin})
    return Experiment(settings, task, RunFolder(user_path(run_dir)))
