"""A run's TensorBoard files. Each start adds one, and cuts the earlier ones back."""

import os
import re
import socket
import sys
import time
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.summary.writer import event_file_writer
from tensorboard.summary.writer.record_writer import RecordWriter

from dqn.basics import State

NO_EVENTS: State = {"events": 0, "events_file": 0}
_OWN_FILE = re.compile(r"events\.out\.tfevents\.(?:(?P<time>\d{10})\..*\.dqn-)?(?P<number>\d{6})")


class EventFile:
    def __init__(self, folder: Path, saved: State, step: int) -> None:
        """`saved` is from the checkpoint of `step`."""
        self._number, stamp = 1, int(time.time())
        for path in filter(Path.is_file, folder.iterdir()):
            if own := _OWN_FILE.fullmatch(path.name):
                number = int(own["number"])
                if number >= saved["events_file"]:
                    size = int(saved["events"]) if number == saved["events_file"] else 0
                    os.truncate(path, min(size, path.stat().st_size))
                self._number = max(self._number, number + 1)
                stamp = max(stamp, int(own["time"] or 0) + 1)  # files are read in name order
        # A new file, because a running TensorBoard has read past the end of those just cut.
        # Weights & Biases reads only those named after this host and a time within its own run.
        name = f"events.out.tfevents.{stamp:010}.{socket.gethostname()}.dqn-{self._number:06}"
        self._file = (folder / name).open("ab")
        self._write(0, file_version="brain.Event:2")
        self._write(step + 1, session_log=SessionLog(status=SessionLog.START))
        if tracking := getattr(sys.modules.get("wandb"), "run", None):
            _announce(folder.absolute(), tracking)

    def curves(self, kind: str, step: int, values: Mapping[str, Any]) -> None:
        points = [
            Summary.Value(tag=f"{kind}/{name}", simple_value=value)
            for name, value in values.items()
            if isinstance(value, int | float)
        ]
        self._write(step, summary=Summary(value=points))

    def clip(self, step: int, gif: bytes, height: int, width: int) -> None:
        image = Summary.Image(height=height, width=width, colorspace=3, encoded_image_string=gif)
        self._write(step, summary=Summary(value=[Summary.Value(tag="eval/clip", image=image)]))

    def describe(self, step: int, hparams: Mapping[str, Any], settings: str) -> None:
        plain = {k: v if isinstance(v, int | float) else str(v) for k, v in hparams.items()}
        self._write(step, summary=hparams_pb(plain))
        self._write(step, summary=text_pb("settings", f"```yaml\n{settings}```"))

    def state(self) -> State:
        os.fsync(self._file.fileno())
        return {"events": self._file.tell(), "events_file": self._number}

    def close(self) -> None:
        self._file.close()

    def _write(self, step: int, **content: Any) -> None:
        event = Event(wall_time=time.time(), step=step, **content)
        RecordWriter(self._file).write(event.SerializeToString())
        self._file.flush()


@cache  # a run of Weights & Biases that is told twice records each point twice
def _announce(folder: Path, tracking: object) -> None:
    """`sync_tensorboard` hears of a folder when TensorBoard's own writer is opened there."""
    suffix = ".dqn.profile-empty"  # an ending that readers skip
    event_file_writer.EventFileWriter(str(folder), filename_suffix=suffix).close()
    for path in folder.glob(f"events.out.tfevents.*{suffix}"):
        path.unlink()
