"""A trained agent, loaded from its run folder."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from dqn.basics import Array
from dqn.envs.interface import EnvSpec
from dqn.errors import UserError
from dqn.execution.layers import twin_of
from dqn.networks.q_network import QNetwork
from dqn.runtime.device import choose_device, send
from dqn.settings.run import Consent
from dqn.training.build_network import build_network
from dqn.training.experiment import Experiment, open_experiment


class QTable(nn.Module):
    """What a tabular learner saves, in the shape of a network."""

    def __init__(self, spec: EnvSpec) -> None:
        super().__init__()
        assert spec.allowed is not None
        self.q = nn.Buffer(torch.zeros(spec.allowed.shape, dtype=torch.float64))

    def q_values(self, observations: Tensor) -> Tensor:
        return self.q[observations[:, -1]]


@dataclass(frozen=True)
class Policy:
    experiment: Experiment
    network: QNetwork | QTable
    device: torch.device
    step: int
    """How far training had come."""

    @property
    def spec(self) -> EnvSpec:
        return self.experiment.task.spec

    @property
    def action_names(self) -> tuple[str, ...]:
        return self.spec.action_names

    @property
    def observation_shape(self) -> tuple[int, ...]:
        """A stack of frames, oldest first: (4, 84, 84) on Atari, (1, 4) on CartPole."""
        return (self.experiment.settings.agent.frame_stack, *self.spec.frame_shape)

    @cached_property
    def _runner(self) -> QNetwork | QTable:
        return twin_of(self.network) if isinstance(self.network, QNetwork) else self.network

    def q_values(self, observations: ArrayLike) -> Array:
        """From [batch, *observation_shape] to [batch, actions]."""
        batch = np.asarray(observations)
        if batch.shape[1:] != self.observation_shape:
            raise UserError(
                f"Expected a batch of observations of shape {self.observation_shape}, "
                f"not an array of shape {batch.shape}."
            )
        if self.spec.is_image and batch.dtype.kind == "f":
            raise UserError(
                "Expected raw pixels from 0 to 255, as integers; the policy scales them."
            )
        q = self._runner.q_values(send(np.array(batch, self.spec.frame_dtype), self.device))
        return np.asarray(q.cpu().numpy())

    def act(self, observation: ArrayLike) -> int:
        """The best action for one observation. A stack of one frame may be given as that frame."""
        stack = np.asarray(observation)
        stack = stack[None] if stack.shape == self.spec.frame_shape else stack
        return int(self.q_values(stack[None]).argmax())


def load_policy(
    run: str | Path,
    checkpoint: str | int = "last",
    device: str = "cpu",
    trust: bool = False,
    accept_changes: bool = False,
) -> Policy:
    """`checkpoint` is "last", "best" or the step of a snapshot.

    Code that the run names is imported only on `trust`.
    """
    experiment = open_experiment(run, Consent(trust=trust, accept_changes=accept_changes))
    checkpoint = experiment.folder.find_weights(checkpoint)
    weights, notes = experiment.folder.read_weights(checkpoint)
    agent, spec = experiment.settings.agent, experiment.task.spec
    blank = torch.as_tensor(np.zeros((1, agent.frame_stack, *spec.frame_shape), spec.frame_dtype))
    network = build_network(agent, spec, blank, 0) if agent.method == "fitted_q" else QTable(spec)
    try:
        network.load_state_dict({name: torch.as_tensor(array) for name, array in weights.items()})
    except RuntimeError as error:
        file = experiment.folder.weights_file(checkpoint)
        raise UserError(f"{file} does not fit config.yaml: {str(error)[:300]}") from None
    chosen = choose_device(device)
    return Policy(experiment, network.to(chosen), chosen, int(notes.get("step", 0)))
