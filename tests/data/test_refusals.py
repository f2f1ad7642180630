import tracemalloc
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest

from dqn.errors import UserError
from tests.support.data import as_vectors, corridor, save
from tests.support.runs import built, train


def refusal(tmp_path, data, env="CartPole-v1", **more):
    with pytest.raises(UserError) as refused:
        train(tmp_path / "run", {"env": env, "agent.offline": str(data)} | more)
    assert not (tmp_path / "run").exists()
    return str(refused.value)


@pytest.mark.parametrize(
    ("array", "value", "why"),
    [
        ("actions", 2, "run from 0 to 1"),
        ("actions", -1, "run from 0 to 1"),
        ("actions", 0.5, "whole number"),
        ("actions", np.nan, "whole number"),
        ("rewards", np.nan, "finite"),
        ("rewards", 1e39, "finite"),
        ("observations", np.inf, "finite"),
        ("next_observations", np.nan, "finite"),
        ("terminations", 2, "0 or 1"),
        ("truncations", np.nan, "0 or 1"),
    ],
)
def test_a_bad_number_is_refused_by_array_and_row(tmp_path, monkeypatch, array, value, why):
    monkeypatch.setattr("dqn.data.transitions.BLOCK_NUMBERS", 8)
    data = {name: each.astype(float) for name, each in as_vectors(corridor()).items()}
    data[array][[17, 90]] = value
    said = refusal(tmp_path, save(tmp_path / "a.npz", data))
    assert f": {array} has {value}" in said
    assert "in row 17," in said
    assert why in said


@pytest.mark.parametrize(
    ("changes", "env", "cause"),
    [
        ({"terminations": None}, "riverswim", "lacks terminations, and has observations, actions"),
        ({"observations": np.zeros(7)}, "riverswim", "observations has 7 rows, but actions has 6"),
        ({"actions": np.zeros((6, 2))}, "riverswim", "actions has shape (6, 2)"),
        ({"rewards": np.zeros(0)}, "riverswim", "rewards has shape (0,)"),
        ({"actions": np.array(["left"] * 6)}, "riverswim", "actions holds type <U4"),
        ({}, "farm", "observations has 2 in row 4, but the states of farm run from 0 to 1"),
        ({}, "CartPole-v1", "observations does not fit CartPole-v1 in row 0"),
        ({}, "Pong", "a frame of Pong, of shape (84, 84)"),
    ],
)
def test_a_misshapen_file_is_refused(tmp_path, changes, env, cause):
    data = {name: array for name, array in (corridor(1) | changes).items() if array is not None}
    assert cause in refusal(tmp_path, save(tmp_path / "a.npz", data), env)


def test_an_action_that_its_state_forbids_is_refused(tmp_path):
    mdp = tmp_path / "a.yaml"
    mdp.write_text(
        "gamma: 0.5\nstates:\n"
        "  {a: {x: {next: b}, y: {next: c}}, b: {x: {next: a}}, c: {x: {next: a}}}"
    )
    said = refusal(tmp_path, save(tmp_path / "a.npz", corridor()), str(mdp))
    assert "actions has 1 in row 3, which" in said


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_nothing_is_unpickled(tmp_path):
    data = corridor(1) | {"rewards": np.array([Trap(tmp_path / "ran")] * 6)}
    assert "rewards holds pickled objects" in refusal(tmp_path, save(tmp_path / "a.npz", data))
    assert not (tmp_path / "ran").exists()


def test_a_wrong_path_a_damaged_file_and_a_fixed_key_are_named(tmp_path):
    assert "No such file" in refusal(tmp_path, tmp_path / "a.npz")
    assert "no run folder, no .npz file and no Minari" in refusal(tmp_path, "nothing/here-v0")
    file = Path(save(tmp_path / "a.npz", as_vectors(corridor())))
    assert "sets agent.frame_stack=1" in refusal(tmp_path, file, **{"agent.frame_stack": 4})
    file.write_bytes(file.read_bytes().replace(np.float32(108).tobytes(), b"oops", 1))
    assert "damaged" in refusal(tmp_path, file)


def test_more_than_the_memory_is_refused_from_the_headers(tmp_path):
    with ZipFile(tmp_path / "a.npz", "w") as archive:
        for name in corridor():
            with archive.open(f"{name}.npy", "w") as member:
                header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
                np.lib.format.write_array_header_1_0(member, header)
    assert "1,000,000,000,000 rows need" in refusal(tmp_path, tmp_path / "a.npz")


def test_an_action_that_was_never_taken_is_warned_of(tmp_path, caplog):
    data = save(tmp_path / "a.npz", corridor() | {"actions": np.zeros(120)})
    with built({"env": "riverswim", "agent.offline": data}):
        assert "never takes action right" in caplog.text


def test_memory_grows_no_faster_than_the_data(tmp_path):
    def peak_for_each_row(rows):
        seen = np.random.default_rng(0).random((2, rows, 4), np.float32)  # no two rows join
        data = corridor(rows // 6) | {"observations": seen[0], "next_observations": seen[1]}
        file = save(tmp_path / f"{rows}.npz", data)
        tracemalloc.start()
        with built({"env": "CartPole-v1", "agent.offline": file}):
            _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak / rows

    assert peak_for_each_row(24_000) < min(peak_for_each_row(2_400), 600)
