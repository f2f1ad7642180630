"""From settings to a deep agent. Below the builders, nothing knows a recipe's or a part's name."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial

import torch

from dqn.agent import exploration
from dqn.agent.actor import Actor
from dqn.agent.bonus import Bonus
from dqn.agent.executor import Executor
from dqn.agent.fitted_q import FittedQ
from dqn.agent.schedules import Cadence
from dqn.basics import Array
from dqn.envs.probe import typical_observations
from dqn.envs.resumable import ResumableEnvs
from dqn.execution.graphs import capture_graphs
from dqn.execution.threaded import Threaded
from dqn.execution.two_cores import ByExample, ByPass
from dqn.networks.q_network import QNetwork
from dqn.replay.batches import BatchReader
from dqn.replay.ring import Ring
from dqn.runs.part_state import states_of
from dqn.runtime.device import seeded
from dqn.runtime.lanes import Lanes, open_lanes
from dqn.runtime.seeds import derive_seed
from dqn.settings.run import Settings
from dqn.training.build_method import build_method
from dqn.training.build_network import build_network
from dqn.training.build_replay import ReplayBuilder
from dqn.training.experiment import Experiment
from dqn.training.machine import Machine
from dqn.training.parts import Parts, Setup
from dqn.usercode import names_code


@contextmanager
def build_agent(experiment: Experiment, machine: Machine) -> Iterator[FittedQ]:
    settings, task, device = experiment.settings, experiment.task, machine.device
    agent, seed = settings.agent, settings.seed
    with (
        open_lanes(machine.actor_lanes, machine.kernel_threads) as actor_lanes,
        open_lanes(machine.learner_lanes, machine.kernel_threads) as learner_lanes,
    ):
        make_envs = partial(task.make, protocol=settings.protocol, threads=machine.cores)
        making_envs = actor_lanes.start(make_envs, agent.envs)
        replay = ReplayBuilder(experiment)
        if (seen := replay.typical) is None:
            seen = typical_observations(make_envs(1), agent.frame_stack, seed)
        typical = torch.as_tensor(seen)

        def make_fresh(number: int) -> tuple[QNetwork, Parts]:
            network = build_network(agent, task.spec, typical, derive_seed(seed, "weights", number))
            setup = Setup(typical, network.features, network.actions, agent.gamma)
            with seeded(derive_seed(seed, "parts' weights", number)):
                return network, Parts(agent.own_parts, agent.args, setup)

        online, parts = make_fresh(0)
        online.precision = getattr(torch, machine.precision)
        ring = replay.ring(machine.replay_device, seen)
        steps_per_update = Fraction(agent.steps_per_update).limit_denominator(10_000)
        cadence = Cadence(agent.round_steps, agent.warmup_steps, steps_per_update, agent.overlap)
        executor = _executor(machine, actor_lanes, learner_lanes)
        reader = _reader(settings, parts, ring, device)._replace(picture=task.spec.parts.picture)
        method = build_method(agent, online, parts, make_fresh, reader, cadence, executor)
        envs = ResumableEnvs(making_envs(), seed, machine.reseed_after_steps)
        actor = _actor(settings, parts, envs, copy.deepcopy(online), executor, device)

        bonus = None
        if agent.bonus:
            one_step = BatchReader(ring, 1, agent.gamma, device)
            bonus = Bonus(parts.bonus(agent.bonus), one_step, task.spec.reward_unit)
        built = FittedQ(
            actor,
            ring,
            method,
            cadence,
            held_out=typical.to(device),
            load_replay=partial(replay.fill, ring, machine.cores) if agent.offline else None,
            scale_rewards=agent.scale_rewards,
            bonus=bonus,
            own_parts=states_of(parts.by_reference),
        )
        if device.type == "cuda" and machine.executor != "plain":
            built.graphs = capture_graphs(built)
        yield built


def _executor(machine: Machine, actor_lanes: Lanes, lanes: Lanes) -> Executor:
    if machine.executor == "plain":
        return Executor()
    if machine.executor == "threaded":
        return Threaded(machine.device, actor_lanes)
    if machine.executor == "by pass":
        return ByPass(actor_lanes, lanes)
    return ByExample(actor_lanes, lanes, machine.examples_at_once)


def _reader(settings: Settings, parts: Parts, ring: Ring, device: torch.device) -> BatchReader:
    agent = settings.agent
    return BatchReader(
        ring,
        agent.n_steps,
        agent.gamma,
        device,
        settings.seed,
        noise_width=2 * agent.head.atoms if agent.head.kind == "implicit" else 0,
        shift_pixels=agent.shift_pixels,
        needs_next=bool(agent.terms) or not agent.fits_per_round,
        lookahead=max(
            (getattr(parts.by_reference[t], "lookahead", 0) for t in agent.terms), default=0
        ),
    )


def _actor(
    settings: Settings,
    parts: Parts,
    envs: ResumableEnvs,
    snapshot: QNetwork,
    executor: Executor,
    device: torch.device,
) -> Actor:
    agent, protocol = settings.agent, settings.protocol
    name = agent.exploration.parameter
    rule = exploration.boltzmann if name == "temperature" else exploration.epsilon_greedy

    def built_in(q: Array, moment: exploration.Moment) -> Array:
        return rule(q, moment.level, moment.rng)

    kind = agent.exploration.kind
    choose = parts.exploration(kind) if names_code(kind) else built_in
    return Actor(
        envs,
        snapshot,
        executor.runner(snapshot).values,
        exploration.Exploration(choose, name, agent.exploration_at),
        agent.frame_stack,
        clip_rewards=settings.clips_rewards,
        stop_at_lost_life=agent.life_loss or bool(protocol and protocol.life_loss),
        device=device,
        seed=settings.seed,
    )
