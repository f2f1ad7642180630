"""What format version 1 did not record: the settings that a user chose, and the games it cut."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from dqn.documents import read_yaml
from dqn.settings.run import Settings


def chosen_keys(stored: Settings, kind: str, own_recipe: bool) -> set[str]:
    """Those that depart from the defaults of the time, as `Origin.chosen` would list them."""
    table, values = _defaults(), stored.flat()
    recipe = {} if own_recipe else table["recipes"].get(stored.agent.name, {})
    usual = table["common"] | table["kinds"][kind] | recipe.get("common", {}) | recipe.get(kind, {})
    chosen = {key for key, value in usual.items() if values[key] != value}
    if stored.agent.target.double and stored.agent.name != "rainbow":  # it was a kind of its own
        chosen = chosen - {"agent.target.kind"} | {"agent.target.double"}
    protocol = {key for key in values if key.startswith("protocol.")}
    return chosen | protocol | ({"agent"} if own_recipe else set())


def may_be_cut(line: Mapping[str, Any], thrifty: bool) -> bool:
    """Its thrifty evaluations cut long games, and logged those as if at the time limit."""
    stopped = line["kind"] == "eval" and line.get("truncated", 0) > 0
    return thrifty and stopped and "limit_steps" not in line


@cache
def _defaults() -> dict[str, Any]:
    return read_yaml(Path(__file__).with_name("version1_defaults.yaml"))
