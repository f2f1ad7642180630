"""Planning against hand numbers."""

import pickle
from typing import get_args

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dqn.errors import UserError
from dqn.mdp.catalog import load_mdp
from dqn.mdp.model import MDP
from dqn.mdp.planning import EvaluationMethod, Method, NeverEndsError, evaluate, solve
from dqn.mdp.policies import uniform_policy

every_method = pytest.mark.parametrize("method", get_args(Method))
FARM, GRID = load_mdp("farm"), load_mdp("grid4x4")
GRID_OPTIMUM = [-min(r + c, 6 - r - c) for r in range(4) for c in range(4)]


def farm_optimum(gamma):
    """Plant on rich soil and rest poor soil: solve for the sum and difference of the values."""
    total, gap = 100 / (1 - gamma), 100 / (1 + 0.8 * gamma)
    return np.array([total + gap, total - gap]) / 2


def undiscounted(*outcomes):
    """States a, b and the terminal end, from rows of (state, action, next, chance, reward)."""
    return MDP.from_outcomes(outcomes, 1, states=["a", "b", "end"], actions="xy", terminal=[2])


@every_method
@pytest.mark.parametrize("gamma", [0.9, 0.99, 0.999])
@pytest.mark.parametrize("tolerance", [1, 1e-2, 1e-6])
def test_tolerance_bounds_the_true_error(method, gamma, tolerance):
    solution = solve(FARM.with_gamma(gamma), method, tolerance)
    assert solution.converged
    assert solution.error_bound <= tolerance
    assert_allclose(solution.v, farm_optimum(gamma), rtol=0, atol=tolerance)


@pytest.mark.parametrize("method", ["value_iteration", "q_iteration"])
def test_a_capped_run_gives_its_last_sweep_and_says_so(method):
    solution = solve(FARM, method, max_iterations=3)
    assert not solution.converged
    assert_allclose(solution.v, solve(FARM, horizon=3).v)
    assert solution.error_bound >= abs(solution.v - farm_optimum(0.9)).max() > 100


@every_method
def test_a_tolerance_below_rounding_error_ends_unconverged(method):
    solution = solve(FARM, method, 1e-20)
    assert not solution.converged
    assert solution.iterations < 1000
    assert_allclose(solution.v, farm_optimum(0.9), rtol=1e-13)


@every_method
@pytest.mark.parametrize(("reward", "gamma", "value"), [(0, 0.9, 0), (1, 0.9, 10), (1, 0, 1)])
def test_equal_rewards(method, reward, gamma, value):
    solution = solve(MDP.from_arrays(FARM.transitions, np.full((2, 2), reward), gamma), method)
    assert solution.converged
    assert_allclose(solution.v, value)
    assert solution.best_actions.all()


@every_method
def test_tied_actions_are_all_best(method):
    policy = solve(FARM.with_gamma(5 / 36), method).named_policy()
    assert policy == {"rich": ["plant"], "poor": ["plant", "fallow"]}


@every_method
def test_a_forbidden_action_is_never_chosen_though_all_others_cost(method):
    mdp = MDP.from_arrays(np.ones((1, 2, 1)), [[5, -1]], 0.5, allowed=[[False, True]])
    assert_allclose(solve(mdp, method).q, [[-np.inf, -2]])


def test_modified_policy_iteration_with_one_sweep_is_value_iteration():
    river = load_mdp("riverswim")
    one, two = (solve(river, "modified_policy_iteration", k=k, max_iterations=9) for k in (1, 2))
    assert_allclose(one.v, solve(river, "value_iteration", max_iterations=9).v)
    assert not np.allclose(one.v, two.v)


def test_each_horizon_has_its_own_policy():
    stages = []
    solve(FARM.with_gamma(1), horizon=2, on_sweep=stages.append)
    assert [stage.named_policy()["poor"] for stage in stages] == [["plant"], ["fallow"]]
    assert not solve(FARM, horizon=0).v.any()


def test_a_horizon_is_exact_only_up_to_rounding():
    assert solve(FARM, horizon=3).converged
    assert not solve(FARM, tolerance=1e-20, horizon=3).converged


def test_a_policy_over_a_horizon():
    solution = evaluate(FARM.with_gamma(1), [0, 0], horizon=2)
    assert_allclose(solution.v, [119, 29])
    assert_allclose(solution.q, [[119, 91], [29, 91]])


@pytest.mark.parametrize("method", get_args(Method) + get_args(EvaluationMethod))
def test_every_way_to_evaluate(method):
    always_plant = evaluate(FARM, [0, 0], method)
    assert_allclose(always_plant.q, [[271, 235.8], [181, 235.8]], rtol=0, atol=1e-6)
    wandering = evaluate(GRID, uniform_policy(GRID), method)
    assert wandering.converged
    assert_allclose(wandering.v[:8], [0, -14, -20, -22, -14, -18, -20, -20], rtol=0, atol=1e-6)


def test_an_in_place_sweep_uses_the_new_values_of_earlier_states():
    first = evaluate(GRID, uniform_policy(GRID), "in_place_sweeps", max_iterations=1)
    assert_allclose(first.v[:4], [0, -1, -1.25, -1.3125])


@pytest.mark.parametrize("gamma", [0.99, 1])
def test_policy_iteration_does_not_cycle_on_the_ties_of_frozen_lake(gamma):
    lake = load_mdp("FrozenLake8x8-v1", gamma)
    solution = solve(lake, "policy_iteration")
    assert solution.converged
    assert solution.iterations < 30
    assert_allclose(solution.v, solve(lake, horizon=3000).v, atol=1e-9)


@every_method
def test_gamma_1_on_the_grid(method):
    assert_allclose(solve(GRID, method).v, GRID_OPTIMUM)


def test_policy_iteration_from_a_policy_that_never_finishes():
    always_up = np.zeros(16, dtype=int)
    solution = solve(GRID, "policy_iteration", initial_policy=always_up)
    assert_allclose(solution.v, GRID_OPTIMUM)


def test_policy_iteration_starts_where_it_is_told():
    assert solve(FARM, "policy_iteration", initial_policy=[0, 1]).iterations == 1
    assert solve(FARM, "policy_iteration", initial_policy=[1, 0]).iterations > 1


def test_the_states_that_never_finish_are_named():
    with pytest.raises(NeverEndsError, match="never finishes from these states: 1, 2") as caught:
        evaluate(GRID, np.zeros(16, dtype=int))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert copy.states == [str(cell) for cell in range(15) if cell % 4]


@every_method
@pytest.mark.parametrize(
    "mdp",
    [
        FARM.with_gamma(1),
        undiscounted((0, 0, 1, 1, 2), (1, 0, 0, 1, -1), (1, 1, 2, 1, 0)),
        undiscounted((0, 0, 2, 1, 0), (1, 0, 1, 1, -1)),
    ],
    ids=["no end", "a loop that pays", "a trap that costs"],
)
def test_an_infinite_total_is_refused(method, mdp):
    with pytest.raises(NeverEndsError, match="unbounded"):
        solve(mdp, method)


@every_method
@pytest.mark.parametrize(
    ("mdp", "values"),
    [
        (undiscounted((0, 0, 0, 1, 0), (0, 1, 1, 1, 0), (1, 0, 2, 1, -1)), [0, -1, 0]),
        (undiscounted((0, 0, 0, 1, 0), (0, 1, 1, 1, 3), (1, 0, 2, 1, -2)), [1, -2, 0]),
        (undiscounted((0, 0, 1, 1, 7), (1, 0, 1, 1, 0)), [7, 0, 0]),
        (undiscounted((0, 0, 1, 1, 0), (1, 0, 2, 1, -4)), [-4, -4, 0]),
    ],
    ids=["waiting beats leaving", "a prize with a fine", "a sink", "free now and dear later"],
)
def test_gamma_1_beside_moves_that_are_free(method, mdp, values):
    solution = solve(mdp, method)
    assert solution.converged
    assert_allclose(solution.v, values, atol=1e-6)


@every_method
def test_gamma_1_with_a_slow_ending_is_not_judged_by_the_last_change(method):
    mdp = undiscounted((0, 0, 0, 0.99, 1), (0, 0, 2, 0.01, 1), (1, 0, 2, 1, 0))
    assert solve(mdp, method, 0.01).v[0] == pytest.approx(100, abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "sweeps"}, "It evaluates a policy"),
        ({"tolerance": float("nan")}, "tolerance=nan"),
        ({"horizon": -1}, "horizon=-1"),
        ({"horizon": 10**9}, "max_iterations"),
        ({"k": 0}, "k=0"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(UserError, match=message):
        solve(FARM, **options)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ([0] * 6, "State 0 does not allow action up"),
        ([9] * 6, "State 0: there is no action 9"),
        ([1, 1], "policy has shape"),
        (load_mdp("grid2x3").allowed, "State 0: the probabilities sum to 2"),
    ],
)
def test_bad_policies(policy, message):
    with pytest.raises(UserError, match=message):
        evaluate(load_mdp("grid2x3"), policy)
