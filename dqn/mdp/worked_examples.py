"""The planning examples of the two lectures: their numbers beside ours."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from dqn.mdp.catalog import load_mdp
from dqn.mdp.model import MDP, Floats
from dqn.mdp.planning import EvaluationMethod, Solution, evaluate, solve
from dqn.mdp.policies import under_policy, uniform_policy
from dqn.mdp.tabular import QLearning, epsilon_greedy


@dataclass(frozen=True)
class WorkedExample:
    what: str
    lecture: str
    """Numbers with commas between, to the lecture's own precision."""
    values: Floats
    """Ours, unrounded."""

    @property
    def ours(self) -> str:
        """Our numbers, each to as many decimals as the lecture's most precise one."""
        return ", ".join(f"{value:z.{self._decimals}f}" for value in self.values)

    @property
    def agrees(self) -> bool:
        return [*map(float, self.ours.split(","))] == [*map(float, self.lecture.split(","))]

    @property
    def _decimals(self) -> int:
        return max(len(number.partition(".")[2]) for number in self.lecture.split(","))


def worked_examples() -> list[WorkedExample]:
    """Compute every example now."""
    return [
        WorkedExample(what, lecture, np.ravel(np.asarray(ours, dtype=float)))
        for group in (_farm, _grid4x4, _other_built_ins, _gymnasium)
        for what, lecture, ours in group()
    ]


Rows = Iterator[tuple[str, str, ArrayLike]]


def _farm() -> Rows:
    farm = load_mdp("farm")
    for horizon, lecture in enumerate(
        ["100, 0, 10, 0", "119, 91, 29, 91", "193.8, 116.2, 103.8, 116.2"], start=1
    ):
        q = solve(farm.with_gamma(1), horizon=horizon).q
        yield f"farm: Q at horizon {horizon}, gamma 1", lecture, q
    yield "farm: Q*, gamma 0.9", "529.0698, 470.9302, 439.0698, 470.9302", solve(farm).q
    yield "farm: V of always planting", "271, 181", evaluate(farm, [0, 0]).v
    yield "farm: the gamma at which poor soil ties (5/36)", "0.138889", _tying_gamma(farm)


def _tying_gamma(farm: MDP) -> float:
    low, high = 0.0, 0.9
    while high - low > 1e-8:
        middle = (low + high) / 2
        plant, fallow = solve(farm.with_gamma(middle)).q[farm.states.index("poor")]
        low, high = (middle, high) if plant > fallow else (low, middle)
    return low


def _grid4x4() -> Rows:
    grid = load_mdp("grid4x4")
    sweeps = _uniform_sweeps(grid, "sweeps")
    for count, lecture in {
        1: "0, -1, -1, -1, -1, -1, -1, -1",
        2: "0, -1.75, -2, -2, -1.75, -2, -2, -2",
        3: "0, -2.4375, -2.9375, -3, -2.4375, -2.875, -3, -2.9375",
        10: "0, -6.1380, -8.3524, -8.9673, -6.1380, -7.7374, -8.4278, -8.3524",
    }.items():
        what = f"grid4x4: top two rows under the uniform policy, sweep {count}"
        yield what, lecture, sweeps[count - 1].v[:8]
    limit = evaluate(grid, uniform_policy(grid)).v[:8]
    yield "grid4x4: the same in the limit", "0, -14, -20, -22, -14, -18, -20, -20", limit

    optimal = solve(grid)
    yield "grid4x4: top two rows of V*", "0, -1, -2, -3, -1, -2, -3, -2", optimal.v[:8]
    first = next(sweep for sweep in sweeps if (sweep.best_actions <= optimal.best_actions).all())
    yield "grid4x4: sweeps until the greedy policy is optimal", "3", first.iterations
    yield "grid4x4: synchronous sweeps to a change below 1e-4", "173", _until_small_change(sweeps)
    in_place = _uniform_sweeps(grid, "in_place_sweeps")
    yield "grid4x4: in-place sweeps to a change below 1e-4", "114", _until_small_change(in_place)


def _uniform_sweeps(mdp: MDP, method: EvaluationMethod) -> list[Solution]:
    sweeps: list[Solution] = []
    evaluate(mdp, uniform_policy(mdp), method, on_sweep=sweeps.append)
    return sweeps


def _until_small_change(sweeps: list[Solution]) -> int:
    return next(new.iterations for old, new in pairwise(sweeps) if abs(new.v - old.v).max() < 1e-4)


def _other_built_ins() -> Rows:
    yield "grid2x3: V*", "90, 100, 0, 81, 90, 100", solve(load_mdp("grid2x3")).v
    learner = QLearning(
        load_mdp("grid2x3"), epsilon_greedy, "epsilon", float, 1, 0, alpha=1, slowdown=0
    )
    learner.q[1] = [63, 81, 100]
    learner.learn(state=0, position=0, reward=0, after=1, ended=False)
    yield "grid2x3: one update at alpha 1, towards a row of 63, 81, 100", "90", learner.q[0][0]
    river = load_mdp("riverswim")
    lecture = "6137.93, 7214.76, 8839.45, 10931.80, 13547.10, 16795.56"
    yield "riverswim: V*, gamma 0.95", lecture, solve(river).v
    drift = under_policy(river, uniform_policy(river)).transitions.toarray()
    share = (river.start @ np.linalg.matrix_power(drift, 10_000))[-1]
    yield "riverswim: % of a uniform policy's time in state 5", "0.071", 100 * share


def _gymnasium() -> Rows:
    for name, gamma, lecture in [
        ("FrozenLake-v1", 0.99, "0.542026"),
        ("FrozenLake-v1", 1, "0.823529"),
        ("CliffWalking-v1", 0.99, "-12.247898"),
    ]:
        value = solve(load_mdp(name, gamma)).start_value
        yield f"{name}: optimal start value, gamma {gamma}", lecture, value
