import json

import gymnasium
import minari
import numpy as np
import pytest
from minari.data_collector import EpisodeBuffer

from dqn.errors import UserError
from tests.support.data import save
from tests.support.runs import same_weights, train

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # of a data set's missing credits
SHORT = {"steps": 256, "agent.warmup_steps": 0}


@pytest.fixture
def record(tmp_path, monkeypatch):
    """Random games as the data set `test/games-v0`. Returns the same steps as plain arrays."""
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))

    def play(name, spoil=None):
        env, episodes, rows = gymnasium.make(name), [], []
        env.action_space.seed(0)
        for seed in range(6):
            seen, steps = [env.reset(seed=seed)[0]], []
            while not (steps and any(steps[-1][2:])):
                after, reward, *ends, _ = env.step(action := env.action_space.sample())
                reward = np.nan if (seed, len(steps)) == spoil else reward
                rows.append((seen[-1], action, reward, after, *ends))
                steps.append((action, reward, *ends))
                seen.append(after)
            if isinstance(seen[0], tuple):
                seen = tuple(map(list, zip(*seen, strict=True)))
            names = ("actions", "rewards", "terminations", "truncations")
            columns = dict(zip(names, map(list, zip(*steps, strict=True)), strict=True))
            episodes.append(EpisodeBuffer(observations=seen, **columns))
        minari.create_dataset_from_buffers("test/games-v0", episodes, env=env)
        names = ("observations", *names[:2], "next_observations", *names[2:])
        return dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))

    return play


@pytest.mark.parametrize("env", ["CartPole-v1", "Blackjack-v1", "FrozenLake-v1"])
def test_a_data_set_teaches_what_the_same_steps_do_from_a_file(tmp_path, record, env):
    file = save(tmp_path / "a.npz", record(env))
    sources = {"file": file, "id": "test/games-v0", "path": tmp_path / "minari/test/games-v0"}
    for name, data in sources.items():
        train(tmp_path / name, SHORT | {"env": env, "agent.offline": data})
    assert same_weights(tmp_path / "file", tmp_path / "id")
    assert same_weights(tmp_path / "file", tmp_path / "path")


def test_a_bad_step_is_refused_with_its_episode(tmp_path, record):
    record("CartPole-v1", spoil=(2, 3))
    with pytest.raises(UserError, match=r"rewards has nan in row \d+ \(episode 2, step 3\)"):
        train(tmp_path / "run", {"env": "CartPole-v1", "agent.offline": "test/games-v0"})


def test_a_damaged_data_set_is_refused_and_none_of_its_code_is_run(tmp_path, record):
    record("CartPole-v1")
    folder, keys = tmp_path / "minari/test/games-v0/data", {"agent.offline": "test/games-v0"}
    (folder / "main_data.hdf5").write_bytes(b"cut short")
    with pytest.raises(UserError, match="Minari cannot read it"):
        train(tmp_path / "run", keys | {"env": "CartPole-v1"})
    stated = json.loads((folder / "metadata.json").read_text())
    del stated["action_space"]
    (folder / "metadata.json").write_text(json.dumps(stated))
    with pytest.raises(UserError, match="would run the code that it names"):
        train(tmp_path / "run", keys | {"env": "CartPole-v1"})
