"""Puts CUDA graphs in place of an agent's update and of its actor's forward pass."""

import numpy as np
import torch
from torch import Tensor

from dqn.agent.fitted_q import FittedQ
from dqn.basics import Array
from dqn.replay.batches import Batch
from dqn.runtime.capture import Recorder, captured_if_faithful, record_graph
from dqn.runtime.seeds import stream


def capture_graphs(agent: FittedQ, record: Recorder = record_graph) -> dict[str, str]:
    """Says of the update and of the actor: `graph`, or `refused: REASON`."""
    learner, actor = agent.learner, agent.actor
    rate = torch.tensor(1e-3, device=actor.device)
    examples = [(rate * n, *trial_batch(agent, learner.batch_size, n)) for n in (1, 2)]
    state = [*learner.tensors().values(), *learner.parts.state_dict().values()]
    learner.run_update, update = captured_if_faithful(
        "update", learner.update, examples, state, record
    )
    stacks = [(trial_batch(agent, agent.ring.envs, n).observations,) for n in (1, 2)]
    actor.values, acting = captured_if_faithful("actor", actor.values, stacks, (), record)
    return {"update": update, "actor": acting}


def trial_batch(agent: FittedQ, size: int, number: int) -> Batch:
    """A batch shaped as real ones are, made up from the held-out states while the ring is empty."""
    reader, held_out = agent.learner.reader, agent.held_out
    rng = stream(0, "trial", number)
    now, after = held_out[torch.as_tensor(rng.integers(len(held_out), size=(2, size)))]
    rewards, discounts, weights = rng.random((3, size), np.float32)
    fields: list[Tensor | Array] = [
        now,
        agent.actor.network.values(now).argmax(1),
        rewards,
        discounts,
        after if reader.needs_next else torch.empty(size, 0),
        weights,
        rng.integers(agent.ring.slots, size=size),
        rng.random((size, reader.noise_width), np.float32),
    ]
    if ahead := reader.lookahead:
        later = held_out[torch.as_tensor(rng.integers(len(held_out), size=(size, ahead)))]
        fields += [later, np.zeros((size, ahead), np.int64), np.ones((size, ahead), bool)]
    return Batch(*(torch.as_tensor(field, device=held_out.device) for field in fields))
