"""`metrics.jsonl`, which is the record, and the TensorBoard curves that mirror it."""

import json
import os
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from dqn.basics import Episode, State

EVENTS = "events.out.tfevents."


class Metrics:
    def __init__(self, folder: Path, saved: State | None = None, step: int = 0) -> None:
        """Cuts both logs back to `saved`, so that steps done twice are logged once."""
        saved = saved or {"lines": 0, "events": 0, "events_file": 0}
        self._lines = (folder / "metrics.jsonl").open("ab")
        _cut(folder / "metrics.jsonl", int(saved["lines"]))
        numbers = [int(path.suffix[1:]) for path in folder.glob(f"{EVENTS}[0-9]*")]
        for number in numbers:
            if number >= saved["events_file"]:
                size = int(saved["events"]) if number == saved["events_file"] else 0
                _cut(folder / f"{EVENTS}{number:06}", size)
        # A new file, because a running TensorBoard has read past the end of those just cut.
        self._events_number = max(numbers, default=0) + 1
        self._events = (folder / f"{EVENTS}{self._events_number:06}").open("ab")
        self._write_event(0, file_version="brain.Event:2")
        self._write_event(step + 1, session_log=SessionLog(status=SessionLog.START))

    def episodes(self, episodes: Iterable[Episode], seconds: float) -> None:
        # Formatted directly: a tabular learner ends tens of thousands of episodes a second.
        rest = f'"seconds": {seconds:.3f}, "score": '
        lines = [
            f'{{"kind": "episode", "step": {step}, {rest}{score!r}, "length": {length}}}\n'
            for step, score, length in episodes
        ]
        self._lines.write("".join(lines).encode())

    def point(self, kind: str, step: int, seconds: float, values: Mapping[str, Any]) -> None:
        line = {"kind": kind, "step": step, "seconds": round(seconds, 3), **values}
        self._lines.write(f"{json.dumps(line)}\n".encode())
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
        for file in (self._lines, self._events):
            file.flush()
            os.fsync(file.fileno())
        return {
            "lines": os.fstat(self._lines.fileno()).st_size,
            "events": self._events.tell(),
            "events_file": self._events_number,
        }

    def close(self) -> None:
        self._lines.close()
        self._events.close()

    def _write_event(self, step: int, **content: Any) -> None:
        event = Event(wall_time=time.time(), step=step, **content)
        RecordWriter(self._events).write(event.SerializeToString())
        self._events.flush()


def _cut(path: Path, size: int) -> None:
    os.truncate(path, min(size, path.stat().st_size))
