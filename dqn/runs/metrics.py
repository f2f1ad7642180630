"""`metrics.jsonl`, which is the record, and the TensorBoard curves that mirror it."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dqn.basics import Episode, State
from dqn.runs.events import NO_EVENTS, EventFile
from dqn.runs.folder import LOG
from dqn.runs.log_file import LogFile


class Metrics:
    def __init__(self, folder: Path, saved: State | None = None, step: int = 0) -> None:
        """Cuts both logs back to `saved`, so that steps done twice are logged once."""
        saved = saved or NO_EVENTS
        self._lines = LogFile(folder / LOG, saved, step)
        self.gaps = self._lines.gaps
        self._events = EventFile(folder, saved, step)
        self.clip, self.describe = self._events.clip, self._events.describe
        if not saved["events_file"]:  # a fork has a log already, but no curves
            for line in self._lines.entries():
                kind, at, _ = line.pop("kind"), line.pop("step"), line.pop("seconds")
                if kind != "episode":
                    self._events.curves(kind, at, line)

    def episodes(self, episodes: Sequence[Episode], seconds: float) -> None:
        # Formatted directly: a tabular learner ends tens of thousands of episodes a second.
        rest = f'"seconds": {seconds:.3f}, "score": '
        ends = "}\n", ', "truncated": true}\n'
        lines = [
            f'{{"kind": "episode", "step": {step}, {rest}{score!r}, "length": {length}{ends[cut]}'
            for step, score, length, cut in episodes
        ]
        if episodes:
            self._lines.write(lines, episodes[-1].step)

    def point(self, kind: str, step: int, seconds: float, values: Mapping[str, Any]) -> None:
        line = {"kind": kind, "step": step, "seconds": round(seconds, 3), **values}
        self._lines.write([f"{json.dumps(line)}\n"], step)
        self._lines.flush()
        self._events.curves(kind, step, values)

    def state(self) -> State:
        return self._lines.state() | self._events.state()

    def close(self) -> None:
        self._lines.close()
        self._events.close()
