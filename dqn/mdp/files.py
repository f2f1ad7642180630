"""MDP files and policy files: what their keys mean, and errors that name the one at fault."""

import math
from array import array
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from dqn.documents import read_document
from dqn.errors import UserError, did_you_mean, user_path
from dqn.mdp.model import MDP, Floats, distribution
from dqn.mdp.policies import as_probabilities

FILE_SUFFIXES = (".yaml", ".yml", ".json")
# A small file can pass these: by giving each state its own action names, or through aliases.
MAX_PAIRS = 10_000_000
MAX_OUTCOMES = 5_000_000


def read_mdp(path: str | Path, gamma: float | None = None) -> MDP:
    """Read an MDP file. `gamma` overrides the file's own."""
    with _blaming(path):
        return parse_mdp(
            _read(path, "For arrays or a table, call MDP.from_arrays or MDP.from_outcomes"), gamma
        )


def read_policy(path: str | Path, mdp: MDP) -> Floats:
    """Read a file that maps each state to an action or to a distribution, as [S, A]."""
    with _blaming(path):
        document = _read(path, "For an array, call dqn.mdp.planning.evaluate")
        choices = _mapping(document, "The file", "rich: plant")
        states, actions = _numbered(mdp.states), _numbered(mdp.actions)
        policy = np.zeros(mdp.allowed.shape)
        for name, choice in choices.items():
            state = _look_up(name, states, "state")
            if mdp.terminal[state]:
                continue
            with _blaming(f"State {name}"):
                if isinstance(choice, list):  # Tied actions, as format=json prints them.
                    choice = {_name(tied, "An action"): f"1/{len(choice)}" for tied in choice}
                for action, chance in _chances(choice, "The choice").items():
                    policy[state, _look_up(action, actions, "action")] = chance
        if (missing := ~mdp.terminal & ~policy.any(axis=1)).any():
            raise UserError(
                f"State {mdp.states[int(missing.argmax())]} has no action. Give it one."
            )
        return as_probabilities(mdp, policy)


def parse_mdp(document: Any, gamma: float | None = None) -> MDP:
    """Build an MDP from the content of a file, as `read_document` gives it."""
    document = _mapping(document, "The file", "gamma: 0.9")
    _check_keys(document, ("gamma", "start", "terminal", "states"))
    if not document.get("states"):
        raise UserError("It has no states. Add the key states, with each state's actions below.")
    if gamma is None:
        if document.get("gamma") is None:
            raise UserError("It has no gamma. Add a line such as gamma: 0.9")
        gamma = _number(document["gamma"], "gamma")

    entries = {
        name: _mapping(entry or {}, f"State {name}", "plant: {next: rich}")
        for name, entry in _mapping(document["states"], "states", "rich: ...").items()
    }
    terminal = _terminal_names(document.get("terminal"))
    states = _numbered(list(entries | dict.fromkeys(terminal)))
    actions = _number_actions(entries.values(), len(states))
    return MDP.from_outcomes(
        _outcomes(entries, states, actions),
        gamma,
        states=list(states),
        actions=list(actions),
        terminal=sorted({states[name] for name in terminal}),
        start=_start(document.get("start"), states),
    )


def _read(name: str | Path, from_python: str) -> Any:
    """Under another suffix YAML is still read, but a failure is blamed on the format."""
    path = user_path(name)
    if path.suffix.lower() in FILE_SUFFIXES or not path.is_file():
        return read_document(path)
    with suppress(UserError):
        if isinstance(document := read_document(path), dict):
            return document
    kind = f"A {path.suffix} file" if path.suffix else "This file"
    raise UserError(
        f"{kind} cannot be read. The formats are YAML (.yaml, .yml) and JSON (.json). "
        f"{from_python} in Python."
    )


def _terminal_names(value: Any) -> list[str]:
    if not isinstance(value, list | None):
        raise UserError("terminal must be a list, such as [goal] or [].")
    return [_name(item, "Each terminal state") for item in value or []]


def _number_actions(entries: Collection[dict[str, Any]], n_states: int) -> dict[str, int]:
    """Number the action names, and refuse a model that is too large before building any of it."""
    names: dict[str, Any] = {}
    n_outcomes = 0
    for entry in entries:
        names |= entry
        for effect in entry.values():
            successors = effect.get("next") if isinstance(effect, dict) else None
            n_outcomes += len(successors) if isinstance(successors, dict) else 1
        if n_states * len(names) > MAX_PAIRS:
            raise UserError(
                f"Its {n_states:,} states times {len(names):,} or more action names pass the "
                f"limit of {MAX_PAIRS:,}. Use the same action names in different states."
            )
        if n_outcomes > MAX_OUTCOMES:
            raise UserError(
                f"It lists more than the limit of {MAX_OUTCOMES:,} successors. "
                "Build a model of this size in Python, with MDP.from_arrays."
            )
    if not names:
        raise UserError("No state has an action. Add one, such as plant: {next: rich}")
    return _numbered(list(names))


def _outcomes(
    entries: dict[str, dict[str, Any]], states: dict[str, int], actions: dict[str, int]
) -> Floats:
    table = array("d")
    for state, entry in entries.items():
        for action, effect in entry.items():
            try:
                for successor, probability, reward in _effects(effect, states):
                    table.extend((states[state], actions[action], successor, probability, reward))
            except UserError as error:
                raise UserError(f"State {state}, action {action}: {error}") from None
    return np.asarray(table)


def _effects(effect: Any, states: dict[str, int]) -> Iterator[tuple[int, float, float]]:
    """The successor, probability and reward of each outcome of one action."""
    effect = _mapping(effect, "An action", "{reward: 1, next: rich}")
    _check_keys(effect, ("reward", "next"))
    if not effect.get("next"):
        raise UserError("next is missing. Name the state that follows, or give a distribution.")
    chances = _chances(effect["next"], "next")
    reward = effect.get("reward", "0")
    rewards = reward if isinstance(reward, dict) else dict.fromkeys(chances, reward)
    for name, chance in chances.items():
        successor = _look_up(name, states, "successor")
        yield successor, chance, _number(rewards.get(name, "0"), "reward")
    for name in rewards:
        if name not in chances:
            raise UserError(f"reward names {name}, but next does not.{did_you_mean(name, chances)}")


def _start(value: Any, states: dict[str, int]) -> Floats | None:
    if value is None:
        return None
    start = np.zeros(len(states))
    for name, chance in _chances(value, "start").items():
        start[_look_up(name, states, "start state")] = chance
    return distribution("start", start)


def _chances(value: Any, what: str) -> dict[str, float]:
    """A distribution over names, where a lone name is certain."""
    if isinstance(value, str):
        return {value: 1.0}
    if not isinstance(value, dict):
        raise UserError(f"{what} must be a name, or names with probabilities: {{a: 0.1, b: 0.9}}")
    return {name: _number(text, f"The probability of {name}") for name, text in value.items()}


def _number(text: Any, what: str) -> float:
    if not isinstance(text, str):
        raise UserError(f"{what} must be a number, after a colon and a space: such as 0.5 or 1/3.")
    numerator, slash, denominator = text.partition("/")
    try:
        number = float(numerator) / float(denominator) if slash else float(text)
    except (ValueError, ZeroDivisionError):
        number = math.nan
    if not math.isfinite(number):
        raise UserError(f"{what} is {text}. Write a finite number, such as 0.5, 1e-3 or 1/3.")
    return number


def _name(value: Any, what: str) -> str:
    if not isinstance(value, str):
        raise UserError(f"{what} must be a name. Put it in quotes.")
    return value


def _mapping(value: Any, what: str, example: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise UserError(f"{what} must hold keys with values, such as {example}")
    return value


def _check_keys(mapping: dict[str, Any], known: Sequence[str]) -> None:
    for key in mapping:
        if key not in known:
            hint = did_you_mean(key, known)
            raise UserError(f"Unknown key {key}.{hint} The keys are {', '.join(known)}.")


def _numbered(names: Sequence[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(names)}


def _look_up(name: str, numbers: Mapping[str, int], what: str) -> int:
    if name not in numbers:
        # Searching very many names for the nearest would delay the error.
        hint = did_you_mean(name, numbers) if len(numbers) <= 10_000 else ""
        mend = " List it under states or terminal." if what == "successor" else ""
        shown = name if name.split() == [name] else repr(name)
        raise UserError(f"Unknown {what} {shown}.{hint or mend}")
    return numbers[name]


@contextmanager
def _blaming(place: str | Path) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{place}: {error}") from None
