"""From settings to the learning half of a deep agent."""

import copy
import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial

from dqn.agent import optimizers, targets
from dqn.agent.anchor import Anchor
from dqn.agent.cadence import Cadence, Period
from dqn.agent.fitter import Fitter, Renewal
from dqn.agent.gaps import Widening
from dqn.agent.labels import StoredLabels
from dqn.agent.learner import Learner
from dqn.agent.network import QNetwork
from dqn.replay import samplers
from dqn.replay.batches import BatchReader
from dqn.replay.prioritized import Prioritized
from dqn.runtime.lanes import Spread
from dqn.settings.agent import AgentSettings

RISING_SHARE = 0.05
"""Of a fit, for which an annealed learning rate rises."""


def build_fitter(
    agent: AgentSettings,
    new_network: Callable[[int], QNetwork],
    reader: BatchReader,
    cadence: Cadence,
    spread: Spread,
) -> Fitter:
    online = new_network(0).to(reader.device)
    target, labels, anchor = _target(agent, online.widening), None, None
    label_steps = Fraction(0 if agent.target_rate else agent.target_every_steps)
    if agent.anchor:
        anchor = Anchor(agent.anchor, reader.ring.slots, online.actions, reader.device)
    if agent.fits_per_round:
        target = labels = StoredLabels(target, agent.trace, reader, spread, anchor, online.widening)
        label_steps = Fraction(agent.round_steps, agent.fits_per_round)

    frozen = copy.deepcopy(online) if label_steps or agent.target_rate else online
    optimizer = _optimizer(agent, online, spread)
    learner = Learner(online, frozen, target, optimizer, agent.target_rate, spread, anchor)

    renewals = []
    if label_steps:
        renewals.append(Renewal(cadence.every(label_steps), lambda _: learner.refresh_frozen()))
    if agent.reset.kind != "never":
        keep = agent.reset.keep if agent.reset.kind == "partial" else 0.0
        period = cadence.every(agent.reset.every_steps or label_steps)
        renewals.append(Renewal(period, lambda span: learner.reset(new_network(span), keep)))

    sampler = _sampler(agent, reader)
    rate_at = partial(_rate, agent, cadence.every(label_steps))
    return Fitter(
        learner,
        learner.update,
        sampler,
        reader,
        agent.batch_size,
        rate_at,
        renewals,
        labels,
        agent.play_frozen,
        math.inf
        if agent.cut_after_steps is None
        else agent.cut_after_steps / agent.steps_per_update,
    )


def _optimizer(agent: AgentSettings, network: QNetwork, spread: Spread) -> optimizers.Optimizer:
    settings = agent.optimizer
    rule: optimizers.Rule = partial(optimizers.adam, eps=settings.eps, beta2=settings.beta2)
    if settings.kind == "rmsprop":
        rule = partial(optimizers.centred_rmsprop, eps=settings.eps)
    elif settings.kind == "muon":
        rule = partial(optimizers.muon, eps=settings.eps, beta2=settings.beta2)
        spread = Spread()  # it needs whole matrices
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    return optimizers.Optimizer(parameters, rule, settings.max_gradient_norm, spread)


def _sampler(agent: AgentSettings, reader: BatchReader) -> samplers.Sampler:
    settings = agent.sampler
    if settings.kind == "prioritized":
        return Prioritized(
            reader.ring,
            reader.seed,
            agent.batch_size,
            settings.exponent,
            lambda steps: settings.correction.after(steps - agent.warmup_steps),
        )
    kind = samplers.Shuffled if settings.kind == "shuffled" else samplers.Uniform
    return kind(reader.ring, reader.seed)


def _target(agent: AgentSettings, widening: Widening) -> targets.Target:
    settings = agent.target
    plain = partial(targets.greedy, double=settings.double)
    if settings.kind == "greedy":
        return plain
    if settings.kind == "munchausen":
        plain = partial(targets.soft, temperature=settings.temperature, double=settings.double)
    online_gaps = settings.kind == "advantage" or settings.online_gaps
    return partial(targets.widened, plain=plain, widening=widening, online_gaps=online_gaps)


def _rate(agent: AgentSettings, fits: Period, update: int) -> float:
    settings = agent.optimizer
    rate = settings.rate
    if settings.final_rate is not None:
        done = min(update * agent.steps_per_update / settings.decay_steps, 1)
        rate += (settings.final_rate - rate) * done
    if settings.kind == "radam":
        rate *= optimizers.rectification(update + 1, settings.beta2)
    if settings.anneal_each_fit:
        fit = fits.span(update)
        done = (update - fit.start + 0.5) / len(fit)
        rate *= min(done / RISING_SHARE, (1 - done) / (1 - RISING_SHARE))
    return rate
