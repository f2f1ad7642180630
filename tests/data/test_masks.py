import gymnasium
import minari
import numpy as np
import pytest
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer

from dqn import api
from dqn.errors import UserError
from tests.support.data import save
from tests.support.runs import same_weights, train

KEYS = {"agent": "adam", "agent.gamma": 0.5, "agent.warmup_steps": 0, "steps": 2500}
MASKS = np.array([[1, 1], [1, 0]])
"""The second room forbids the action that pays best in the first."""


class Rooms(gymnasium.Env):
    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.MultiDiscrete([2, 1])

    def reset(self, **_):
        return [0], {"action_mask": MASKS[0]}

    def step(self, action):
        return [1], 0.0, True, False, {"action_mask": MASKS[1]}


def rooms():
    return {
        "observations": np.array([0, 0, 1]),
        "actions": np.array([[0, 0], [1, 0], [0, 0]]),
        "rewards": np.array([0, 1, -1]),
        "next_observations": np.array([1, 1, 1]),
        "terminations": np.array([0, 1, 1]),
        "truncations": np.array([1, 0, 0]),
        "action_masks": MASKS[[0, 0, 1]],
        "next_action_masks": MASKS[[1, 1, 1]],
    }


def learn(folder, data, **more):
    return train(folder, KEYS | {"env": lambda: Rooms(), "agent.offline": data} | more).path


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_target_keeps_to_the_masks_of_the_data(tmp_path, monkeypatch):
    run = learn(tmp_path / "file", save(tmp_path / "a.npz", data := rooms()))
    assert api.load_policy(run).q_values([[[0, 0, 0]]])[0] == pytest.approx([-0.5, 1], abs=0.03)

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    episodes = [
        EpisodeBuffer(
            observations=np.float32([[room], [1]]),
            infos={"action_mask": MASKS[[room, 1]]},
            **{k: data[k][[row]] for k in ("actions", "rewards", "terminations", "truncations")},
        )
        for row, room in enumerate(data["observations"])
    ]
    own = {name: getattr(Rooms, name) for name in ("observation_space", "action_space")}
    minari.create_dataset_from_buffers("rooms-v0", episodes, **own)
    assert same_weights(run, learn(tmp_path / "set", "rooms-v0"))
    again = api.export(run, what="replay")
    assert same_weights(run, learn(tmp_path / "again", again))


def test_missing_masks_and_forbidden_actions_are_refused(tmp_path):
    data = rooms()
    data["actions"][2] = 1, 0
    with pytest.raises(UserError, match="actions has 1 in row 2, which"):
        learn(tmp_path / "run", save(tmp_path / "a.npz", data))
    del data["next_action_masks"]
    with pytest.raises(UserError, match="Add next_action_masks"):
        learn(tmp_path / "run", save(tmp_path / "a.npz", data))
