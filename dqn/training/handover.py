"""Hands an agent what another run learnt. Only this file knows the layout of its saved state."""

from fractions import Fraction

import numpy as np

from dqn.agent.schedules import Period
from dqn.basics import State
from dqn.errors import UserError
from dqn.settings.run import Settings
from dqn.training.agent import Agent
from dqn.training.start_from import KEY, FirstWeights


def take_weights(agent: Agent, first: FirstWeights, settings: Settings) -> None:
    """Into the table, or the online and the target network, of an agent that has just begun."""
    state, weights = agent.state(), dict(first.weights)
    if settings.agent.method != "fitted_q":
        agent.restore(state | weights)
        return
    own = agent.weights()
    parts = {name.partition(".")[0] for name in weights}
    for name in sorted(weights.keys() | {n for n in own if n.partition(".")[0] in parts}):
        theirs, ours = (each[name].shape if name in each else "none" for each in (weights, own))
        if theirs != ours:
            raise UserError(
                f"{KEY}={settings.start_from}: its {name} has shape {theirs}, not {ours}. "
                "It was trained on other observations, or with other code for agent.network."
            )
    if first.reward_unit is not None:
        unit = 1.0
        if settings.agent.scale_rewards:
            # Counted as a reward that was seen, or the first real one would void the values.
            unit = max(first.reward_unit, state["ring"]["largest_reward"])
            state["ring"]["largest_reward"], weights["reward_unit"] = unit, np.array(unit)
        if settings.agent.head.kind != "categorical":
            factor = first.reward_unit / unit
            weights |= {k: v * factor for k, v in weights.items() if k.startswith("output.")}
    for name, array in weights.items():
        for network in ("online", "frozen"):
            state["fitter"]["learner"][f"{network}/{name.replace('.', '/')}"] = array
    agent.restore(state)


def fresh_parts(agent: Agent, old: Settings, new: Settings) -> State:
    """What a fork cannot take from its source. Call this before the replay is loaded."""
    parts = {
        "actor": old.seed != new.seed,
        "sampler": old.agent.sampler.kind != new.agent.sampler.kind,
    }
    if new.agent.method != "fitted_q" or not any(parts.values()):
        return {}
    agent.begin()
    state = agent.state()
    return {name: (state | state["fitter"])[name] for name in filter(parts.get, parts)}


def take_state(agent: Agent, state: State, fresh: State, old: Settings, new: Settings) -> None:
    """Restore what was saved under the `old` settings into an agent that has the `new`."""
    if new.agent.method == "fitted_q":
        _adapt_fitter(state["fitter"], old, new)
    if "sampler" in fresh:
        state["fitter"]["sampler"] = fresh["sampler"]
    if "actor" in fresh:
        state["actor"] = fresh["actor"] | {"steps": state["actor"]["steps"]}
    agent.restore(state)
    if "actor" in fresh:
        agent.begin()  # ends the old seed's games in the replay, as a time limit would


def _adapt_fitter(fitter: State, old: Settings, new: Settings) -> None:
    agent, tensors = new.agent, fitter["learner"]
    has_target = agent.target_every_steps or agent.target_rate or agent.fits_per_round
    for name in tensors:
        part, _, rest = name.partition("/")
        if part == "frozen" and not has_target:
            tensors[name] = tensors[f"online/{rest}"]
        if part == "optimizer" and agent.optimizer.kind != old.agent.optimizer.kind:
            tensors[name] = np.zeros_like(tensors[name])

    # A new period is joined where it would be by now, so that nothing falls due at the fork.
    done = dict(zip(_periods(old).items(), fitter["spans_done"].tolist(), strict=True))
    last_update = max(int(fitter["updates"]) - 1, 0)
    pace = Fraction(agent.steps_per_update).limit_denominator(10_000)
    spans = [
        done.get((name, steps), Period(steps / pace).number_at(last_update))
        for name, steps in _periods(new).items()
    ]
    fitter["spans_done"] = np.array(spans, np.int64)


def _periods(settings: Settings) -> dict[str, Fraction]:
    """In steps, and in the order in which their counts are saved."""
    periods = {"labels": settings.agent.refresh_steps, "resets": settings.agent.reset_steps}
    return {name: steps for name, steps in periods.items() if steps}
