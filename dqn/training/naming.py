"""Where a run's folder goes: a stable, readable path that differs when the experiment does."""

import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from dqn.envs.tasks import Task
from dqn.errors import UserError, user_path
from dqn.runs.folder import RunFolder
from dqn.settings.run import Fork, Settings
from dqn.training.earlier_run import EarlierRun
from dqn.training.request import Request

LONGEST_NAME = 100
CHECKSUM = re.compile(r"-[0-9a-f]{8}$")


def find_run_dir(request: Request, root: str | Path) -> str:
    """The folder that was given; or that of this command's earlier run; or a free one."""
    settings = request.settings
    if settings.run_dir is not None:
        return _given_dir(settings)
    parent, seed = Path(root, _task_name(settings, request.task)), f"seed{settings.seed}"

    def folder(name: str) -> RunFolder:
        return RunFolder(user_path(parent / name / seed))

    earlier = {}
    for name in _likely_names(request, user_path(parent)):
        with suppress(UserError):  # an unreadable folder matters only if it has this run's name
            if not (run := EarlierRun(folder(name), request)).conflict():
                earlier[name] = (bool(run.moved), -name.count("+"))
    if earlier:
        return str(parent / min(sorted(earlier), key=earlier.__getitem__) / seed)

    name = _variant_name(request, request.departures)
    if folder(name).is_run and EarlierRun(folder(name), request).conflict():
        # A run under older defaults has the name.
        name = _variant_name(request, _typed_keys(request), repr(settings.learning_keys()))
    return str(parent / name / seed)


def fork_dir(settings: Settings, task: Task, fork: Fork, root: str | Path) -> str:
    if settings.run_dir is not None:
        return _given_dir(settings)
    name = _folder_name(_spell(settings, (key for key in fork.keys if key != "seed")))
    name += _fork_mark(Path(fork.path))
    return str(Path(root, _task_name(settings, task), name, f"seed{settings.seed}"))


def forks_of(source: Path, root: str | Path) -> list[Path]:
    """Those that have their default folders."""
    return sorted(user_path(root).glob(f"*/*{_fork_mark(source)}/seed*"))


def _fork_mark(source: Path) -> str:
    return f"+fork-{zlib.crc32(bytes(source.resolve())):08x}"


def _likely_names(request: Request, parent: Path) -> Iterator[str]:
    """Names that this command could have got under any defaults. A long name is cut short."""
    recipe, *typed = _readable(_spell(request.settings, _typed_keys(request))).split("+")
    for path in parent.glob("*"):
        name, checksums = CHECKSUM.subn("", path.name)
        first, *rest = name.split("+")
        parts_fit = all(any(word.startswith(part) for word in typed) for part in rest)
        if first == recipe and parts_fit and (checksums or not request.own_recipe):
            yield path.name


def _typed_keys(request: Request) -> list[str]:
    given = {*request.typed, *request.departures} - {"seed"}
    return [key for key in request.settings.learning_keys() if key in given]


def _given_dir(settings: Settings) -> str:
    if "${" not in str(settings.run_dir):
        return str(settings.run_dir)
    try:
        return str(OmegaConf.create(settings.model_dump(mode="json")).run_dir)
    except OmegaConfBaseException as error:
        raise UserError(f"run_dir={settings.run_dir}: {str(error).splitlines()[0]}") from None


def _task_name(settings: Settings, task: Task) -> str:
    if file := task.file:
        return _folder_name(Path(settings.env).stem, file.read_bytes())
    return _folder_name(task.name)


def _variant_name(request: Request, keys: Iterable[str], more: str = "") -> str:
    if request.own_recipe:
        more += repr(request.defaults.agent) + repr(request.defaults.protocol)
    return _folder_name(_spell(request.settings, keys), more.encode())


def _spell(settings: Settings, keys: Iterable[str]) -> str:
    """The recipe, and these settings: `fast+gamma=0.9`."""
    values, parts = settings.learning_keys(), [settings.agent.name]
    for key in keys:
        short = key.removeprefix("agent.").removesuffix(".kind").removesuffix(".name")
        text = str(values[key]).lower() if isinstance(values[key], bool) else values[key]
        parts.append(f"{short}={text}".replace("target.double=true", "target=double"))
    return "+".join(parts)


def _readable(text: str) -> str:
    return re.sub(r"[^\w+=.-]+", "_", text).lstrip("._")


def _folder_name(text: str, content: bytes = b"") -> str:
    """A checksum is added wherever the readable name alone could be shared by two experiments."""
    name = _readable(text).rstrip("._")[:LONGEST_NAME]
    if name == text and not content:
        return name
    return f"{name}-{zlib.crc32(text.encode() + content):08x}"
