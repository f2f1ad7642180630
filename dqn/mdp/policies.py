"""Policies, and the Markov chain that an MDP becomes under one."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from dqn.errors import UserError
from dqn.mdp.arrays import shaped
from dqn.mdp.model import MDP, SUM_TOLERANCE, Floats, distribution


def uniform_policy(mdp: MDP) -> Floats:
    """Equal probabilities [S, A] for the actions allowed in each state."""
    policy: Floats = mdp.allowed / np.maximum(mdp.allowed.sum(axis=1, keepdims=True), 1)
    return policy


def as_probabilities(mdp: MDP, policy: ArrayLike) -> Floats:
    """Check action numbers [S] or probabilities [S, A]. Terminal states' entries are ignored."""
    given = shaped("policy", policy, mdp.terminal.shape, mdp.allowed.shape)
    if given.ndim == 1:
        chosen = given[:, None] == np.arange(len(mdp.actions))
        if (unknown := ~mdp.terminal & ~chosen.any(axis=1)).any():
            state = int(unknown.argmax())
            raise UserError(f"State {mdp.states[state]}: there is no action {given[state]:g}.")
        given = chosen.astype(float)
    given = np.where(mdp.terminal[:, None], 0.0, given)
    if (forbidden := (given != 0) & ~mdp.allowed).any():
        state, action = np.argwhere(forbidden)[0].tolist()
        raise UserError(f"State {mdp.states[state]} does not allow action {mdp.actions[action]}.")
    totals = np.where(mdp.terminal, 1.0, given.sum(axis=1))
    is_suspect = ~(np.abs(totals - 1) <= SUM_TOLERANCE) | (given < 0).any(axis=1)
    for suspect in np.flatnonzero(is_suspect).tolist():
        distribution(f"State {mdp.states[suspect]}", given[suspect])
    return given / totals[:, None]


def under_policy(mdp: MDP, probabilities: Floats) -> MDP:
    """The MDP whose only action is to follow the policy. To solve it is to evaluate the policy."""
    state, action = np.nonzero(probabilities)
    mixture = sparse.csr_array(
        (probabilities[state, action], (state, state * len(mdp.actions) + action)),
        shape=(len(mdp.states), mdp.allowed.size),
    )
    return replace(
        mdp,
        actions=("follow the policy",),
        allowed=~mdp.terminal[:, None],
        transitions=mixture @ mdp.transitions,
        rewards=(probabilities * mdp.rewards).sum(axis=1, keepdims=True),
        outcome_rewards=None,
        grid=None,
    )
