"""From what a user types to an MDP: a built-in name, a Gymnasium toy-text id, or a file."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from dqn.errors import UserError, did_you_mean
from dqn.mdp import examples
from dqn.mdp.files import FILE_SUFFIXES, read_mdp
from dqn.mdp.model import MDP
from dqn.mdp.toy_text import FAMILIES, is_toy_text, load_toy_text

__all__ = ["BUILT_IN", "FILE_SUFFIXES", "load_mdp", "names_mdp"]

BUILT_IN: dict[str, Callable[[], MDP]] = {
    "farm": examples.farm,
    "grid4x4": examples.grid4x4,
    "grid2x3": examples.grid2x3,
    "riverswim": examples.riverswim,
}


def names_mdp(name: str) -> bool:
    """Whether `load_mdp` is the right reader for this name. It opens and imports nothing."""
    return name in BUILT_IN or is_toy_text(name) or name.lower().endswith(FILE_SUFFIXES)


def load_mdp(
    name: str, gamma: float | None = None, env_args: Mapping[str, Any] = {}, masked: bool = False
) -> MDP:
    """The named MDP. `gamma` overrides its own. The rest is for toy-text environments."""
    if env_args and names_mdp(name) and not is_toy_text(name):
        raise UserError(
            f"env_args is for Gymnasium's environments, and {name} takes none. Drop it."
        )
    if name in BUILT_IN:
        mdp = BUILT_IN[name]()
    elif is_toy_text(name):
        mdp = load_toy_text(name, env_args, masked)
    elif names_mdp(name) or Path(name).is_file():
        return read_mdp(name, gamma)
    else:
        raise UserError(
            f"Unknown MDP {name}.{did_you_mean(name, [*BUILT_IN, *FAMILIES])}\n"
            f"Name a built-in ({', '.join(BUILT_IN)}), a .yaml or .json file, or a Gymnasium "
            f"environment with a transition table ({', '.join(FAMILIES)})."
        )
    return mdp if gamma is None else mdp.with_gamma(gamma)
