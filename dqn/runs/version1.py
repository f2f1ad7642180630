"""What format version 1 did not record: which of a run's settings its user chose."""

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


@cache
def _defaults() -> dict[str, Any]:
    return read_yaml(Path(__file__).with_name("version1_defaults.yaml"))
