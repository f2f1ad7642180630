"""Observations that are typical of an environment, gathered apart from any training."""

import numpy as np

from dqn.basics import Array
from dqn.envs.interface import Envs, FrameStack
from dqn.runtime.seeds import derive_seed, stream

COUNT = 256
STEPS_APART = 4


def typical_observations(env: Envs, stack_depth: int, seed: int) -> Array:
    """From random play in one environment; on a finite MDP, states spread evenly."""
    if env.spec.live_states is not None:
        states = env.spec.live_states[:: -(-len(env.spec.live_states) // COUNT)]
        return np.repeat(states[:, None], stack_depth, axis=1)
    stack = FrameStack(env.reset({0: derive_seed(seed, "probe")}), stack_depth)
    kept = []
    for burst in stream(seed, "probe").integers(
        len(env.spec.action_names), size=(COUNT, STEPS_APART)
    ):
        for action in burst:
            if flags := env.spec.parts.mask:
                allowed = np.flatnonzero(stack.observations[0, -1, -flags:] == 0)
                action = allowed[action % len(allowed)]
            env.send(np.array([action]))
            step = env.receive()
            stack.push(step.frames, step.ended)
        kept.append(stack.observations[0].copy())
    return np.stack(kept)
