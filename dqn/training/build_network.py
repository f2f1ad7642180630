"""From settings to a Q-network."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from dqn import usercode
from dqn.envs.interface import EnvSpec
from dqn.errors import UserError
from dqn.networks import distributional, heads, torsos
from dqn.networks.gaps import Widening
from dqn.networks.layers import NoisyLinear
from dqn.networks.mixed import Mixed, take_apart
from dqn.networks.q_network import QNetwork
from dqn.networks.user_torso import settled
from dqn.runtime.device import seeded
from dqn.settings.agent import AgentSettings, NetworkSettings, TargetSettings

STATE_FEATURES = 64
VECTOR_FEATURES = 64
"""Of a vector beside a picture."""


def build_network(agent: AgentSettings, spec: EnvSpec, typical: Tensor, seed: int) -> QNetwork:
    """On the CPU, so that a seed gives the same weights everywhere.

    `typical` is a batch of observations, for shapes and for centring the input.
    """
    settings = agent.network
    with seeded(seed):
        torso = _torso(settings, spec, typical)
        features = torso(typical[:1])
        if features.ndim != 2:
            raise UserError(
                f"agent.network={settings.kind} should return [batch, features], "
                f"not {list(features.shape)}."
            )
        embedding = None
        if agent.head.kind == "implicit":
            embedding = distributional.QuantileEmbedding(features.shape[1], agent.head.atoms)
        return QNetwork(
            torso,
            features.shape[1],
            settings.hidden,
            len(spec.action_names),
            _head(agent),
            norm=settings.norm,
            dueling=settings.dueling,
            output_gain=settings.output_gain,
            allowed=None if spec.allowed is None else torch.as_tensor(spec.allowed),
            dense=partial(NoisyLinear, sigma=settings.noisy) if settings.noisy else nn.Linear,
            embedding=embedding,
            widening=_widening(agent.target),
            reward_unit=None if agent.scale_rewards else spec.reward_unit,
        )


def _widening(target: TargetSettings) -> Widening:
    if target.kind not in ("advantage", "munchausen"):
        return Widening()
    temperature = target.temperature if target.kind == "munchausen" else None
    return Widening(target.scale, target.floor, temperature)


def _torso(settings: NetworkSettings, spec: EnvSpec, typical: Tensor) -> nn.Module:
    layout = spec.parts
    main, vector, _ = take_apart(layout, typical)
    torso, beside = _main_torso(settings, spec, main), None
    if vector is not None:
        standard = torsos.Vector(vector)
        beside = nn.Sequential(standard, nn.Linear(vector[0].numel(), VECTOR_FEATURES), nn.ReLU())
    return Mixed(layout, torso, beside) if layout.is_mixed else torso


def _main_torso(settings: NetworkSettings, spec: EnvSpec, typical: Tensor) -> nn.Module:
    if usercode.names_code(settings.kind):
        torso: nn.Module = usercode.load(settings.kind)(tuple(typical.shape[1:]))
        return settled(torso)
    if spec.allowed is not None:
        return torsos.StateNumber(len(spec.allowed), STATE_FEATURES)
    centre = typical if settings.centre else None
    if not spec.is_image:
        return torsos.Vector(centre)
    convolutions: dict[str, Callable[..., list[nn.Module]]] = {
        "nature": torsos.nature_convolutions,
        "pooled": torsos.pooled_convolutions,
        "impala": partial(torsos.impala_convolutions, spectral=settings.spectral),
        "grid": torsos.grid_convolutions,
    }
    planes = typical.flatten(1, -3).shape[1]
    layers = convolutions[settings.kind](planes, settings.channels, settings.norm)
    is_screen = spec.parts.is_screen
    first = torsos.Picture(centre) if is_screen else torsos.Planes(typical, settings.centre)
    torso = nn.Sequential(first, *layers, torsos.FlattenChannelsLast())
    return torso.to(memory_format=torch.channels_last)


def _head(agent: AgentSettings) -> heads.Head:
    head = agent.head
    if head.kind == "categorical":
        return distributional.CategoricalHead(head.atoms, head.limit or agent.horizon)
    if head.kind != "scalar":
        return distributional.QuantileHead(head.atoms if head.kind == "quantile" else 1, head.kappa)
    built_in = {"huber": heads.huber, "squared": heads.squared}
    loss = built_in.get(agent.loss) or usercode.load(agent.loss)
    if loss(torch.zeros(2), torch.ones(2)).shape != (2,):
        raise UserError(f"agent.loss={agent.loss} should return one loss for each example.")
    return heads.ScalarHead(loss)
