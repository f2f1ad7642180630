"""A function from Python that makes environments, known by its code and by all that it holds."""

import dis
import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType, SimpleNamespace
from typing import Any

from dqn import usercode
from dqn.code_identity import DIGEST_LETTERS
from dqn.errors import UserError


def is_factory(env: Any) -> bool:
    """Whether it makes environments, and no other process could import it by a name."""
    return callable(env) and not (_has_name(env) and hasattr(inspect.getmodule(env), "__file__"))


def name_factory(factory: Callable[..., Any]) -> str:
    """A name that leads back to it in this process, and that an equal factory gets in any."""
    digest = hashlib.sha256()
    try:
        _Describer(digest.update).dump(factory)
    except (pickle.PicklingError, TypeError, ValueError, RecursionError) as error:
        raise UserError(
            f"env: a run cannot record what {factory!r} holds ({error}). Make that within the "
            "factory, from plain values."
        ) from None
    word = getattr(getattr(factory, "func", factory), "__name__", "factory").strip("<>")
    name = f"{word}_{digest.hexdigest()[:DIGEST_LETTERS]}"
    setattr(usercode.factories, name, _as_it_is_now(factory))
    return f"{usercode.factories.__name__}:{name}"


def _as_it_is_now(factory: Callable[..., Any]) -> Callable[..., Any]:
    """A lambda that was made in a loop would otherwise see the loop's later values."""
    if not inspect.isfunction(factory):
        return factory
    cells = tuple(CellType(cell.cell_contents) for cell in factory.__closure__ or ())
    copy = FunctionType(
        factory.__code__, {**factory.__globals__}, None, factory.__defaults__, cells
    )
    copy.__kwdefaults__ = factory.__kwdefaults__
    return copy


class _Describer(pickle.Pickler):
    """Pickle knows how to walk any object. Its bytes go into a digest, and are never loaded."""

    def __init__(self, write: Callable[[bytes], None]) -> None:
        super().__init__(SimpleNamespace(write=write), protocol=4)
        self.fast = True  # or equal values would differ by whether they are one object
        self._seen: set[int] = set()

    def persistent_id(self, thing: Any) -> Any:
        """What stands for something that pickle would refuse, or would only name."""
        if inspect.ismodule(thing):
            return thing.__name__
        if isinstance(thing, set | frozenset):  # whose order differs between processes
            return sorted(thing, key=repr)
        if isinstance(thing, CodeType):
            return [thing.co_code, thing.co_consts, thing.co_names]
        if isinstance(thing, property):
            return [thing.fget, thing.fset]
        if isinstance(thing, staticmethod | classmethod):
            return [thing.__func__]
        if not (inspect.isfunction(thing) or isinstance(thing, type)):
            return None
        if id(thing) in self._seen or (_has_name(thing) and thing.__module__ != "__main__"):
            return f"{thing.__module__}:{thing.__qualname__}"
        self._seen.add(id(thing))
        if isinstance(thing, type):
            own = {k: v for k, v in vars(thing).items() if callable(v) or not _is_pythons(k)}
            return [thing.__bases__, own]
        used = {k: thing.__globals__[k] for k in _names(thing.__code__) if k in thing.__globals__}
        held = [cell.cell_contents for cell in thing.__closure__ or ()]
        return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, held, used]


def _has_name(thing: Any) -> bool:
    module = sys.modules.get(getattr(thing, "__module__", ""))
    return getattr(module, getattr(thing, "__name__", ""), None) is thing


def _is_pythons(attribute: str) -> bool:
    return attribute.startswith(("__", "_abc_"))


def _names(code: CodeType) -> Iterator[str]:
    """The globals that it may read, also from within its own functions."""
    yield from (
        op.argval for op in dis.get_instructions(code) if op.opname in ("LOAD_GLOBAL", "LOAD_NAME")
    )
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
