"""Stack the defaults, a recipe, a protocol and the user's overrides into one set of settings."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple, get_origin

from dqn.basics import flatten, nest
from dqn.documents import read_yaml as read_yaml
from dqn.errors import UserError, did_you_mean, user_path
from dqn.schema import check_key, keys_of, validate
from dqn.settings.env import is_env_key
from dqn.settings.run import Settings, TrainKeys

_PACKAGE = Path(__file__).parents[1]
# A wheel carries conf/ inside the package; a clone has it at the top.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
DEFAULT_AGENT, DEFAULT_PROTOCOL = "fast", "sticky"
KIND_SECTIONS = ("pixels", "atari", "vector", "grid", "finite")
BUILDS_ON = {"atari": "pixels", "grid": "vector"}
FALLING_RAMPS = ("agent.exploration.epsilon", "agent.exploration.temperature")
RISING_RAMPS = ("agent.sampler.correction",)

Flat = dict[str, Any]

_config_dir: ContextVar[Path | None] = ContextVar("config_dir", default=None)


class Layer(NamedTuple):
    path: Path
    keys: Flat
    is_shipped: bool


@contextmanager
def using_config_dir(folder: str | None) -> Iterator[None]:
    """Meanwhile, this folder's agent/, protocol/ and launcher/ add to the shipped choices."""
    if folder is not None and not user_path(folder).is_dir():
        raise UserError(f"--config-dir {folder} is no folder. Name the one that holds agent/.")
    token = _config_dir.set(None if folder is None else user_path(folder).absolute())
    try:
        yield
    finally:
        _config_dir.reset(token)


def config_dir() -> Path | None:
    return _config_dir.get()


def choices(group: str) -> list[str]:
    return list(_options(group))


def choice_file(group: str, name: str) -> Path:
    if name not in (known := _options(group)):
        raise UserError(
            f"{group}={name} is unknown.{did_you_mean(name, known)} There are: {', '.join(known)}."
        )
    shipped = CONF / group / f"{name}.yaml"
    if shipped.is_file() and not shipped.samefile(known[name]):
        raise UserError(f"{known[name]} has the name of a shipped {group}. Rename it.")
    return known[name]


def _options(group: str) -> dict[str, Path]:
    folders = filter(None, (CONF, config_dir()))
    found = {path.stem: path for folder in folders for path in (folder / group).glob("*.yaml")}
    return dict(sorted(found.items()))


def base_layer(kind: str) -> Flat:
    return _file_layer(CONF / "config.yaml", kind)


def recipe_stack(agent: str, kind: str | None) -> list[Layer]:
    """A recipe and those that it builds on, the weakest first."""
    is_file = agent.lower().endswith((".yaml", ".yml"))
    first = user_path(agent) if is_file else choice_file("agent", agent)
    stack: list[Layer] = []
    for path in _files_in_order(first, "agent"):
        keys = {"agent.name": path.stem} | _file_layer(path, kind)
        if "agent" in keys:
            raise UserError(
                f"In {path}, agent should hold keys. "
                f"To build on a recipe, write defaults: [{keys['agent']}]."
            )
        if path != first:
            del keys["agent.name"]
        if "protocol.name" in keys:
            stack = without_protocol(stack)
        stack.append(Layer(path, keys, _is_shipped(path) and not (is_file and path == first)))
    return stack


def without_protocol(stack: Iterable[Layer]) -> list[Layer]:
    """Naming a protocol sets aside all that weaker layers said about one."""
    return [
        layer._replace(keys={k: v for k, v in layer.keys.items() if not k.startswith("protocol.")})
        for layer in stack
    ]


def protocol_stack(name: str) -> list[Layer]:
    stack = []
    for path in _files_in_order(choice_file("protocol", name), "protocol"):
        content = read_yaml(path) | {"name": name}
        content.pop("defaults", None)
        stack.append(Layer(path, spell_out({"protocol": content}), _is_shipped(path)))
    return stack


def stacked(lowest: Flat, stack: Iterable[Layer]) -> Flat:
    return reduce(overlay, (layer.keys for layer in stack), lowest)


def recipe_layers(agent: str, kind: str) -> Flat:
    return stacked(base_layer(kind), recipe_stack(agent, kind))


def protocol_layer(name: str) -> Flat:
    return stacked({}, protocol_stack(name))


def _is_shipped(path: Path) -> bool:
    return path.resolve().is_relative_to(CONF.resolve())


def _files_in_order(first: Path, group: str) -> list[Path]:
    if "defaults" not in read_yaml(first):
        return [first]
    from dqn.settings.defaults_list import files_in_order  # only such a file waits for Hydra

    return files_in_order(first, group, _options(group))


def _file_layer(path: Path, kind: str | None) -> Flat:
    """A file's own keys, then its sections for this kind of environment."""
    content = read_yaml(path)
    content.pop("defaults", None)
    content.pop("origin", None)  # a run's config.yaml can serve as a recipe
    sections = {name: content.pop(name, None) or {} for name in KIND_SECTIONS}
    if wrong := [name for name, section in sections.items() if not isinstance(section, dict)]:
        raise UserError(f"In {path}, {wrong[0]} should hold keys and their values.")
    layers = {name: spell_out(section) for name, section in sections.items()}
    for name, layer in layers.items():
        for key in filter(is_env_key, layer):
            raise UserError(f"In {path}, move {key} out of {name}: it helps to decide the kind.")
    own = layers.get(BUILDS_ON.get(kind, ""), {}) | layers[kind] if kind else {}
    return spell_out(content) | own


def spell_out(values: Mapping[str, Any]) -> Flat:
    """Flatten and check keys, where `agent.head=quantile` is short for `agent.head.kind=...`."""
    known = dict(keys_of(TrainKeys))
    flat = {}
    for key, value in flatten(values).items():
        check_key(TrainKeys, key)
        inside = [name for name in known if name.startswith(f"{key}.")]
        if key == "origin":
            raise UserError("origin is a run's own record, and cannot be set.")
        if f"{key}.kind" in inside:
            flat[f"{key}.kind"] = value
        elif key == "protocol":
            flat |= {} if value is None else {"protocol.name": value}
        elif key in known and get_origin(known[key].annotation) is dict:
            raise UserError(f"{key} is a group of keys. Set each as {key}.NAME=value.")
        elif inside and key != "agent":
            raise UserError(f"{key} is a group of keys. Set {' or '.join(inside)}.")
        else:
            flat[key] = value
    if flat.get("agent.target.kind") == "double":  # which goes with any kind
        del flat["agent.target.kind"]
        flat.setdefault("agent.target.double", True)
    elif flat.get("agent.target.kind") == "greedy":
        flat.setdefault("agent.target.double", False)
    return flat


def overlay(lower: Flat, upper: Flat) -> Flat:
    """`upper` wins, and what it leaves unsaid gives way so that it has its plain meaning."""
    implied: Flat = {}
    if "agent.target_every_steps" in upper:  # a periodic copy, not a moving one
        implied |= {"agent.target_rate": None, "agent.play_frozen": False}
    rate, final_rate = "agent.optimizer.rate", "agent.optimizer.final_rate"
    with suppress(KeyError, TypeError, ValueError):  # validation names a value that is no number
        factor = float(upper[rate]) / float(lower[rate])
        if factor > 0:
            implied[final_rate] = float(f"{float(lower[final_rate]) * factor:.12g}")
    for ramp in FALLING_RAMPS + RISING_RAMPS:  # one end alone never turns a ramp round
        low, high = f"{ramp}.end", f"{ramp}.start"
        if ramp in RISING_RAMPS:
            low, high = high, low
        for given, other, bound in ((low, high, max), (high, low, min)):
            with suppress(KeyError, TypeError, ValueError):
                implied[other] = bound(float(upper[given]), float(lower[other]))
    return lower | implied | upper


def settle(flat: Flat) -> Settings:
    return validate(Settings, nest(flat))
