import json

import pytest

from benchmarks import gpu, speed
from benchmarks.recipes import DEEP, Rate


def test_it_names_a_refused_graph_even_with_no_time_to_spare(monkeypatch, tmp_path):
    refused = {"update": "refused: out of memory", "actor": "graph"}
    accepted = {"update": "graph", "actor": "graph"}
    monkeypatch.setattr(gpu, "choose_device", lambda name: name)
    monkeypatch.setattr(gpu, "describe", str)
    monkeypatch.setattr(gpu, "LIMIT_SECONDS", -1)
    monkeypatch.setattr(
        gpu, "recipe_rate", lambda recipe, *_: Rate(1, 1, refused if recipe == "btr" else accepted)
    )
    with pytest.raises(SystemExit, match="Failed: btr, tests"):
        gpu.main(["--out", str(tmp_path / "out.json")])
    results = json.loads((tmp_path / "out.json").read_text())
    graphs = {recipe: results[recipe]["graphs"] for recipe in DEEP}
    assert graphs == dict.fromkeys(DEEP, accepted) | {"btr": refused}


def test_our_own_speed_is_measured_where_no_peer_is_installed(monkeypatch):
    monkeypatch.setattr(speed, "PEER_MODULES", {"sb3": ("no_such_peer",)})
    monkeypatch.setattr(speed, "rates", lambda runners, *_: [7] * len(runners))
    monkeypatch.setattr(speed, "has_bfloat16", lambda _: True)
    found = speed.race("sb3", ["adam"], "Pong", 1, "cpu")
    assert found == {"adam float32": 7, "adam bfloat16": 7, "peer": None}
