"""Stack the defaults, a recipe, a protocol and the user's overrides into one set of settings."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from dqn.basics import flatten, nest
from dqn.documents import read_document
from dqn.errors import UserError, did_you_mean, user_path
from dqn.schema import check_key, keys_of, validate
from dqn.settings.run import Settings, TrainKeys

_PACKAGE = Path(__file__).parents[1]
# A wheel carries conf/ inside the package; a clone has it at the top.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
DEFAULT_AGENT, DEFAULT_PROTOCOL = "fast", "sticky"
KIND_SECTIONS = ("pixels", "atari", "vector", "finite")
FALLING_RAMPS = ("agent.exploration.epsilon", "agent.exploration.temperature")
RISING_RAMPS = ("agent.sampler.correction",)

Flat = dict[str, Any]


def choices(group: str) -> list[str]:
    return sorted(path.stem for path in (CONF / group).glob("*.yaml"))


def is_recipe_file(agent: str) -> bool:
    return agent.lower().endswith((".yaml", ".yml"))


def base_layer(kind: str) -> Flat:
    return _file_layer(CONF / "config.yaml", kind)


def recipe_layer(agent: str, kind: str) -> Flat:
    path = user_path(agent) if is_recipe_file(agent) else _choice_file("agent", agent)
    layer = {"agent.name": path.stem} | _file_layer(path, kind)
    if "agent" in layer:
        raise UserError(f"In {path}, agent should hold keys. To build on a recipe, copy its file.")
    return layer


def recipe_layers(agent: str, kind: str) -> Flat:
    return overlay(base_layer(kind), recipe_layer(agent, kind))


def protocol_layer(name: str) -> Flat:
    return flatten(read_yaml(_choice_file("protocol", name)) | {"name": name}, "protocol.")


def _file_layer(path: Path, kind: str) -> Flat:
    """A file's own keys, then its sections for this kind of environment."""
    content = read_yaml(path)
    content.pop("origin", None)  # a run's config.yaml can serve as a recipe
    sections = {name: content.pop(name, None) or {} for name in KIND_SECTIONS}
    if wrong := [name for name, section in sections.items() if not isinstance(section, dict)]:
        raise UserError(f"In {path}, {wrong[0]} should hold keys and their values.")
    layers = {name: spell_out(section) for name, section in sections.items()}
    return spell_out(content) | (layers["pixels"] if kind == "atari" else {}) | layers[kind]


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


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = read_document(path, as_settings=True)
    except (OSError, UserError) as error:
        raise UserError(f"Cannot read {path}: {error}") from None
    if not isinstance(content, dict):
        raise UserError(f"{path} should hold keys and their values.")
    return content


def _choice_file(group: str, name: str) -> Path:
    if name not in (known := choices(group)):
        raise UserError(
            f"{group}={name} is unknown.{did_you_mean(name, known)} There are: {', '.join(known)}."
        )
    return CONF / group / f"{name}.yaml"
