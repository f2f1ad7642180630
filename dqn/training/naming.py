"""Where a run's folder goes: a stable, readable path that differs when the experiment does."""

import re
import zlib
from pathlib import Path

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from dqn.envs.tasks import FiniteTask, Task
from dqn.errors import UserError
from dqn.settings.layers import DEFAULT_PROTOCOL
from dqn.settings.run import Settings

LONGEST_NAME = 100


def name_run_dir(
    settings: Settings, defaults: Settings, task: Task, root: str | Path, own_recipe: bool
) -> str:
    """`defaults` are the settings with no override. `own_recipe` says that they are a user's."""
    if settings.run_dir is None:
        variant = _variant_name(settings, defaults, own_recipe)
        return str(Path(root, _task_name(task), variant, f"seed{settings.seed}"))
    return _interpolated_run_dir(settings) if "${" in settings.run_dir else settings.run_dir


def _interpolated_run_dir(settings: Settings) -> str:
    try:
        return str(OmegaConf.create(settings.model_dump(mode="json")).run_dir)
    except OmegaConfBaseException as error:
        raise UserError(f"run_dir={settings.run_dir}: {str(error).splitlines()[0]}") from None


def _task_name(task: Task) -> str:
    if isinstance(task, FiniteTask) and task.file:
        return _folder_name(task.file.stem, task.file.read_bytes())
    return _folder_name(task.name)


def _variant_name(settings: Settings, defaults: Settings, own_recipe: bool) -> str:
    """The recipe, and each setting that departs from it: `fast+gamma=0.9`."""
    usual = defaults.experiment() | {"seed": settings.seed, "protocol.name": DEFAULT_PROTOCOL}
    parts = [settings.agent.name]
    for key, value in settings.experiment().items():
        if value != usual[key]:
            short = key.removeprefix("agent.").removesuffix(".kind").removesuffix(".name")
            parts.append(f"{short}={str(value).lower() if isinstance(value, bool) else value}")
    return _folder_name("+".join(parts), repr(defaults.agent).encode() if own_recipe else b"")


def _folder_name(text: str, content: bytes = b"") -> str:
    """A checksum is added wherever the readable name alone could be shared by two experiments."""
    name = re.sub(r"[^\w+=.-]+", "_", text).strip("._")[:LONGEST_NAME]
    if name == text and not content:
        return name
    return f"{name}-{zlib.crc32(text.encode() + content):08x}"
