"""Only what the program wrote is deleted or overwritten, and never results."""

import shutil
import threading

import numpy as np
import pytest

from dqn import api
from dqn.analysis.explanation import explain
from dqn.analysis.onnx_file import write_onnx
from dqn.envs.interface import EnvSpec
from dqn.errors import UserError
from dqn.replay.ring import Ring
from dqn.runs import checkpoint
from tests.support.runs import assert_same_run, lines, snapshot, summary, tiny, train

CARTPOLE = tiny("CartPole-v1", **{"checkpoint.every_minutes": 1e-6})
MINE = [
    "checkpoint/notes.txt",
    "checkpoint/kept/state-000000001.zst",
    "checkpoint/state-backup.zst",
    "checkpoint/state-000000002 (copy).zst",
    "checkpoint/frames-of-mine.zst",
    "events.out.tfevents.1700000000.laptop",
    "events.out.tfevents.000001.bak",
    "mdp.yaml",
]


@pytest.fixture
def straight(tmp_path):
    return train(tmp_path / "straight", CARTPOLE | {"steps": 640}).path


@pytest.fixture
def run(tmp_path):
    return train(tmp_path / "run", CARTPOLE | {"steps": 320}).path


@pytest.mark.parametrize("linked", [False, True])
def test_a_users_files_in_a_run_are_left_alone(tmp_path, run, straight, linked):
    if linked:
        (run / "checkpoint").rename(tmp_path / "big disk")
        (run / "checkpoint").symlink_to(tmp_path / "big disk")
    for name in MINE:
        (run / name).parent.mkdir(exist_ok=True)
        (run / name).write_text("mine")
    train(run, {"steps": 640})
    assert [(run / name).read_text() for name in MINE] == ["mine"] * len(MINE)
    assert_same_run(straight, run)


@pytest.mark.parametrize("kept", ["weights.safetensors", "metrics.jsonl", "summary.json"])
def test_no_fresh_start_where_a_result_lies(run, kept):
    shutil.rmtree(run / "checkpoint")
    for name in {"weights.safetensors", "metrics.jsonl", "summary.json"} - {kept}:
        (run / name).unlink()
    before = snapshot(run)
    with pytest.raises(UserError, match=f"would write over {kept}"):
        train(run, CARTPOLE | {"steps": 640})
    assert snapshot(run) == before


def test_going_back_to_an_earlier_checkpoint_sets_the_results_aside(tmp_path):
    run = train(tmp_path, tiny("CartPole-v1", steps=320)).path
    before = snapshot(run)
    max(run.glob("checkpoint/state-*")).unlink()  # which leaves that of step 0
    (run / "summary.json").unlink()
    train(run, {"steps": 64})
    [aside] = run.glob("results-at-step-320-*")
    for name in ("weights.safetensors", "metrics.jsonl"):
        assert (aside / name).read_bytes() == before[run / name]


def without_its_end(text):
    return text[: len(text) // 2]


def without_a_line(text):
    kept = text.splitlines(keepends=True)
    return "".join(kept[:3] + kept[4:])


@pytest.mark.parametrize("damage", [without_its_end, without_a_line, None])
def test_lost_lines_of_the_log_are_named_for_good(run, straight, caplog, damage):
    log = run / "metrics.jsonl"
    log.write_text(damage(log.read_text())) if damage else log.unlink()
    for steps in (480, 640):
        train(run, {"steps": steps})
    assert caplog.text.count("metrics.jsonl has lost lines") == 1
    [(start, end)] = summary(run)["log_gaps"]
    lost = [line["step"] for line in lines(straight) if line not in lines(run)]
    assert start <= min(lost) <= max(lost) <= end == 320
    assert (start > 0) == (damage is without_its_end)


def test_a_log_that_an_editor_saved_again_has_no_gap(run, straight):
    log = run / "metrics.jsonl"
    log.write_bytes(log.read_bytes().replace(b"\n", b"\r\n"))
    assert "log_gaps" not in train(run, {"steps": 640}).summary
    assert_same_run(straight, run)


@pytest.mark.parametrize("side", [20, 200])
def test_saving_holds_no_more_frames_than_are_counted(tmp_path, monkeypatch, side):
    monkeypatch.setattr(checkpoint, "SEGMENT_BYTES", 100_000)
    ring = Ring(EnvSpec((side, side), "uint8", ("a",)), 1, 4_000_000 // side**2, 1)
    ring.steps = ring.capacity
    sizes, threads = [], set()

    def read(steps):
        sizes.append(len(steps) * side**2)
        threads.add(threading.get_ident())
        return {"frames": np.zeros((len(steps), side, side), np.uint8)}

    monkeypatch.setattr(ring, "saved_frames", read)
    checkpoint.Checkpoints(tmp_path, ring, threads=16).save({})
    counted = checkpoint.saving_bytes(side**2, ring.capacity, threads=16)
    assert len(threads) * max(sizes) * checkpoint.COPIES_OF_A_SEGMENT <= counted < sum(sizes) / 3


def test_an_output_replaces_an_earlier_one_and_nothing_else(run, tmp_path, command):
    policy = api.load_policy(run)
    writers = {
        "map.png": lambda: explain(policy, tmp_path, episodes=2, points=10),
        "game.mp4": lambda: api.evaluate(policy, 1, max_steps=2, video=tmp_path / "game.mp4"),
        "policy.onnx": lambda: write_onnx(policy, tmp_path / "policy.onnx"),
    }
    for name, write in writers.items():
        write()
        write()
        (tmp_path / name).write_text("mine")
        with pytest.raises(UserError, match=f"{name} .* would be overwritten"):
            write()
        assert (tmp_path / name).read_text() == "mine"
    for name in ("a.svg", "a.pdf", "a.svg", "a.pdf"):
        command("plan", "mdp=farm", f"figure={name}").succeeds()
    command("plan", "mdp=farm", "figure=map.png").refuses("would be overwritten")
