"""Where a multi-step return must end, if it is to lead to Q*.

A sum of rewards along what was played includes the cost of exploring, and of older policies. So it
is cut before an action that is not greedy, as in Watkins's Q(lambda). An action that is nearly as
good as the best still counts as greedy: noise reorders those, and would cut almost every sum.
"""

import numpy as np
import torch

from dqn.basics import Array
from dqn.networks.q_network import QNetwork
from dqn.replay.ring import Ring
from dqn.runtime.device import send

SHARE_OF_SPREAD, SHARE_OF_VALUE = 0.1, 0.03
"""Nearly as good is within both: of the states' standard deviation, and of this state's value."""


def are_greedy(q: Array, actions: Array) -> Array:
    """From [B, actions] and [B] to [B]."""
    values = q.max(axis=1)
    tolerance = np.minimum(SHARE_OF_SPREAD * values.std(), SHARE_OF_VALUE * np.abs(values))
    return np.asarray(values - q[np.arange(len(q)), actions] <= tolerance)


def were_greedy(network: QNetwork, ring: Ring, steps: Array) -> Array:
    """The same for stored steps, by the network's values now."""
    device, size = network.reward_unit.device, ring.steps_per_pass
    blocks = (ring.observations(steps[i : i + size]) for i in range(0, len(steps), size))
    q = torch.cat([network.q_values(send(block, device)) for block in blocks])
    return are_greedy(q.cpu().numpy(), ring.actions(steps))
