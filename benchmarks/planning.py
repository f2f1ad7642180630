"""Time `method=auto` beside QuantEcon's fastest `DiscreteDP` method, at equal true error.

python -m benchmarks.planning
python -m benchmarks.planning --scale 0.1 --only maze
"""

import argparse
import json
import multiprocessing
import statistics
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from quantecon.markov import DiscreteDP  # type: ignore[import-untyped]
from scipy import sparse
from scipy.sparse import csgraph

from dqn.mdp.examples import MOVES, numbered, random_mdp, riverswim
from dqn.mdp.files import read_mdp
from dqn.mdp.model import MDP, Floats
from dqn.mdp.planning import solve

TOLERANCE = 1e-6
SLOW_GAMMA = 0.999
# Usually the fastest comes first, so that the others can be stopped once they have lost.
RIVAL_METHODS = ("modified_policy_iteration", "value_iteration", "policy_iteration")


def maze(states: int, slip: float, open_share: float, seed: int = 0) -> MDP:
    """A square maze with its exit in a corner. A step costs 1, and may slip in any direction.

    The passages are a random spanning tree, plus `open_share` of all other walls.
    """
    rng = np.random.default_rng(seed)
    side = round(states**0.5)
    cells = np.arange(side * side).reshape(side, side)
    first = np.append(cells[:, :-1], cells[:-1])
    second = np.append(cells[:, 1:], cells[1:])
    walls = sparse.csr_array((1 + rng.random(len(first)), (first, second)), (cells.size,) * 2)
    passages = csgraph.minimum_spanning_tree(walls) + (walls > 2 - open_share).multiply(walls)
    passages = sparse.csr_array(passages + passages.T)
    here = cells.ravel()
    outcomes = []
    for direction, (down, right) in enumerate(MOVES.values()):
        beyond = (here + down * side + right) % cells.size
        target = np.where(passages[here, beyond] > 0, beyond, here)
        for action in range(len(MOVES)):
            chance = slip / len(MOVES) + (1 - slip) * (action == direction)
            outcomes.append(np.column_stack(np.broadcast_arrays(here, action, target, chance, -1)))
    return MDP.from_outcomes(
        np.concatenate(outcomes),
        SLOW_GAMMA,
        states=numbered(cells.size),
        actions=list(MOVES),
        terminal=[cells.size - 1],
    )


def chain(states: int, seed: int = 0) -> MDP:
    """An endless line with random rewards, on which a step goes the wrong way one time in five."""
    here = np.arange(states)
    rewards = np.random.default_rng(seed).random(states)
    outcomes = [
        np.column_stack(np.broadcast_arrays(here, action, target, chance, rewards))
        for action, step in enumerate((-1, 1))
        for target, chance in ((here + step, 0.8), (here - step, 0.2))
    ]
    table = np.concatenate(outcomes)
    table[:, 2] = table[:, 2].clip(0, states - 1)
    return MDP.from_outcomes(table, SLOW_GAMMA, states=numbered(states), actions=["left", "right"])


RANDOM = partial(random_mdp, actions=4, successors=5, gamma=0.99, seed=0)
CASES: list[tuple[str, int, Callable[[int], MDP]]] = [
    ("random", 100_000, RANDOM),
    ("random", 1_000_000, RANDOM),
    ("maze", 90_000, partial(maze, slip=0, open_share=0)),
    ("slippery maze", 90_000, partial(maze, slip=0.2, open_share=0.1)),
    ("slippery open grid", 90_000, partial(maze, slip=0.2, open_share=1)),
    ("chain, random rewards", 100_000, chain),
    ("chain, RiverSwim", 100_000, partial(riverswim, gamma=SLOW_GAMMA)),
]


def as_discrete_dp(mdp: MDP) -> Any:
    """QuantEcon's sparse state-action form, in which a terminal state loops on itself."""
    ends = np.flatnonzero(mdp.terminal).astype(np.int32)
    loop_rows = ends * len(mdp.actions)
    loops = sparse.csr_array((np.ones(len(ends)), (loop_rows, ends)), mdp.transitions.shape)
    rows = np.union1d(np.flatnonzero(mdp.allowed), loop_rows)
    transitions = sparse.csr_matrix((mdp.transitions + loops)[rows])
    return DiscreteDP(
        mdp.rewards.take(rows), transitions, mdp.gamma, *divmod(rows, len(mdp.actions))
    )


def rival_values(problem: Any, method: str, epsilon: float = 2 * TOLERANCE) -> Floats:
    """QuantEcon promises values within epsilon / 2."""
    return np.asarray(problem.solve(method, epsilon=epsilon, max_iter=10**7).v)


def fastest_rival(problem: Any, truth: Floats, limit: float) -> tuple[float, float, str] | None:
    """The seconds, error and name of QuantEcon's fastest way to a true error within TOLERANCE."""
    best = None
    for method in RIVAL_METHODS:
        # Its stopping rules are cautious, so loosen them for as long as the true error allows.
        for slack in [1] if method == "policy_iteration" else [1, 10, 100, 1000]:
            job = partial(rival_values, problem, method, 2 * TOLERANCE * slack)
            result = time_in_child(job, min(limit, 1.5 * best[0] + 0.1) if best else limit)
            if result is None or (error := float(abs(result[1] - truth).max())) > TOLERANCE:
                break
            if best is None or result[0] < best[0]:
                best = result[0], error, method
    return best


def time_in_child(job: Callable[[], Floats], limit: float) -> tuple[float, Floats] | None:
    """The best time of up to 5 runs and the result, or None if the first run passes the limit."""

    def work() -> None:
        times: list[float] = []
        while len(times) < 5 and sum(times) < 2:
            started = time.perf_counter()
            values = job()
            times.append(time.perf_counter() - started)
            sender.send((min(times), values))
        sender.send(None)

    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    sender.close()
    best = None
    if receiver.poll(limit):
        while (result := receiver.recv()) is not None:
            best = result
    child.kill()
    child.join()
    return best


def compare(name: str, mdp: MDP, limit: float) -> float:
    """Print one row, and return how many times faster `auto` was, at least."""
    problem = as_discrete_dp(mdp)
    truth = solve(mdp, tolerance=TOLERANCE / 100).v
    # QuantEcon's own operator confirms the reference, so that it rests on neither side alone.
    doubt = np.abs(problem.bellman_operator(truth) - truth).max() / (1 - mdp.gamma)
    ours = time_in_child(lambda: solve(mdp, tolerance=TOLERANCE).v, limit)
    if ours is None or doubt > TOLERANCE:
        raise RuntimeError(f"No answer for {name} within the limit and the tolerance.")

    rival = fastest_rival(problem, truth, limit)
    seconds, over = (rival[0], "") if rival else (limit, "> ")
    outcome = f"{rival[1]:.0e} | {rival[2]}" if rival else "- | none finished"
    print(
        f"| {name} | {len(mdp.states):,} | {mdp.gamma} | {ours[0]:.3f} "
        f"| {abs(ours[1] - truth).max():.0e} | {peak_bytes(mdp) / mdp.transitions.nnz:.0f} "
        f"| {over}{seconds:.3f} | {outcome} | {over}{seconds / ours[0]:.1f} |",
        flush=True,
    )
    return seconds / ours[0]


def peak_bytes(mdp: MDP) -> int:
    """The most that a solve holds in NumPy arrays. SuperLU's factors are not traced."""
    tracemalloc.start()
    solve(mdp, tolerance=TOLERANCE)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def time_reading(states: int) -> None:
    """Read a chain with 2 actions and 2 successors from each kind of file."""
    entries = {
        f"s{state}": {
            action: {"reward": -1, "next": {f"s{(state + step) % states}": 0.9, f"s{state}": 0.1}}
            for action, step in (("left", -1), ("right", 1))
        }
        for state in range(states)
    }
    as_json = json.dumps({"gamma": 0.9, "states": entries})
    lines = (f"  {name}: {entry}\n".replace("'", "") for name, entry in entries.items())
    as_yaml = "gamma: 0.9\nstates:\n" + "".join(lines)
    print("\n| File | States | MB | Seconds to read and check |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for kind, text in (("YAML", as_yaml), ("JSON", as_json)):
            path = Path(folder, f"chain.{kind.lower()}")
            path.write_text(text)
            started = time.perf_counter()
            read_mdp(path)
            seconds = time.perf_counter() - started
            print(f"| {kind} | {states:,} | {len(text) / 1e6:.1f} | {seconds:.2f} |")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of states")
    parser.add_argument("--only", default="", help="run the cases whose names contain this")
    parser.add_argument("--limit", type=float, default=12, help="seconds allowed to a method")
    options = parser.parse_args(argv)

    warm_up = as_discrete_dp(riverswim())
    for method in RIVAL_METHODS:  # Numba compiles here, off the clock.
        rival_values(warm_up, method)
    print(
        "| MDP | States | gamma | auto, s | Error | Bytes a nonzero "
        "| QuantEcon, s | Error | Its fastest method | Speed-up |\n"
        "|---|--:|--:|--:|--:|--:|--:|--:|---|--:|"
    )
    speed_ups = [
        compare(name, build(round(states * options.scale)), options.limit)
        for name, states, build in CASES
        if options.only in name
    ]
    if speed_ups:
        print(
            f"\nSpeed-up: {statistics.geometric_mean(speed_ups):.1f} on the geometric mean, and "
            f"{min(speed_ups):.1f} at least. Both sides reach a true error of {TOLERANCE:g}. "
            f"A QuantEcon method was stopped after {options.limit:g} s, or once well behind "
            "another of its methods."
        )
    if options.only in "file":
        time_reading(round(100_000 * options.scale))


if __name__ == "__main__":
    main()
