"""TorchRL's DQN, and Rainbow put together from its parts without 3-step returns or priorities.

Those would only slow it, and its priorities need an extension built for one release of PyTorch.
"""

import gymnasium
import torch
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation
from tensordict.nn import TensorDictSequential
from torch import nn
from torchrl import modules, objectives
from torchrl.collectors import Collector
from torchrl.data import (
    LazyTensorStorage,
    TensorDictReplayBuffer,
)
from torchrl.envs import GymWrapper, SerialEnv

from benchmarks import peers

ATOMS = 51
CONVOLUTIONS = {"num_cells": [32, 64, 64], "kernel_sizes": [8, 4, 3], "strides": [4, 2, 1]}


class Scaled(nn.Module):
    """The replay holds bytes."""

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return pixels / 255


def make(recipe: str, game: str, envs: int, device: str) -> peers.Peer:
    made = [gymnasium.make(f"ALE/{game}-v5", **peers.EMULATOR) for _ in range(envs)]
    stacked = [FrameStackObservation(AtariPreprocessing(env, noop_max=0), 4) for env in made]
    makers = [
        lambda env=env: GymWrapper(env, categorical_action_encoding=True, from_pixels=False)
        for env in stacked
    ]
    games = makers[0]() if envs == 1 else SerialEnv(envs, makers)
    spec, actions = games.action_spec_unbatched, int(made[0].action_space.n)
    buffer = TensorDictReplayBuffer(
        storage=LazyTensorStorage(peers.CAPACITY), batch_size=peers.BATCH
    )
    torso, dense = CONVOLUTIONS | {"activation_class": nn.ReLU}, {"activation_class": nn.ReLU}
    if recipe == "rainbow":
        dense |= {"num_cells": 512, "depth": 1, "layer_class": modules.NoisyLinear}
        network = modules.DuelingCnnDQNet((ATOMS, actions), (ATOMS, 1), torso, dense)
        actor = modules.DistributionalQValueActor(
            nn.Sequential(Scaled(), network), torch.linspace(-10, 10, ATOMS), spec=spec
        )
    else:
        head = modules.MLP(3136, actions, num_cells=[512], **dense)
        network = nn.Sequential(Scaled(), modules.ConvNet(4, **torso), head)
        actor = modules.QValueActor(network, spec=spec)
    actor.to(device)(games.reset().to(device))  # lazy layers find their sizes
    kind = objectives.DistributionalDQNLoss if recipe == "rainbow" else objectives.DQNLoss
    loss = kind(actor, gamma=0.99) if recipe == "rainbow" else kind(actor)
    target = objectives.HardUpdate(loss, value_network_update_interval=2_000)
    optimizer = torch.optim.Adam(loss.parameters(), 6.25e-5)
    policy = TensorDictSequential(actor, modules.EGreedyModule(spec, 0.01, 0.01)).to(device)
    rounds = iter(Collector(games, policy, frames_per_batch=peers.ROUND_STEPS, device=device))
    while len(buffer) < peers.WARMUP_STEPS:
        buffer.extend(next(rounds).reshape(-1))

    def advance() -> tuple[int, int]:
        steps = len(buffer.extend(next(rounds).reshape(-1)))
        updates = steps // peers.STEPS_PER_UPDATE
        for _ in range(updates):
            batch = buffer.sample().to(device)
            optimizer.zero_grad()
            loss(batch)["loss"].backward()
            optimizer.step()
            target.step()
        return steps, updates

    return peers.Peer(advance, lambda: sum(env.unwrapped.ale.getFrameNumber() for env in made))
