"""The keys that say what the environment is, and how it is read."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from dqn.schema import Section
from dqn.settings.code import Arguments, CodeList, Keywords, stray_arguments

Reading = Literal["channels_first", "channels_last", "vector"]

READING_KEYS = ("observation", "action_mask")
"""Unless they are given, a new run takes them from its environment."""


class EnvKeys(Section):
    env: str
    """An Atari game, a Gymnasium id with discrete actions, a built-in MDP or an MDP file."""
    env_args: Keywords = Field(default_factory=dict)
    """Its arguments, as env_args.NAME=value. On Atari: mode, difficulty and full_action_space."""
    wrappers: CodeList = ()
    """Gymnasium wrappers, the innermost first, as [file.py:Name] or [module:Name]."""
    wrapper_args: Arguments = Field(default_factory=dict)
    """Their settings, as wrapper_args.Name.setting=value."""
    # None reads byte pictures of 36x36 or more with their channels last, and flattens all else.
    observation: Reading | None = None
    """channels_first, channels_last or vector. By default its shape decides."""
    action_mask: bool = False
    """Keep to the actions that the environment's mask allows. On by default if it gives one."""

    @model_validator(mode="after")
    def _refuse_stray_wrapper_arguments(self) -> Self:
        for fault in stray_arguments("wrapper_args", self.wrapper_args, self.wrappers):
            raise ValueError(fault)
        return self

    def env_keys(self) -> dict[str, Any]:
        """All but the name, nested."""
        return self.model_dump(mode="json", include=EnvKeys.model_fields.keys() - {"env"})


def is_env_key(key: str) -> bool:
    return key != "env" and key.partition(".")[0] in EnvKeys.model_fields
