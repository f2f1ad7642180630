"""From settings to the learning half of a deep agent."""

import copy
import math
from collections.abc import Callable
from functools import partial

from torch import Tensor

from dqn.agent import optimizers, targets
from dqn.agent.anchor import Anchor
from dqn.agent.executor import Executor
from dqn.agent.labels import StoredLabels
from dqn.agent.learner import Learner
from dqn.agent.loss import TDLoss
from dqn.agent.refit import Refit
from dqn.agent.schedules import Cadence, Period
from dqn.agent.target_network import TargetNetwork
from dqn.networks.gaps import Widening
from dqn.networks.q_network import QNetwork
from dqn.replay import samplers
from dqn.replay.batches import BatchReader
from dqn.replay.prioritized import Prioritized
from dqn.settings.agent import AgentSettings
from dqn.training.parts import Parts
from dqn.usercode import names_code

RISING_SHARE = 0.05
"""Of a fit, for which an annealed learning rate rises."""


def build_method(
    agent: AgentSettings,
    online: QNetwork,
    parts: Parts,
    make_fresh: Callable[[int], tuple[QNetwork, Parts]],
    reader: BatchReader,
    cadence: Cadence,
    executor: Executor,
) -> TargetNetwork | Refit:
    online.to(reader.device)
    parts.modules(parts.by_reference).to(reader.device)
    refreshes, resets = cadence.every(agent.refresh_steps), cadence.every(agent.reset_steps)
    target = copy.deepcopy(online) if refreshes.updates or agent.target_rate else online

    rule, labels = _rule(agent, online.widening, parts), None
    terms = list(map(parts.term, agent.terms))
    if agent.fits_per_round:
        anchor = None
        if agent.anchor:
            anchor = Anchor(agent.anchor, reader.ring.slots, online.actions, reader.device)
            terms.append(anchor)
        rule = labels = StoredLabels(rule, agent.trace, reader, executor, anchor, online.widening)

    in_update = [agent.target.kind, *agent.terms]
    learner = Learner(
        TDLoss(online, target, rule, terms),
        _optimizer(agent, [*online.parameters(), *parts.modules(agent.terms).parameters()]),
        executor,
        _sampler(agent, reader),
        reader,
        agent.batch_size,
        partial(_learning_rate, agent, refreshes),
        agent.target_rate,
        parts.modules(in_update),
    )

    def reinitialize(number: int) -> None:
        keep = agent.reset.keep if agent.reset.kind == "partial" else 0.0
        network, fresh_parts = make_fresh(number)
        learner.reinitialize(network, fresh_parts.modules(in_update), keep)

    cut_after = math.inf if agent.cut_after_steps is None else agent.cut_after_steps
    common = (learner, refreshes, resets, reinitialize, cut_after / agent.steps_per_update)
    return Refit(*common, labels) if labels else TargetNetwork(*common, agent.play_frozen)


def _optimizer(agent: AgentSettings, parameters: list[Tensor]) -> optimizers.Optimizer:
    settings = agent.optimizer
    rule: optimizers.Rule = partial(optimizers.adam, eps=settings.eps, beta2=settings.beta2)
    if settings.kind == "rmsprop":
        rule = partial(optimizers.centred_rmsprop, eps=settings.eps)
    elif settings.kind == "muon":
        rule = partial(optimizers.muon, eps=settings.eps, beta2=settings.beta2)
    learnt = [parameter for parameter in parameters if parameter.requires_grad]
    return optimizers.Optimizer(learnt, rule, settings.max_gradient_norm, settings.kind != "muon")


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


def _rule(agent: AgentSettings, widening: Widening, parts: Parts) -> targets.TargetRule:
    settings = agent.target
    if names_code(settings.kind):
        return parts.rule(settings.kind)
    plain = partial(targets.greedy, double=settings.double)
    if settings.kind == "greedy":
        return plain
    if settings.kind == "munchausen":
        plain = partial(targets.soft, temperature=settings.temperature, double=settings.double)
    online_gaps = settings.kind == "advantage" or settings.online_gaps
    return partial(targets.widened, plain=plain, widening=widening, online_gaps=online_gaps)


def _learning_rate(agent: AgentSettings, fits: Period, update: int) -> float:
    settings = agent.optimizer
    rate = settings.rate
    if settings.final_rate is not None:
        done = min(update * agent.steps_per_update / settings.decay_steps, 1)
        rate += (settings.final_rate - rate) * done
    if settings.kind == "radam":
        rate *= optimizers.rectification(update + 1, settings.beta2)
    if settings.anneal_each_fit:
        fit = fits.around(update)
        done = (update - fit.start + 0.5) / len(fit)
        rate *= min(done / RISING_SHARE, (1 - done) / (1 - RISING_SHARE))
    return rate
