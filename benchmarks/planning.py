"""Time `method=auto` beside QuantEcon's fastest `DiscreteDP` method, at equal true error.

python -m benchmarks.planning
python -m benchmarks.planning --scale 0.1 --only maze
"""

import argparse
import json
import multiprocessing
import signal
import statistics
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from quantecon.markov import DiscreteDP  # type: ignore[import-untyped]
from scipy import sparse

from dqn.mdp.examples import random_chain, random_maze, random_mdp, riverswim
from dqn.mdp.files import read_mdp
from dqn.mdp.model import MDP, Floats
from dqn.mdp.planning import solve

TOLERANCE = 1e-6
SLOW_GAMMA = 0.999
# Usually the fastest comes first, so that the others can be stopped once they have lost.
RIVAL_METHODS = ("modified_policy_iteration", "value_iteration", "policy_iteration")


RANDOM = partial(random_mdp, actions=4, successors=5, gamma=0.99, seed=0)
MAZE = partial(random_maze, gamma=SLOW_GAMMA)
CASES: list[tuple[str, int, Callable[[int], MDP]]] = [
    ("random", 100_000, RANDOM),
    ("random", 1_000_000, RANDOM),
    ("maze", 90_000, partial(MAZE, slip=0, open_share=0)),
    ("slippery maze", 90_000, partial(MAZE, slip=0.2, open_share=0.1)),
    ("slippery open grid", 90_000, partial(MAZE, slip=0.2, open_share=1)),
    ("chain, random rewards", 100_000, partial(random_chain, gamma=SLOW_GAMMA)),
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
    """The least CPU time of up to 5 runs, and the result. None if a run passes the limit."""

    def work() -> None:
        times: list[float] = []
        while len(times) < 5 and sum(times) < 2:
            signal.setitimer(signal.ITIMER_PROF, limit)  # Ends this process, even in compiled code.
            started = time.thread_time()
            values = job()
            times.append(time.thread_time() - started)
            signal.setitimer(signal.ITIMER_PROF, 0)
            sender.send((min(times), values))

    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    sender.close()
    best = None
    with suppress(EOFError):
        while True:
            best = receiver.recv()
    child.join()
    if child.exitcode not in (0, -signal.SIGPROF):
        raise RuntimeError(f"A timed run failed with status {child.exitcode}.")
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
            started = time.thread_time()
            read_mdp(path)
            seconds = time.thread_time() - started
            print(f"| {kind} | {states:,} | {len(text) / 1e6:.1f} | {seconds:.2f} |")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of states")
    parser.add_argument("--only", default="", help="run the cases whose names contain this")
    parser.add_argument("--limit", type=float, default=12, help="CPU seconds allowed to a method")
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
            f"{min(speed_ups):.1f} at least. Times are CPU seconds to an error of {TOLERANCE:g}. "
            f"A QuantEcon method was stopped after {options.limit:g} s, or once well behind "
            "another of its methods."
        )
    if options.only in "file":
        time_reading(round(100_000 * options.scale))


if __name__ == "__main__":
    main()
