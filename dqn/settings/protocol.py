"""The rules under which an Atari game is played and scored."""

from pydantic import Field

from dqn.schema import Count, Fraction, Section

GAME_CHANGES = ("mode", "difficulty")


class AtariArgs(Section):
    """What `env_args` may hold on Atari. The protocol sets the rest."""

    mode: int | None = None
    difficulty: int | None = None
    full_action_space: bool = False


class AtariProtocol(Section):
    name: str
    sticky: Fraction
    """The chance, on each frame, that the previous action repeats."""
    noop_starts: int = Field(ge=0, le=1000)
    """Each game begins with up to this many idle frames."""
    life_loss: bool
    """Whether a lost life stops bootstrapping. Scores are always whole games."""
    clip_rewards: bool
    """Whether the learner sees rewards clipped to [-1, 1]. Scores are always raw."""
    limit_frames: Count = Field(lt=2**31)
    """The time limit of a game."""
    eval_limit_frames: Count
    """The time limit in evaluation."""
    eval_epsilon: Fraction
    """The share of random actions in evaluation."""
