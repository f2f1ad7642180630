"""The keys of `dqn.train`."""

from typing import Any, Literal, Self

import yaml
from pydantic import BaseModel, Field, model_validator

from dqn.basics import flatten
from dqn.schema import Count, CountOrZero, DeviceName, Fraction, Positive, Section, Seed
from dqn.settings.agent import AgentSettings
from dqn.settings.code import Arguments, CodeList, stray_arguments
from dqn.settings.env import EnvKeys
from dqn.settings.protocol import GAME_CHANGES, AtariProtocol

Precision = Literal["float32", "bfloat16"]


class EvalSettings(Section):
    every_steps: CountOrZero
    """0 turns evaluation during training off."""
    episodes: Count
    """Games in each evaluation."""
    thrifty: bool
    """Evaluate less often, or on fewer games, if they are long. Giving every_steps turns it off."""


class CheckpointSettings(Section):
    every_minutes: Positive
    """Fractions are allowed."""
    keep_every_steps: CountOrZero = 0
    """Keep a snapshot of the network this often, at the end of a round. 0 keeps none."""


class LogSettings(Section):
    every_steps: Count
    """The period of the training curves."""
    quiet: bool
    """Print nothing but warnings."""


class Fork(BaseModel, frozen=True, extra="forbid", defer_build=True):
    """The run that a fork continues."""

    path: str
    keys: tuple[str, ...]
    """Those that were changed, of the keys that affect learning."""
    step: int | None = None
    digest: str | None = None
    """Of the agent's state at that step. Both are known once the fork has begun."""


class Origin(BaseModel, frozen=True, extra="forbid", defer_build=True):
    """What a run records of its own making. None of it can be typed."""

    chosen: tuple[str, ...] | None = None
    """The keys that its user set; the rest were defaults. Format version 1 did not say."""
    sources: dict[str, str] = Field(default_factory=dict)
    """Digests of code files, offline data and first weights. Accepted changes are joined by +."""
    fork_from: Fork | None = None
    precision: Precision | None = "float32"
    """What the run has computed in so far. None until it begins."""


class Settings(EnvKeys):
    steps: Count
    """The budget, over all environments; rounded up to a whole round."""
    minutes: Positive | None
    """A budget of wall time; the run finishes at whichever ends first."""
    seed: Seed
    """Of everything random in the run."""
    device: DeviceName
    """auto (CUDA when there is one), cpu, cuda, cuda:N, or mps for Apple's GPUs."""
    precision: Literal["auto", Precision] = "auto"
    """Of the heavy layers. auto is bfloat16 on pictures, where the device computes it natively."""
    threads: Count | None
    """Cores to use; by default all that the process may."""
    gpu_share: Fraction = 1.0
    """The share of the GPU's memory to count on. A replay that does not fit stays on the host."""
    inline: bool
    """Act and learn in one thread. The results are the same."""
    executor: Literal["auto", "plain"] = "auto"
    """plain is PyTorch alone, with no threads, oneDNN or graphs: slower, and simpler to debug."""
    callbacks: CodeList = ()
    """Watch the run, log numbers and stop it, as [file.py:Name]."""
    callback_args: Arguments = Field(default_factory=dict)
    """Their settings, as callback_args.Name.setting=value."""
    run_dir: str | None
    """By default a path under runs/ that is named after the experiment."""
    start_from: str | None = None
    """A run whose weights this new run starts with; the torso's alone if the actions differ."""
    eval: EvalSettings
    checkpoint: CheckpointSettings
    log: LogSettings
    protocol: AtariProtocol | None = None
    """sticky or nature. Atari only."""
    agent: AgentSettings
    """A recipe's name, or a YAML file."""
    origin: Origin = Field(default_factory=Origin)

    @model_validator(mode="after")
    def _refuse_stray_arguments(self) -> Self:
        for fault in stray_arguments("callback_args", self.callback_args, self.callbacks):
            raise ValueError(fault)
        return self

    @property
    def clips_rewards(self) -> bool:
        return bool(self.protocol and self.protocol.clip_rewards)

    @property
    def game(self) -> str:
        """What a score is a score of. Another mode of an Atari game has no published figures."""
        changes = (key for key in GAME_CHANGES if self.protocol and self.env_args.get(key))
        return " ".join([self.env, *(f"{key}={self.env_args[key]}" for key in changes)])

    def as_yaml(self, exclude: set[str] | None = None) -> str:
        values = self.model_dump(mode="json", exclude=exclude)
        return yaml.safe_dump(values, sort_keys=False, allow_unicode=True)

    def flat(self) -> dict[str, Any]:
        """Every key that can be typed, with its value."""
        return flatten(self.model_dump(mode="json", exclude={"origin"}))

    def learning_keys(self) -> dict[str, Any]:
        """Those that affect learning. All others may change when a run is continued."""
        keys = {*EnvKeys.model_fields, "seed", "precision", "start_from", "protocol", "agent"}
        return flatten(self.model_dump(mode="json", include=keys))

    def experiment(self) -> dict[str, Any]:
        """All that shapes what is learnt: those keys, the code, the data and any fork's state."""
        keys = self.learning_keys() | flatten(self.origin.sources, "sources.")
        for key in ("start_from", "wrappers", "observation", "action_mask"):
            if not keys[key]:
                del keys[key]
        if self.precision == "auto":
            del keys["precision"]
        if fork := self.origin.fork_from:
            keys["fork_from"] = f"{fork.digest}@{fork.step}"
        return keys


class Consent(Section):
    """Keys of one command, which no run stores."""

    trust: bool = False
    """Import the Python files that a stored run names."""
    accept_changes: bool = False
    """Go on although such a file has changed since the run began."""


class TrainKeys(Consent, Settings):
    fork_from: str | None = None
    """A run to continue, replay and all, in a new folder and with the typed keys changed."""
