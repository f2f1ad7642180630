"""The keys of `dqn.train`."""

from typing import Any

from dqn.basics import flatten
from dqn.schema import Count, CountOrZero, DeviceName, Fraction, Positive, Section, Seed
from dqn.settings.agent import AgentSettings
from dqn.settings.protocol import AtariProtocol


class EvalSettings(Section):
    every_steps: CountOrZero
    """0 turns evaluation during training off."""
    episodes: Count
    """Games in each evaluation."""
    thrifty: bool
    """Keep evaluation short beside the training so far. Giving every_steps turns this off."""


class CheckpointSettings(Section):
    every_minutes: Positive
    """Fractions are allowed."""


class LogSettings(Section):
    every_steps: Count
    """The period of the training curves."""
    quiet: bool
    """Print nothing but warnings."""


class Settings(Section):
    env: str
    """An Atari game, a Gymnasium id with discrete actions, a built-in MDP or an MDP file."""
    steps: Count
    """The budget, over all environments; rounded up to a whole round."""
    minutes: Positive | None
    """A budget of wall time; the run finishes at whichever ends first."""
    seed: Seed
    """Default 0."""
    device: DeviceName
    """auto (CUDA when there is one), cpu, cuda or cuda:N."""
    threads: Count | None
    """Cores to use; by default all that the process may."""
    gpu_share: Fraction = 1.0
    """The share of the GPU's memory to count on. A replay that does not fit stays on the host."""
    inline: bool
    """Act and learn in one thread. The results are the same."""
    run_dir: str | None
    """By default a path under runs/ that is named after the experiment."""
    eval: EvalSettings
    checkpoint: CheckpointSettings
    log: LogSettings
    protocol: AtariProtocol | None = None
    """sticky (default) or nature. Atari only."""
    agent: AgentSettings
    """A recipe's name (default fast), or a YAML file."""

    def experiment(self) -> dict[str, Any]:
        """The keys that affect learning. All others may change when a run is continued."""
        return flatten(self.model_dump(mode="json", include={"env", "seed", "protocol", "agent"}))
