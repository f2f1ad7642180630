"""A user's Gymnasium environment: what breaks the API is named, and what is harmless works."""

from fractions import Fraction
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import (
    Box,
    Dict,
    Discrete,
    MultiBinary,
    MultiDiscrete,
    OneOf,
    Sequence,
    Space,
    Text,
    Tuple,
)
from gymnasium.wrappers import TimeLimit

from dqn import api
from dqn.envs.tasks import find_task
from dqn.errors import UserError
from tests.support.runs import summary, tiny, train

THREE = Box(-1, 1, (3,), np.float32)
GREY, COLOUR = Box(0, 255, (36, 40), np.uint8), Box(0, 255, (36, 40, 3), np.uint8)
PAIR, FIELDS = Tuple([Discrete(2), THREE]), Dict(a=Discrete(2), b=THREE)
ZEROS = np.zeros(3, np.float32)


class Plain(gymnasium.Env):
    observation_space, action_space = THREE, Discrete(2)

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 1.0, False, True, {}


def variant(**changes):
    return type("Variant", (Plain,), changes)


def stepping(*result, space=THREE):
    return variant(observation_space=space, step=lambda self, action: result)


def resetting(result, space=THREE):
    return variant(observation_space=space, reset=lambda self, seed=None, options=None: result)


@pytest.fixture
def task_of(monkeypatch):
    """Finds a maker as a user's module, or as an id that it registers, with the usual wrappers."""

    def find(maker, registered=False):
        if registered:
            spec = gymnasium.envs.registration.EnvSpec("Mine-v0", maker, max_episode_steps=9)
            monkeypatch.setitem(gymnasium.registry, spec.id, spec)
            return find_task(spec.id)
        monkeypatch.setattr(gymnasium, "mine", maker, raising=False)
        return find_task("gymnasium:mine")

    return find


def first_step(task):
    envs = task.make(1)
    envs.reset({0: 0})
    envs.send(np.array([0]))
    return envs.receive()


@pytest.mark.parametrize(
    ("space", "observation", "fault"),
    [
        (THREE, 0.5, r"is one number, but observation_space has shape \(3,\)"),
        (THREE, [0.5], r"has shape \(1,\)"),
        (THREE, np.zeros(4), r"has shape \(4,\)"),
        (THREE, None, "is None, but"),
        (THREE, ["1", "2", "3"], "has numbers of shape"),
        (THREE, [0, [1, 2]], "has numbers of shape"),
        (THREE, {"x": 1}, "has numbers of shape"),
        (THREE, [0, np.nan, 0], "not finite: its number 1 is nan"),
        (THREE, np.float32([0, 0, -np.inf]), "not finite: its number 2 is -inf"),
        (Box(-np.inf, np.inf, (1,), np.float64), [1e300], "too large for float32"),
        (
            Box(0, 9, (1,), np.int64),
            [0.5],
            "0.5, which observation_space's int64 would turn into 0",
        ),
        (Box(0, 9, (1,), np.int64), [np.nan], "not finite"),
        (MultiBinary(3), [1], r"has shape \(1,\)"),
        (Discrete(3), 3, "is 3, which is out of range"),
        (Discrete(3), -1, "out of range"),
        (Discrete(3, start=1), np.int64(0), "from 1 to 3"),
        (Discrete(3), 1.5, "would turn into 1"),
        (Discrete(3), [0, 1], r"has shape \(2,\)"),
        (MultiDiscrete([2, 3]), [2, 0], "out of range"),
        (MultiDiscrete([2, 3]), 1, "is one number"),
        (PAIR, (0,), "a tuple of 2"),
        (PAIR, 0, "a tuple of 2"),
        (PAIR, (0, 1.0), r"observation\[1\] is one number"),
        (FIELDS, {"a": 0}, "no field 'b'"),
        (FIELDS, ZEROS, "no field 'a'"),
        (Dict(a=THREE, b=Box(0, 1, (1,))), {"a": [0], "b": ZEROS}, r"\['a'\] has shape \(1,\)"),
        (Dict(words=Text(9)), {"words": "go left"}, r"\['words'\] is 'go left'.*charset"),
        (OneOf([Discrete(2), THREE]), (2, 0), "out of range"),
        (GREY, np.full((36, 40), 0.5), "float64 value 0.5.*uint8 values, from 0 to 255"),
        (GREY, np.full((36, 40), 256), "would turn into 0"),
        (GREY, np.zeros((40, 36), np.uint8), r"has shape \(40, 36\)"),
        (COLOUR, np.zeros((36, 40), np.uint8), r"has shape \(36, 40\)"),
        (COLOUR, np.zeros((3, 36, 40), np.uint8), r"has shape \(3, 36, 40\)"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_an_observation_that_would_be_misread_is_refused(task_of, space, observation, fault):
    with pytest.raises(UserError, match=f"at reset: .*{fault}"):
        first_step(task_of(resetting((observation, {}), space)))
    with pytest.raises(UserError, match=f"at step 1 of a game: .*{fault}"):
        first_step(task_of(stepping(observation, 0, False, True, {}, space=space)))


@pytest.mark.parametrize(
    ("space", "observation", "frame"),
    [
        (THREE, np.float64([0.5, 1.25, -7]), [0.5, 1.25, -7]),
        (THREE, [1, True, Fraction(1, 2)], [1, 1, 0.5]),
        (THREE, np.ones((3, 1)), [1, 1, 1]),
        (Box(0, 1, (1,)), 0.5, [0.5]),
        (Box(0, 1, ()), 0.5, [0.5]),
        (Box(0, 9, (2,), np.int64), [3.0, 10.0], [3, 10]),
        (MultiBinary(2), [True, False], [1, 0]),
        (Discrete(3, start=-1), -1, [1, 0, 0]),
        (Discrete(3), np.array([2]), [0, 0, 1]),
        (MultiDiscrete([2, 2], start=[1, 0]), [2, 0], [0, 1, 1, 0]),
        (PAIR, [True, (1, 2, 3)], [0, 1, 1, 2, 3]),
        (FIELDS, {"b": ZEROS, "a": 0, "more": "words"}, [1, 0, 0, 0, 0]),
        (Text(2, charset="ab"), "b", [1, 2]),
        (OneOf([Discrete(2), THREE]), (1, [4, 5, 6]), [1, 4, 5, 6]),
        (GREY, np.full((36, 40, 1), 255.0), np.full((36, 40), 255)),
        (COLOUR, np.tile([1, 2, 3], (36, 40, 1)), [np.full((36, 40), n) for n in (1, 2, 3)]),
    ],
)
def test_an_observation_that_reads_correctly_is_taken(task_of, space, observation, frame):
    step = first_step(task_of(stepping(observation, 0, False, True, {}, space=space)))
    assert np.array_equal(step.final_frames[0], frame)


@pytest.mark.parametrize("observation", [None, [np.nan] * 3])
def test_a_terminal_observation_may_be_anything(task_of, observation):
    step = first_step(task_of(stepping(observation, 2, True, False, {})))
    assert (step.rewards[0], step.terminated[0]) == (2, True)
    assert not step.final_frames.any()


def test_a_buffer_that_the_environment_reuses_is_copied(task_of):
    buffer = np.zeros((36, 40), np.uint8)

    def showing(shade):
        buffer[:] = shade
        return buffer

    maker = variant(
        observation_space=GREY,
        reset=lambda self, seed=None: (showing(1), {}),
        step=lambda self, action: (showing(2), 0, False, True, {}),
    )
    step = first_step(task_of(maker))
    showing(3)
    assert (step.frames.max(), step.final_frames.max()) == (1, 2)


@pytest.mark.parametrize("reward", [1, True, np.float32(1), np.array(1.0), Fraction(1)])
def test_rewards_and_flags_may_be_of_any_numeric_type(task_of, reward):
    step = first_step(task_of(stepping(ZEROS, reward, np.int64(1), None, None)))
    assert (step.rewards[0], step.terminated[0], step.truncated[0]) == (1, True, False)


@pytest.mark.parametrize("registered", [False, True])
@pytest.mark.parametrize(
    ("maker", "fault"),
    [
        (variant(reset=lambda self: (ZEROS, {})), r"'seed'.*reset\(self, \*, seed=None"),
        (resetting(ZEROS), r"returned an array of shape \(3,\).*\(observation, info\)"),
        (resetting(None), "returned None"),
        (resetting((0, ZEROS), PAIR), r"\(observation, info\)"),
        (stepping(ZEROS, 0.0, False, {}), "(4 values|got 4).*five values"),
        (variant(step=lambda self, action: None), "None.*five values"),
        (variant(step=gymnasium.Env.step), "NotImplementedError.*Define step"),
        (
            stepping(ZEROS, np.ones(1), False, False, {}),
            r"reward is an array of shape \(1,\).*item",
        ),
        (stepping(ZEROS, None, False, False, {}), "reward is None"),
        (stepping(ZEROS, "1", False, False, {}), "reward is '1'"),
        (stepping(ZEROS, [1], False, False, {}), r"reward is \[1\]"),
        (stepping(ZEROS, np.inf, False, False, {}), "reward that is not finite: inf"),
        (stepping(ZEROS, 0, ZEROS > 0, False, {}), "terminated is an array"),
        (stepping(ZEROS, 0, False, {}, False), "truncated is {}"),
        (variant(__init__=lambda self, size: None), "(?s)'size'.*defaults"),
        (gymnasium.Env, "no action_space"),
        (variant(observation_space=None), "no observation_space"),
        (variant(action_space=2), "action_space of type int"),
        (variant(observation_space=Dict()), "empty observation_space"),
        (variant(observation_space=Sequence(THREE)), "is a Sequence.*ObservationWrapper"),
        (lambda: None, "returns a new gymnasium.Env"),
        (lambda: Plain, "returns a new gymnasium.Env"),
    ],
)
def test_a_breach_of_the_api_is_named_with_its_mend(task_of, maker, fault, registered):
    with pytest.raises(UserError, match=fault):
        first_step(task_of(maker, registered))


def test_reset_needs_options_only_where_a_wrapper_passes_them(task_of):
    maker = variant(reset=lambda self, seed=None: (ZEROS + 1, {}))
    assert first_step(task_of(maker)).frames.all()
    with pytest.raises(UserError, match=r"'options'.*options=None"):
        first_step(task_of(maker, registered=True))


@pytest.mark.parametrize(
    ("maker", "fault"),
    [
        (Plain(), "an instance of Plain"),
        (partial(gymnasium.vector.SyncVectorEnv, [Plain]), "a vector environment"),
        (partial(TimeLimit, Plain(), 5), "the same instance"),
    ],
)
def test_each_call_must_make_one_new_environment(task_of, maker, fault):
    with pytest.raises(UserError, match=fault):
        task_of(maker)


def test_a_field_that_is_no_number_is_named_and_the_advice_works(task_of):
    class Mission(Space):
        def sample(self, **masks):
            return "go to the door"

    maker = variant(observation_space=Dict(image=THREE, mission=Mission()))
    with pytest.raises(UserError, match=r"\['mission'\] is a Mission.*filter_keys=\[image\]"):
        task_of(maker)
    advice = {
        "wrappers": ["gymnasium.wrappers:FilterObservation"],
        "wrapper_args": {"FilterObservation": {"filter_keys": ["image"]}},
    }
    assert first_step(find_task("gymnasium:mine", advice)).frames.shape == (1, 3)


@pytest.mark.parametrize("registered", [False, True])
@pytest.mark.parametrize("method", ["__init__", "reset", "step"])
def test_an_exception_in_the_users_code_is_left_as_it_is(task_of, method, registered):
    maker = variant(**{method: lambda *given, **named: len(5)})
    with pytest.raises(TypeError, match="has no len"):
        first_step(task_of(maker, registered))


def test_a_fault_late_in_training_or_in_evaluation_is_named(task_of, tmp_path):
    sound = iter(range(300))
    maker = variant(
        step=lambda self, action: (ZEROS + next(sound, np.nan), 1.0, False, True, {}),
    )
    overrides = tiny(task_of(maker).name, steps=1000, **{"checkpoint.every_minutes": 1e-6})
    with pytest.raises(UserError, match="observation is not finite"):
        train(tmp_path, overrides)
    assert summary(tmp_path)["steps"] > 100
    with pytest.raises(UserError, match="observation is not finite"):
        api.evaluate(api.load_policy(tmp_path, trust=True), episodes=2)
