"""A trained agent, loaded from its run folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from gymnasium.wrappers import FrameStackObservation
from numpy.typing import ArrayLike
from torch import Tensor, nn

from dqn.basics import Array
from dqn.envs.actions import MASK, Actions, find_mask
from dqn.envs.checked import GymEnv
from dqn.envs.interface import EnvSpec
from dqn.envs.layout import Space
from dqn.envs.observations import MisfitError, frame_reader
from dqn.errors import UserError
from dqn.execution.layers import twin_of
from dqn.networks.q_network import QNetwork
from dqn.runtime.device import CPU, choose_device, has_quick_executors, send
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
    _seen: list[Array] = field(default_factory=list, repr=False, compare=False)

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
        if isinstance(self.network, QNetwork) and self.device == CPU and has_quick_executors(CPU):
            return twin_of(self.network)
        return self.network

    def q_values(self, observations: ArrayLike) -> Array:
        """From [batch, *observation_shape] to [batch, actions]."""
        batch = np.asarray(observations)
        if batch.shape[1:] != self.observation_shape:
            raise UserError(
                f"Expected a batch of observations of shape {self.observation_shape}, "
                f"not an array of shape {batch.shape}."
            )
        if self.spec.frame_dtype == "uint8" and batch.dtype.kind == "f":
            raise UserError(
                "Expected raw pixels from 0 to 255, as integers; the policy scales them."
            )
        q = self._runner.q_values(send(np.array(batch, self.spec.frame_dtype), self.device))
        return np.asarray(q.cpu().numpy())

    def act(self, observation: Any, info: Mapping[str, Any] | None = None) -> Any:
        """The best action, from what `reset` or `step` returned, and as `step` takes it.

        Where the network sees several frames, give their stack, as `make_env` does. Given one
        observation at a time, the policy stacks them itself until `reset` is called.
        """
        return self.actions[int(self.action_values(observation, info).argmax())]

    def action_values(self, observation: Any, info: Mapping[str, Any] | None = None) -> Array:
        """Each action's Q, from what `act` takes."""
        space, actions = self._spaces
        depth = self.observation_shape[0]
        shape = None if space.shape is None else np.shape(observation)
        stack_shape = (depth, *(space.shape or ()))
        try:
            read = frame_reader(space, self.spec)
            if self.spec.parts.mask:
                read = partial(read, allowed=_allowed(actions, observation, info))
            if shape == stack_shape:
                frames = list(map(read, observation))
            elif shape == self.observation_shape:  # as `q_values` takes it
                frames = observation
            else:
                newest = np.array(read(observation), self.spec.frame_dtype)
                frames = [*[np.zeros_like(newest)] * depth, *self._seen, newest][-depth:]
                self._seen[:] = frames
        except MisfitError as misfit:
            also = f" It also takes a stack, of shape {stack_shape}." * (depth > 1 and bool(shape))
            raise UserError(f"The policy cannot act: the {misfit}{also}") from None
        return np.asarray(self.q_values(np.asarray(frames)[None])[0])

    @property
    def actions(self) -> Actions:
        """By their numbers, as `step` takes them."""
        return self._spaces[1]

    def reset(self) -> None:
        """Forget the last game's frames. An environment from `make_env` calls this itself."""
        self._seen.clear()

    def make_env(self, **options: Any) -> GymEnv:
        """A new Gymnasium environment, as in training. `options` may hold a `render_mode`."""
        env = self.experiment.task.maker(self.experiment.settings.protocol)(**options)
        depth = self.observation_shape[0]
        if depth > 1 and isinstance(env.observation_space, spaces.Box):
            env = FrameStackObservation(env, depth, padding_type="zero")
        return _ForPolicy(env, self) if depth > 1 or self.spec.parts.mask else env

    @cached_property
    def _spaces(self) -> tuple[Space, Actions]:
        task = self.experiment.task
        env = task.maker(self.experiment.settings.protocol)()
        found = env.observation_space, Actions(task.name, env.action_space)
        if hasattr(env, "close"):
            env.close()
        return found


def _allowed(actions: Actions, observation: Any, info: Mapping[str, Any] | None) -> Array:
    if (mask := find_mask(None, observation, info)) is None:
        raise MisfitError(f'mask is missing. Call act(observation, info), with info["{MASK}"].')
    if not (allowed := actions.allowed(mask)).any():
        raise MisfitError("action mask allows nothing.")
    return allowed


class _ForPolicy(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Tells the policy of a new game, and puts any mask into `info`."""

    def __init__(self, env: GymEnv, policy: Policy) -> None:
        super().__init__(env)
        self._on_reset, self._masked = policy.reset, policy.spec.parts.mask

    def reset(self, **arguments: Any) -> Any:
        self._on_reset()
        return self._with_mask(*self.env.reset(**arguments))

    def step(self, action: Any) -> Any:
        return self._with_mask(*self.env.step(action))

    def _with_mask(self, observation: Any, *rest: Any) -> tuple[Any, ...]:
        *flags, info = rest
        if self._masked:
            info = {**info, MASK: find_mask(self.env, observation, info)}
        return observation, *flags, info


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
    if chosen.type == "mps" and isinstance(network, QTable):  # which has no float64
        chosen = CPU
    return Policy(experiment, network.to(chosen), chosen, int(notes.get("step", 0)))
