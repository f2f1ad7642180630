"""From settings to a deep agent. Below this file nothing knows a recipe's or a part's name."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial

import numpy as np
import torch

from dqn.agent import exploration, optimizers, targets
from dqn.agent.actor import Actor
from dqn.agent.cadence import Cadence, Period
from dqn.agent.fitted_q import FittedQ
from dqn.agent.fitter import Fitter, Renewal
from dqn.agent.labels import StoredLabels
from dqn.agent.learner import Learner
from dqn.agent.network import QNetwork
from dqn.envs.probe import typical_observations
from dqn.envs.resumable import ResumableEnvs
from dqn.replay import samplers
from dqn.replay.batches import Batch, BatchReader
from dqn.replay.prioritized import Prioritized
from dqn.replay.ring import Ring
from dqn.runtime.capture import Recorder, captured_if_faithful, record_graph
from dqn.runtime.lanes import Spread, open_lanes
from dqn.runtime.seeds import derive_seed, stream
from dqn.settings.agent import AgentSettings
from dqn.training.build_network import build_network
from dqn.training.experiment import Experiment
from dqn.training.machine import Machine
from dqn.training.offline import load_replay

RISING_SHARE = 0.05
"""Of a fit, for which an annealed learning rate rises."""


@contextmanager
def build_agent(experiment: Experiment, machine: Machine) -> Iterator[FittedQ]:
    settings, task = experiment.settings, experiment.task
    agent, seed, device = settings.agent, settings.seed, machine.device
    with open_lanes(machine.lanes, machine.kernel_threads) as lanes:
        making_envs = lanes.start(
            partial(task.make, protocol=settings.protocol, threads=machine.cores), agent.envs
        )
        probe = task.make(1, settings.protocol)
        typical = torch.as_tensor(typical_observations(probe, agent.frame_stack, seed))
        envs = ResumableEnvs(making_envs(), seed, machine.reseed_after_steps)

        def new_network(number: int) -> QNetwork:
            return build_network(agent, probe.spec, typical, derive_seed(seed, "weights", number))

        ring = Ring(
            probe.spec, agent.envs, agent.replay_capacity, agent.frame_stack, machine.replay_device
        )
        reader = BatchReader(
            ring,
            agent.n_steps,
            agent.gamma,
            device,
            seed,
            noise_width=2 * agent.head.atoms if agent.head.kind == "implicit" else 0,
            shift_pixels=agent.shift_pixels,
            needs_next=not agent.fits_per_round,
        )
        cadence = Cadence(
            agent.round_steps,
            agent.warmup_steps,
            Fraction(agent.steps_per_update).limit_denominator(10_000),
            agent.overlap,
        )
        spread = Spread(lanes, machine.width, machine.by_example)
        fitter = _fitter(agent, new_network, reader, cadence, spread)
        snapshot = copy.deepcopy(fitter.learner.online)
        actor = Actor(
            envs,
            snapshot,
            snapshot.values,
            _exploration(agent),
            agent.frame_stack,
            clip_rewards=bool(settings.protocol and settings.protocol.clip_rewards),
            stop_at_lost_life=agent.life_loss
            or bool(settings.protocol and settings.protocol.life_loss),
            device=device,
            seed=seed,
        )
        offline = (
            partial(load_replay, agent.offline, ring, machine.cores) if agent.offline else None
        )
        built = FittedQ(actor, ring, fitter, cadence, lanes, typical.to(device), offline)
        if device.type == "cuda":
            capture_graphs(built)
        yield built


def capture_graphs(agent: FittedQ, record: Recorder = record_graph) -> None:
    fitter, actor = agent.fitter, agent.actor
    rate = torch.tensor(1e-3, device=actor.device)
    examples = [(rate * n, *trial_batch(agent, fitter.batch_size, n)) for n in (1, 2)]
    state = list(fitter.learner.tensors().values())
    fitter.update = captured_if_faithful("update", fitter.update, examples, state, record)
    stacks = [(trial_batch(agent, agent.ring.envs, n).observations,) for n in (1, 2)]
    actor.values = captured_if_faithful("actor", actor.values, stacks, (), record)


def trial_batch(agent: FittedQ, size: int, number: int) -> Batch:
    """A batch shaped as real ones are, made up from the held-out states while the ring is empty."""
    reader, held_out = agent.fitter.reader, agent.held_out
    rng = stream(0, "trial", number)
    now, after = held_out[torch.as_tensor(rng.integers(len(held_out), size=(2, size)))]
    rewards, discounts, weights = rng.random((3, size), np.float32)
    fields = (
        now,
        agent.actor.network.values(now).argmax(1),
        rewards,
        discounts,
        after if reader.needs_next else torch.empty(size, 0),
        weights,
        rng.integers(agent.ring.slots, size=size),
        rng.random((size, reader.noise_width), np.float32),
    )
    return Batch(*(torch.as_tensor(field, device=held_out.device) for field in fields))


def _fitter(
    agent: AgentSettings,
    new_network: Callable[[int], QNetwork],
    reader: BatchReader,
    cadence: Cadence,
    spread: Spread,
) -> Fitter:
    target, labels = _target(agent), None
    label_steps = Fraction(0 if agent.target_rate else agent.target_every_steps)
    if agent.fits_per_round:
        target = labels = StoredLabels(target, agent.trace, reader, spread)
        label_steps = Fraction(agent.round_steps, agent.fits_per_round)

    online = new_network(0).to(reader.device)
    frozen = copy.deepcopy(online) if label_steps or agent.target_rate else online
    learner = Learner(
        online, frozen, target, _optimizer(agent, online, spread), agent.target_rate, spread
    )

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
        learner, learner.update, sampler, reader, agent.batch_size, rate_at, renewals, labels
    )


def _optimizer(agent: AgentSettings, network: QNetwork, spread: Spread) -> optimizers.Optimizer:
    settings = agent.optimizer
    rule = optimizers.centred_rmsprop if settings.kind == "rmsprop" else optimizers.adam
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    return optimizers.Optimizer(
        parameters, partial(rule, eps=settings.eps), settings.max_gradient_norm, spread
    )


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


def _target(agent: AgentSettings) -> targets.Target:
    settings = agent.target
    rules: dict[str, targets.Target] = {
        "greedy": targets.greedy,
        "double": targets.double,
        "advantage": partial(targets.advantage, scale=settings.scale, floor=settings.floor),
        "munchausen": partial(
            targets.munchausen,
            temperature=settings.temperature,
            scale=settings.scale,
            floor=settings.floor,
        ),
    }
    return rules[settings.kind]


def _rate(agent: AgentSettings, fits: Period, update: int) -> float:
    settings = agent.optimizer
    rate = settings.rate
    if settings.final_rate is not None:
        done = min(update * agent.steps_per_update / settings.decay_steps, 1)
        rate += (settings.final_rate - rate) * done
    if settings.kind == "radam":
        rate *= optimizers.rectification(update + 1)
    if settings.anneal_each_fit:
        fit = fits.span(update)
        done = (update - fit.start + 0.5) / len(fit)
        rate *= min(done / RISING_SHARE, (1 - done) / (1 - RISING_SHARE))
    return rate


def _exploration(agent: AgentSettings) -> exploration.Exploration:
    name = agent.exploration.parameter
    choose = exploration.boltzmann if name == "temperature" else exploration.epsilon_greedy
    return exploration.Exploration(choose, name, agent.exploration_at)
