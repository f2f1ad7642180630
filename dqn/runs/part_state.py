"""The state of a user's object, found by looking at it, so that its author writes no saving code.

Numbers, text, arrays, tensors, containers, random generators, optimizers, modules and objects of
the user's own classes are saved. Anything else, such as a function or a file, is left as it is.
"""

import json
import random
import sys
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dqn.basics import Array, State

_SIMPLE = (bool, int, float, str, type(None))
_CONTAINERS = {kind.__name__: kind for kind in (list, tuple, set, frozenset, deque)}
_UNSAVED = ["unsaved"]


class PartState:
    def __init__(self, part: object) -> None:
        self._part, self._home = part, type(part).__module__
        self._settings = {
            k: v for k, v in getattr(part, "__dict__", {}).items() if type(v) in _SIMPLE
        }
        """While one keeps its first value it is not saved, so that it can be given another."""

    def state(self) -> State:
        self._arrays: dict[str, Array] = {}
        self._open: set[int] = set()
        layout = self._encode(self._part)
        if layout[0] == "object":
            layout[2] = {
                k: v for k, v in layout[2].items() if v != ["is", self._settings.get(k, ...)]
            }
        return {"layout": np.frombuffer(json.dumps(layout).encode(), "u1"), "arrays": self._arrays}

    def restore(self, state: State) -> None:
        self._arrays = state.get("arrays", {})
        self._decode(json.loads(state["layout"].tobytes()), self._part)

    def _encode(self, value: Any) -> list[Any]:
        if isinstance(value, Tensor | np.ndarray | np.generic | bytes):
            return self._encode_array(value)
        if isinstance(value, _SIMPLE):
            return ["is", value]
        if isinstance(value, np.random.Generator | random.Random):
            state = (
                value.getstate() if isinstance(value, random.Random) else value.bit_generator.state
            )
            return ["generator", self._encode(state)]
        if isinstance(value, torch.optim.Optimizer):
            return ["optimizer", self._encode(value.state_dict())]
        if isinstance(value, Mapping | list | tuple | set | frozenset | deque):
            pairs = isinstance(value, Mapping)
            items = [
                self._encode(item)
                for item in (value.items() if isinstance(value, Mapping) else value)
            ]
            kind = type(value).__name__
            if hasattr(value, "_fields"):
                kind = f"{type(value).__module__}:{kind}"
            return _UNSAVED if _UNSAVED in items else ["dict" if pairs else "items", kind, items]
        is_own = isinstance(value, nn.Module) or type(value).__module__ == self._home != "builtins"
        if not is_own or not hasattr(value, "__dict__") or id(value) in self._open:
            return _UNSAVED
        self._open.add(id(value))
        fields = {name: self._encode(field) for name, field in _fields(value).items()}
        self._open.remove(id(value))
        return ["object", type(value).__name__, {k: v for k, v in fields.items() if v != _UNSAVED}]

    def _encode_array(self, value: Any) -> list[Any]:
        if isinstance(value, bytes):
            return ["bytes", value.hex()]
        array = value.detach().cpu().numpy() if isinstance(value, Tensor) else np.asarray(value)
        if isinstance(value, np.generic):
            return ["scalar", array.dtype.str, value.item()]
        if array.dtype.kind not in "biuf":
            return _UNSAVED
        self._arrays[name := str(len(self._arrays))] = array
        return ["tensor", name, value.is_cpu] if isinstance(value, Tensor) else ["array", name]

    def _decode(self, layout: list[Any], now: Any = None) -> Any:
        """In place where it can be: an optimizer or a CUDA graph may hold on to `now`."""
        match layout:
            case ["is", value]:
                return value
            case ["bytes", digits]:
                return bytes.fromhex(digits)
            case ["scalar", dtype, value]:
                return np.dtype(dtype).type(value)
            case ["array", name]:
                return self._arrays[name].copy()
            case ["tensor", name, is_cpu]:
                saved = torch.tensor(self._arrays[name])
                if isinstance(now, Tensor) and now.shape == saved.shape:
                    now.detach().copy_(saved)
                    return now
                return saved if is_cpu else saved.to(torch.accelerator.current_accelerator())
            case ["generator", state] if isinstance(now, random.Random):
                now.setstate(self._decode(state))
            case ["generator", state]:
                now = now or np.random.default_rng()
                now.bit_generator.state = self._decode(state)
            case ["optimizer", state]:
                now.load_state_dict(self._decode(state))
            case ["dict", _, items]:
                pairs = [(self._decode(key), value) for _, _, (key, value) in items]
                now = now if isinstance(now, dict) else {}  # so a defaultdict stays one
                found = {key: self._decode(value, now.get(key)) for key, value in pairs}
                now.clear()
                now.update(found)
            case ["items", kind, items]:
                olds = now if isinstance(now, list | tuple) and len(now) == len(items) else ()
                values = list(map(self._decode, items, olds or [None] * len(items)))
                if isinstance(now, deque):
                    return deque(values, now.maxlen)
                module, _, name = kind.rpartition(":")
                named = getattr(sys.modules.get(module), name, None)
                if isinstance(named, type) and issubclass(named, tuple):
                    return named(*values)
                return _CONTAINERS.get(kind, tuple)(values)
            case ["object", kind, fields]:
                now = object.__new__(getattr(sys.modules[self._home], kind)) if now is None else now
                for name, field in fields.items():
                    old = getattr(now, name, None)
                    if (new := self._decode(field, old)) is not old:
                        setattr(now, name, new)
        return now


def states_of(parts: Mapping[str, object]) -> dict[str, PartState]:
    """By keys that suit a checkpoint, whose own have no dots."""
    return {name.encode().hex(): PartState(part) for name, part in parts.items()}


def _fields(value: Any) -> dict[str, Any]:
    if not isinstance(value, nn.Module):
        return dict(vars(value))
    own = {name: field for name, field in vars(value).items() if name not in _MODULE_FIELDS}
    return own | value._parameters | value._buffers | value._modules


_MODULE_FIELDS = set(vars(nn.Module()))
