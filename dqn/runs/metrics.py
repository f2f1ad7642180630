"""`metrics.jsonl`, which is the record, and the TensorBoard curves that mirror it."""

import json
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from dqn.basics import Episode, State
from dqn.runs.log_file import LogFile

EVENTS = "events.out.tfevents."


class Metrics:
    def __init__(self, folder: Path, saved: State | None = None, step: int = 0) -> None:
        """Cuts both logs back to `saved`, so that steps done twice are logged once."""
        saved = saved or {"events": 0, "events_file": 0}
        self._lines = LogFile(folder / "metrics.jsonl", saved, step)
        self.gaps = self._lines.gaps
        own_files = filter(Path.is_file, folder.glob(EVENTS + "[0-9]" * 6))
        numbers = [int(path.suffix[1:]) for path in own_files]
        for number in numbers:
            if number >= saved["events_file"]:
                size = int(saved["events"]) if number == saved["events_file"] else 0
                _cut(folder / f"{EVENTS}{number:06}", size)
        # A new file, because a running TensorBoard has read past the end of those just cut.
        self._events_number = max(numbers, default=0) + 1
        self._events = (folder / f"{EVENTS}{self._events_number:06}").open("ab")
        self._write_event(0, file_version="brain.Event:2")
        self._write_event(step + 1, session_log=SessionLog(status=SessionLog.START))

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
        curves = [
            Summary.Value(tag=f"{kind}/{name}", simple_value=value)
            for name, value in values.items()
            if isinstance(value, int | float)
        ]
        self._write_event(step, summary=Summary(value=curves))

    def clip(self, step: int, gif: bytes, height: int, width: int) -> None:
        image = Summary.Image(height=height, width=width, colorspace=3, encoded_image_string=gif)
        self._write_event(
            step, summary=Summary(value=[Summary.Value(tag="eval/clip", image=image)])
        )

    def state(self) -> State:
        os.fsync(self._events.fileno())
        events = {"events": self._events.tell(), "events_file": self._events_number}
        return self._lines.state() | events

    def close(self) -> None:
        self._lines.close()
        self._events.close()

    def _write_event(self, step: int, **content: Any) -> None:
        event = Event(wall_time=time.time(), step=step, **content)
        RecordWriter(self._events).write(event.SerializeToString())
        self._events.flush()


def _cut(path: Path, size: int) -> None:
    os.truncate(path, min(size, path.stat().st_size))
