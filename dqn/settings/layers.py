"""Stack the defaults, a recipe, a protocol and the user's overrides into one set of settings."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from dqn.basics import flatten, nest
from dqn.errors import UserError, did_you_mean
from dqn.schema import check_key, keys_of, validate
from dqn.settings.run import Settings

_PACKAGE = Path(__file__).parents[1]
# A wheel carries conf/ inside the package; a clone has it at the top.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
DEFAULT_AGENT, DEFAULT_PROTOCOL = "fast", "sticky"
KIND_SECTIONS = ("pixels", "vector", "finite")

Flat = dict[str, Any]


def choices(group: str) -> list[str]:
    return sorted(path.stem for path in (CONF / group).glob("*.yaml"))


def recipe_layers(agent: str, kind: str) -> Flat:
    """The defaults, then the recipe; each followed by its section for this kind of environment."""
    is_file = agent.endswith((".yaml", ".yml"))
    path = Path(agent).expanduser() if is_file else _choice_file("agent", agent)
    flat = {"agent.name": path.stem}
    for layer in (read_yaml(CONF / "config.yaml"), read_yaml(path)):
        sections = {name: layer.pop(name, None) or {} for name in KIND_SECTIONS}
        flat |= spell_out(layer) | spell_out(sections[kind])
    return flat


def protocol_layer(name: str) -> Flat:
    return flatten(read_yaml(_choice_file("protocol", name)) | {"name": name}, "protocol.")


def spell_out(values: Mapping[str, Any]) -> Flat:
    """Flatten and check keys, where `agent.target=double` is short for `agent.target.kind=...`."""
    known = dict(keys_of(Settings))
    flat = {}
    for key, value in flatten(values).items():
        check_key(Settings, key)
        inside = [name for name in known if name.startswith(f"{key}.")]
        if f"{key}.kind" in inside:
            flat[f"{key}.kind"] = value
        elif inside and key not in ("agent", "protocol"):
            raise UserError(f"{key} is a group of keys. Set {' or '.join(inside)}.")
        else:
            flat[key] = value
    return flat


def settle(flat: Flat) -> Settings:
    return validate(Settings, nest(flat))


class _Loader(yaml.CSafeLoader):
    """PyYAML alone would let a repeated key silently replace the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        for key, count in Counter(str(key.value) for key, _ in node.value).items():
            if count > 1:
                raise yaml.YAMLError(f"the key {key} is repeated.")
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[str, Any]:
    """Plain data only: no tag or interpolation in a file can make anything run."""
    try:
        content = yaml.load(path.read_bytes(), _Loader)
    except (OSError, yaml.YAMLError) as error:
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
