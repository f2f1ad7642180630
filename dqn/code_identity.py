"""Digests of the user's code, and making sure that the code which runs is the code digested."""

import ast
import hashlib
import importlib.util
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import psutil

from dqn import usercode
from dqn.errors import user_path

DIGEST_LETTERS = 10

_last_seen: dict[tuple[Path | None, Path], str] = {}
"""The digest of each file: by the root that imports it, and with None by any."""


def identify(source: str, name: str, if_installed: bool = True) -> dict[str, str]:
    """Digests of a file or module, and of the user's own modules that it imports.

    If any has changed since it was imported, they will all be imported afresh.
    """
    if source == "__main__":
        return {source: _digest(_definitions(sys.modules[source], name).encode())}
    root = _file_of(source)
    if root is None or (not if_installed and _is_installed(root)):
        return {}
    files, waiting = {source: root}, [source]
    while waiting:
        importer = waiting.pop()
        for module, path in _own_imports(importer, files[importer]):
            if path not in files.values():
                files[module] = path
                waiting.append(module)
    digests = {module: _digest(path.read_bytes()) for module, path in files.items()}
    seen = {(by, path): digests[module] for module, path in files.items() for by in (root, None)}
    unseen = [module for module, path in files.items() if (None, path) not in _last_seen]
    if any(_last_seen.get(key, digest) != digest for key, digest in seen.items()) or any(
        _edited_since_import(module, files[module]) for module in unseen
    ):
        usercode.forget(root, files)
    _last_seen.update(seen)
    return digests


def _edited_since_import(module: str, path: Path) -> bool:
    """For one that the user imported. Python's bytecode says what it was compiled from."""
    stat, loaded = path.stat(), sys.modules.get(module)
    if loaded is None or stat.st_mtime < psutil.Process().create_time() or _is_installed(path):
        return False
    stamp = (int(stat.st_mtime) % 2**32).to_bytes(4, "little") + stat.st_size.to_bytes(4, "little")
    with suppress(OSError, TypeError, AttributeError):
        return Path(vars(loaded).get("__cached__", "")).read_bytes()[8:16] != stamp
    return True


def _digest(content: bytes) -> str:
    return hashlib.sha256(b"\n".join(content.splitlines())).hexdigest()[:DIGEST_LETTERS]


def _definitions(script: ModuleType, name: str) -> str:
    """Of a script, its functions and classes: the rest holds budgets that may be raised."""
    with suppress(OSError, TypeError):  # a notebook has no file
        tree = ast.parse(inspect.getsource(script))
        defined = (n for n in tree.body if isinstance(n, ast.FunctionDef | ast.ClassDef))
        return "".join(ast.unparse(node) for node in defined if node.name != "main")
    return _compiled(getattr(script, name, None))


def _compiled(thing: Any) -> str:
    """The bytecode and constants of a function, or of a class's methods."""
    if isinstance(thing, type):
        return "".join(_compiled(v) for k, v in vars(thing).items() if k != "__module__")
    if isinstance(thing, CodeType):
        return f"{thing.co_code!r}{thing.co_names}{list(map(_compiled, thing.co_consts))}"
    if inspect.isfunction(thing):
        return _compiled(thing.__code__) + "".join(map(_compiled, thing.__defaults__ or ()))
    return repr(thing) if isinstance(thing, int | float | str) else ""


def _file_of(source: str) -> Path | None:
    """None if there is none; importing it will say why."""
    if source.endswith(".py"):
        path = user_path(source).resolve()
        return path if path.is_file() else None
    with suppress(ImportError, ValueError):
        spec = importlib.util.find_spec(source)
        if spec and spec.origin and spec.origin.endswith(".py"):
            return Path(spec.origin).resolve()
    return None


def _own_imports(importer: str, file: Path) -> Iterator[tuple[str, Path]]:
    """The modules that a file imports, but for installed libraries and this package."""
    if _is_installed(file):
        return
    package = importer if file.name == "__init__.py" else importer.rpartition(".")[0]
    names = []
    for node in ast.walk(ast.parse(file.read_bytes(), file)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    for name in names:
        stems = (Path(folder, *name.split(".")) for folder in (*sys.path, str(file.parent)))
        paths = (path for stem in stems for path in (stem / "__init__.py", Path(f"{stem}.py")))
        if (path := next(filter(Path.is_file, paths), None)) and not _is_installed(path.resolve()):
            yield name, path.resolve()


def _is_installed(path: Path) -> bool:
    library = (Path(ast.__file__).resolve().parent, Path(__file__).resolve().parent)
    in_packages = {"site-packages", "dist-packages"} & set(path.parts)
    return bool(in_packages) or any(map(path.is_relative_to, library))
