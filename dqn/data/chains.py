"""An order for rows that came in any: each is followed by one that starts where it ended.

So multi-step returns work on shuffled data. Where several rows start from one observation, chance
decides, which is as good as the true order if the observation is a Markov state. The order depends
on the rows' content alone.
"""

import hashlib

import numpy as np

from dqn.basics import Array
from dqn.data.transitions import Transitions


def chained_order(data: Transitions) -> Array:
    starts, ends = _digests(data.observations), _digests(data.next_observations)
    rewards = data.rewards.astype(np.float32)
    order = np.lexsort((data.truncations, data.terminations, rewards, data.actions, ends, starts))
    # Shuffled again, or an outcome would go with the outcomes that sort beside it.
    order = np.random.default_rng(0).permutation(order)
    goes_on = np.flatnonzero(~(data.terminations | data.truncations)[order])
    successors = np.full(len(order), -1)
    successors[goes_on] = _match(ends[order][goes_on], starts[order])
    return np.asarray(order[_follow(successors)])


def _digests(rows: Array) -> Array:
    """Equal digests only suggest a link: the replay compares the observations themselves."""
    content, size = rows.reshape(-1).view(np.uint8).data, rows[0].nbytes
    each = (hashlib.sha256(content[at : at + size]).digest() for at in range(0, len(content), size))
    return np.fromiter(each, "S8", len(rows)).view("<u8")


def _match(wanted: Array, offered: Array) -> Array:
    """For each of `wanted`, the index of an equal offer that no other gets, or -1."""
    asking = wanted.argsort(kind="stable")
    # Not in the askers' own order, which would pair many a row with itself or its neighbour.
    offering = np.random.default_rng(1).permutation(len(offered))
    offering = offering[offered[offering].argsort(kind="stable")]
    asks, offers = wanted[asking], offered[offering]
    place = offers.searchsorted(asks) + np.arange(len(asks)) - asks.searchsorted(asks)
    found = np.full(len(wanted), -1)
    is_met = place < offers.searchsorted(asks, "right")
    found[asking[is_met]] = offering[place[is_met]]
    return found


def _follow(successors: Array) -> Array:
    """The chains one after another, and then the circles, each cut open."""
    is_led_to = np.isin(np.arange(len(successors)), successors)
    order, count = np.empty_like(successors), 0
    # Plain views keep a step to a fraction of a microsecond, with no object for each row.
    next_of, out, done = successors.data, order.data, bytearray(len(successors))
    for row in is_led_to.argsort(kind="stable").data:
        while row >= 0 and not done[row]:
            out[count], done[row], row, count = row, True, next_of[row], count + 1
    return order
