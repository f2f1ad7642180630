"""The `agent.*` keys. A recipe is a YAML file that sets some of them."""

import fractions
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from dqn.schema import Count, CountOrZero, Fraction, Positive, Section
from dqn.settings.code import Arguments, Code, CodeList, one_of_or_code, stray_arguments
from dqn.usercode import names_code


class Ramp(Section):
    start: float = Field(default=1.0, ge=0)
    """Its value until the warm-up ends."""
    end: float = Field(default=0.01, ge=0)
    """Its final value."""
    decay_steps: Count = 250_000
    """The length of the straight line between the two."""

    def after(self, steps: float) -> float:
        return self.start + (self.end - self.start) * min(max(steps / self.decay_steps, 0), 1)


class ShareRamp(Ramp):
    start: Fraction = 1.0
    """Its value until the warm-up ends."""
    end: Fraction = 0.01
    """Its final value."""


class ExplorationSettings(Section):
    kind: Annotated[str, one_of_or_code("epsilon_greedy", "boltzmann", "uniform")] = (
        "epsilon_greedy"
    )
    """epsilon_greedy, boltzmann, uniform, or your own rule: file.py:Name."""
    epsilon: ShareRamp = Field(default_factory=ShareRamp)
    temperature: Ramp = Field(default_factory=Ramp)

    @property
    def parameter(self) -> str:
        return "temperature" if self.kind == "boltzmann" else "epsilon"


class NetworkSettings(Section):
    kind: Annotated[str, one_of_or_code("nature", "pooled", "impala", "grid")] = "nature"
    """The torso for pictures: nature, pooled, impala or grid. For any input: file.py:Class."""
    channels: tuple[Count, ...] = Field(default=(32, 64, 64), min_length=1)
    """Of the torso's three stages. The grid torso has a convolution for each that is listed."""
    hidden: tuple[Count, ...] = (512,)
    """Units of each dense layer."""
    norm: bool = False
    """A layer norm after each layer."""
    dueling: bool = False
    """Split Q into a value and advantages."""
    noisy: Annotated[float, Field(ge=0)] = 0.0
    """If not 0, the dense layers have noisy weights, with this initial sigma."""
    spectral: bool = False
    """Spectral normalization of the impala torso's residual layers."""
    centre: bool = False
    """Centre the input on observations from random play."""
    output_gain: Positive = 1.0
    """Multiplies the last layer's first weights. A small one makes Q start near zero."""


class HeadSettings(Section):
    kind: Literal["scalar", "categorical", "quantile", "implicit"] = "scalar"
    """What is learnt of the return: scalar, categorical (C51), quantile or implicit (IQN)."""
    atoms: int = Field(default=51, ge=2, le=1024)
    """The number of categories or quantiles."""
    limit: Positive | None = None
    """Categories span plus or minus this. By default 10 on pictures, else 1 / (1 - gamma)."""
    kappa: float = Field(default=1.0, ge=0)
    """The quantile loss is quadratic within this distance."""


class SamplerSettings(Section):
    kind: Literal["uniform", "shuffled", "prioritized"] = "uniform"
    """How steps are drawn: uniform, shuffled (in epochs) or prioritized."""
    exponent: Fraction = 0.5
    """A priority is the size of the error to this power."""
    correction: ShareRamp = Field(default_factory=ShareRamp)


class OptimizerSettings(Section):
    kind: Literal["adam", "radam", "rmsprop", "muon"] = "adam"
    """adam, radam, the 2015 paper's centred rmsprop, or muon for filters and Adam for the rest."""
    rate: Positive = 1e-4
    """The learning rate."""
    final_rate: Annotated[float, Field(ge=0)] | None = None
    """If set, the rate moves in a straight line to this."""
    decay_steps: Count = 1_000_000
    """How long that takes."""
    anneal_each_fit: bool = False
    """Within each fit, the rate rises quickly and then falls to zero."""
    eps: Positive = 1e-8
    """The constant in the denominator."""
    beta2: float = Field(default=0.999, ge=0.8, lt=1)
    """The decay of Adam's mean squared gradient."""
    max_gradient_norm: Positive | None = None
    """Longer gradients are scaled down to this."""


class TargetSettings(Section):
    kind: Annotated[str, one_of_or_code("greedy", "advantage", "munchausen")] = "greedy"
    """The TD target: greedy, advantage, munchausen, or your own rule: file.py:Name."""
    double: bool = False
    """Double DQN: the online network chooses the next action. agent.target=double sets this."""
    temperature: Positive = 0.03
    """Of munchausen's soft policy."""
    scale: float = Field(default=0.9, ge=0, lt=1)
    """The weight of the term that widens the gaps between actions."""
    floor: float = Field(default=-1.0, le=0)
    """That term is clipped below at this."""
    online_gaps: bool = False
    """Munchausen takes that term from the online network, not from the target network."""


class ResetSettings(Section):
    kind: Literal["never", "full", "partial"] = "never"
    """Re-initialize the network and its optimizer: never, full or partial."""
    every_steps: Count | None = None
    """By default, before each fit."""
    keep: Fraction = 0.5
    """The share of the torso's weights that a partial reset keeps."""


class AgentSettings(Section):
    name: str
    method: Literal["fitted_q", "q_learning", "model_based"] = "fitted_q"
    gamma: Fraction = 0.99
    """The discount. On a finite MDP the default is its own."""
    envs: Count = Field(default=16, le=4096)
    """Environments played side by side."""
    frame_stack: Count = Field(default=4, le=64)
    """The network sees this many of the latest frames."""
    life_loss: bool = False
    """A lost life stops bootstrapping, even where the protocol does not ask for that."""
    scale_rewards: bool = False
    """Learn in units of the largest reward so far. On, except on finite MDPs and with clipping."""
    exploration: ExplorationSettings = Field(default_factory=ExplorationSettings)

    replay_capacity: Count = 1_000_000
    """In steps."""
    warmup_steps: CountOrZero = 0
    """Steps before the first update."""
    collect_steps: Count = 64
    """The length of a round; learning follows each."""
    overlap: bool = True
    """Play the next round while learning from the last."""
    steps_per_update: float = Field(default=4, ge=1e-4)
    """Sets how many updates a round calls for."""
    batch_size: Count = Field(default=32, le=65_536)
    """Examples in an update."""

    sampler: SamplerSettings = Field(default_factory=SamplerSettings)
    shift_pixels: int = Field(default=0, ge=0, le=16)
    """Pictures in a batch are moved at random by up to this much."""
    offline: str | None = None
    """The only data: a run, an .npz file or a Minari data set. `steps` then just counts rounds."""

    target: TargetSettings = Field(default_factory=TargetSettings)
    n_steps: Count = Field(default=1, le=1000)
    """Rewards summed before bootstrapping."""
    cut_after_steps: CountOrZero | None = None
    """From then on, multi-step returns end before an action that is not greedy, and lead to Q*."""
    target_every_steps: CountOrZero = 0
    """How often the target network is copied from the online one; 0 means that there is none."""
    target_rate: Annotated[float, Field(gt=0, le=1)] | None = None
    """If set, the copy instead moves this share of the way after every update."""
    play_frozen: bool = False
    """Play and evaluate with that copy. A moving one is an average, and so steadier."""
    fits_per_round: CountOrZero = 0
    """If not 0: this many times a round, label all the data and regress on the stored labels."""
    trace: Fraction = 0.0
    """The lambda of stored labels."""
    anchor: float = Field(default=0.0, ge=0)
    """With stored labels, the weight of a loss that keeps action gaps near the last fit's."""
    reset: ResetSettings = Field(default_factory=ResetSettings)

    network: NetworkSettings = Field(default_factory=NetworkSettings)
    head: HeadSettings = Field(default_factory=HeadSettings)
    loss: Annotated[str, one_of_or_code("huber", "squared")] = "squared"
    """For a scalar head: huber, squared, or your own: file.py:function."""
    terms: CodeList = ()
    """Further terms of the loss, as [file.py:Name]."""
    bonus: Code | None = None
    """Adds to the rewards that the learner sees, and not to the score: file.py:Name."""
    args: Arguments = Field(default_factory=dict)
    """Settings of your own parts, as agent.args.Name.setting=value."""
    optimizer: OptimizerSettings = Field(default_factory=OptimizerSettings)

    alpha: Annotated[float, Field(gt=0, le=1)] | Literal["visits", "rescaled"] = "rescaled"
    """The tabular step size: a number; visits, 1/(1+n); or rescaled, 1/(1+(1-gamma)n)."""

    @property
    def round_steps(self) -> int:
        return -(-self.collect_steps // self.envs) * self.envs

    @property
    def refresh_steps(self) -> fractions.Fraction:
        """Between copies of the target network, or between fits. 0 means never."""
        if self.fits_per_round:
            return fractions.Fraction(self.round_steps, self.fits_per_round)
        return fractions.Fraction(0 if self.target_rate else self.target_every_steps)

    @property
    def reset_steps(self) -> fractions.Fraction:
        """Between re-initializations. 0 means never."""
        never = self.reset.kind == "never"
        return fractions.Fraction(0 if never else self.reset.every_steps or self.refresh_steps)

    @property
    def own_parts(self) -> list[str]:
        """The user's code that shapes learning, and that a trained network does not need."""
        named = [self.target.kind, *self.terms, self.bonus or "", self.exploration.kind]
        return list(filter(names_code, named))

    @property
    def horizon(self) -> float:
        """1 / (1 - gamma), but no more than 100."""
        return 1 / max(1 - self.gamma, 0.01)

    def exploration_at(self, steps: int) -> float:
        """Epsilon or the temperature."""
        if self.exploration.kind == "uniform":
            return 1.0
        ramp: Ramp = getattr(self.exploration, self.exploration.parameter)
        return ramp.after(steps - self.warmup_steps)

    def faults(self) -> Iterator[str]:
        """Combinations that make no sense."""
        if self.fits_per_round:
            clashes = {
                "agent.overlap=true": self.overlap,
                f"agent.target_every_steps={self.target_every_steps}": self.target_every_steps,
                "agent.target_rate": self.target_rate,
                "agent.play_frozen": self.play_frozen,
                "agent.target=double": self.target.double,
                f"agent.head={self.head.kind}": self.head.kind != "scalar",
            }
            for key in filter(clashes.get, clashes):
                yield (
                    "agent.fits_per_round stores one number for each step, from one network and "
                    f"from data that stays put. That rules out {key}."
                )
            if self.fits_per_round > self.round_steps / self.steps_per_update:
                yield "agent.fits_per_round is more than the updates of a round."
        else:
            needs = {
                "agent.trace": self.trace,
                "agent.anchor": self.anchor,
                "agent.optimizer.anneal_each_fit": self.optimizer.anneal_each_fit,
            }
            for key in filter(needs.get, needs):
                yield f"{key} needs stored labels, as in agent=refit: set agent.fits_per_round."
            if self.reset.kind != "never" and not self.reset.every_steps:
                yield "agent.reset needs agent.reset.every_steps or agent.fits_per_round."
        if self.head.kind != "scalar" and names_code(self.loss):
            yield f"agent.head={self.head.kind} has its own loss, and cannot use {self.loss}."
        yield from stray_arguments("agent.args", self.args, self.own_parts)
        if self.own_parts and self.method != "fitted_q":
            yield f"agent={self.name} learns a table, and cannot use {self.own_parts[0]}."
        if self.own_parts.count(self.exploration.kind) > 1:
            yield f"{self.exploration.kind} explores beside the learner, so it can do nothing else."
        if self.network.kind in ("nature", "pooled") and len(self.network.channels) != 3:
            yield f"agent.network={self.network.kind} needs three agent.network.channels."
        if self.network.spectral and self.network.kind != "impala":
            yield "agent.network.spectral needs agent.network=impala."
        if self.offline and self.method != "fitted_q":
            yield "agent.offline needs a replay, and a tabular learner has none."
