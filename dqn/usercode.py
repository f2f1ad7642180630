"""Load a class or function that the user names as `file.py:name` or `module:name`."""

import ast
import hashlib
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from dqn.errors import UserError, did_you_mean, user_path

DIGEST_LETTERS = 10

_imported_files: dict[Path, ModuleType] = {}
_identified: dict[Path, dict[str, str]] = {}


def names_code(setting: str) -> bool:
    return ":" in setting


def load(reference: str) -> Any:
    source, _, name = reference.rpartition(":")
    module = import_source(source)
    if not hasattr(module, name):
        raise UserError(f"{source} defines no {name}.{did_you_mean(name, dir(module))}")
    return getattr(module, name)


def import_source(source: str) -> ModuleType:
    """Once, until `identify` sees a change: an edit does not reach a run that is under way."""
    if not source.endswith(".py"):
        try:
            return importlib.import_module(source)
        except ModuleNotFoundError as error:
            raise UserError(f"Cannot import {source}: {error}.") from None
    path = user_path(source).resolve()
    if path not in _imported_files:
        if not path.is_file():
            raise UserError(f"There is no file {path}.")
        module = sys.modules[f"dqn_user_{path.stem}"] = ModuleType(f"dqn_user_{path.stem}")
        module.__file__ = str(path)
        # Not by the import system, whose bytecode cache misses an edit within the same second.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
        _imported_files[path] = module
    return _imported_files[path]


def identify(source: str) -> dict[str, str]:
    """Digests of a file or module, and of the user's own modules that it imports.

    If any has changed since the last call, they will all be imported afresh.
    """
    if source == "__main__":
        return {source: _digest(_definitions(sys.modules[source]).encode())}
    root = _file_of(source)
    if root is None:
        return {}
    files, waiting = {source: root}, [source]
    while waiting:
        importer = waiting.pop()
        for name, path in _own_imports(importer, files[importer]):
            if path not in files.values():
                files[name] = path
                waiting.append(name)
    digests = {name: _digest(path.read_bytes()) for name, path in files.items()}
    if list(_identified.get(root, digests).values()) != list(digests.values()):
        _imported_files.pop(root, None)
        for name in files:
            if bytecode := getattr(sys.modules.pop(name, None), "__cached__", None):
                Path(bytecode).unlink(missing_ok=True)
    _identified[root] = digests
    return digests


def _digest(content: bytes) -> str:
    return hashlib.sha256(b"\n".join(content.splitlines())).hexdigest()[:DIGEST_LETTERS]


def _definitions(script: ModuleType) -> str:
    """Of a script, its functions and classes: the rest holds budgets that may be raised."""
    with suppress(OSError, TypeError):  # a notebook has no file
        tree = ast.parse(inspect.getsource(script))
        defined = (n for n in tree.body if isinstance(n, ast.FunctionDef | ast.ClassDef))
        return "".join(ast.unparse(node) for node in defined if node.name != "main")
    return ""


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
