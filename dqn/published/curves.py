"""Learning curves that others have published, and the protocols under which they hold."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal


@dataclass(frozen=True)
class Baseline:
    name: str
    """Its rows in curves.csv; also the recipe that is nearest to it."""
    short: str
    label: str
    credit: str
    measure: Literal["training", "eval"]
    """Whether its scores are of training games or of evaluations."""
    protocol: Mapping[str, Any]
    """The settings that a run must share for the two to be drawn together."""

    def matches(self, settings: Mapping[str, Any]) -> bool:
        return all(settings.get(f"protocol.{key}") == value for key, value in self.protocol.items())

    def scores(self, game: str) -> dict[int, float]:
        """The mean score by frames played. Empty for a game that the source lacks."""
        return _curve_table().get((self.name, game), {})


_DOPAMINE = {
    "sticky": 0.25,
    "noop_starts": 0,
    "life_loss": False,
    "clip_rewards": True,
    "limit_frames": 108_000,
}
BASELINES = (
    Baseline(
        "dqn",
        "DQN",
        "Dopamine DQN (sticky)",
        "DQN with Adam and squared loss, from Dopamine's 2024 baselines (Castro et al.): training "
        "scores over the million frames before each mark, mean of 5 seeds.",
        "training",
        _DOPAMINE,
    ),
    Baseline(
        "rainbow",
        "Rainbow",
        "Dopamine Rainbow (sticky)",
        "C51 with 3-step returns and priorities, from Dopamine's 2024 baselines (Castro et al.): "
        "training scores over the million frames before each mark, mean of 5 seeds.",
        "training",
        _DOPAMINE,
    ),
    Baseline(
        "btr",
        "BTR",
        "Published BTR (sticky)",
        "Beyond the Rainbow (Clark et al.): means of 100 evaluation games.",
        "eval",
        {"sticky": 0.25, "life_loss": False, "eval_limit_frames": 108_000},
    ),
    Baseline(
        "drq",
        "DrQ(ε)",
        "Published DrQ(ε) (not sticky)",
        "Atari-100k scores by Agarwal et al. (2021), mean of 100 runs. Only the absence of sticky "
        "actions is matched: the epsilon and the time limit of evaluation may differ.",
        "eval",
        {"sticky": 0},
    ),
)


@cache
def _curve_table() -> dict[tuple[str, str], dict[int, float]]:
    header, *rows = csv.reader(Path(__file__).with_name("curves.csv").read_text().splitlines())
    marks = [round(float(millions) * 1e6) for millions in header[2:]]
    return {
        (agent, game): {mark: float(cell) for mark, cell in zip(marks, cells, strict=True) if cell}
        for agent, game, *cells in rows
    }
