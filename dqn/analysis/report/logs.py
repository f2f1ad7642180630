"""Read a run's `metrics.jsonl` into one trace for each thing that it measures."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, NotRequired

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from dqn.basics import Array
from dqn.errors import UserError

Clock = Literal["steps", "seconds"]
Measure = Literal["training", "eval", "policy_value", "q_error"]

RECENT_SHARE, FEWEST_GAMES = 0.1, 10
"""A training score is a mean over this share of the run, stretched to hold this many games."""

_KIND_AND_FIELD: dict[Measure, tuple[str, str]] = {
    "training": ("episode", "score"),
    "eval": ("eval", "score"),
    "policy_value": ("eval", "policy_value"),
    "q_error": ("eval", "q_error"),
}
_Reading = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class _Line(TypedDict):
    kind: str
    step: _Reading
    seconds: _Reading
    score: NotRequired[float | None]
    policy_value: NotRequired[float | None]
    q_error: NotRequired[float | None]


_LINES = TypeAdapter(list[_Line])


@dataclass(frozen=True)
class Trace:
    """Values in the order of their steps. NaN stands for a value that does not exist."""

    clocks: dict[Clock, Array]
    values: Array

    def recent_mean(self, clock: Clock, marks: Array) -> Array:
        """The mean over a window that ends at each mark. The last mark sets its width."""
        stop = np.searchsorted(self.clocks[clock], marks, "right")
        start = np.searchsorted(self.clocks[clock], marks - RECENT_SHARE * marks[-1], "right")
        start = np.minimum(start, stop - FEWEST_GAMES).clip(0)
        totals = np.append(0, self.values.cumsum())
        return np.asarray((totals[stop] - totals[start]) / np.where(stop, stop - start, np.nan))

    def interpolate(self, clock: Clock, marks: Array) -> Array:
        # An evaluation waits for the end of its round, so the first may be just past its mark.
        begun = marks >= 0.99 * self.clocks[clock][0]
        values = np.interp(marks, self.clocks[clock], self.values, right=np.nan)
        return np.where(begun, values, np.nan)


@dataclass(frozen=True)
class Log:
    traces: dict[Measure, Trace]
    """Only those that have a point."""
    end: dict[Clock, float]

    def values_at(self, measure: Measure, clock: Clock, marks: Array) -> Array:
        """Games are averaged over a window, and evaluations joined by lines. NaN after the end."""
        if (trace := self.traces.get(measure)) is None:
            return np.full(len(marks), np.nan)
        if measure != "training":
            return trace.interpolate(clock, marks)
        return np.where(marks <= self.end[clock], trace.recent_mean(clock, marks), np.nan)


def read_log(path: Path) -> Log:
    lines = _read_lines(path)
    traces = {}
    for measure, (kind, field) in _KIND_AND_FIELD.items():
        if chosen := [line for line in lines if line["kind"] == kind and field in line]:
            steps, seconds, values = (
                np.array([line.get(key) for line in chosen], float)
                for key in ("step", "seconds", field)
            )
            values[np.isinf(values)] = np.nan
            order = steps.argsort(kind="stable")
            clocks: dict[Clock, Array] = {"steps": steps[order], "seconds": seconds[order]}
            traces[measure] = Trace(clocks, values[order])
    end: dict[Clock, float] = {
        "steps": max((line["step"] for line in lines), default=0),
        "seconds": max((line["seconds"] for line in lines), default=0),
    }
    return Log(traces, end)


def _read_lines(path: Path) -> list[_Line]:
    whole_lines, _, _still_being_written = path.read_bytes().rpartition(b"\n")
    # As one array the file is parsed in one call, and errors still have the right line number.
    try:
        return _LINES.validate_json(b"[%b]" % whole_lines.replace(b"\n", b",\n"))
    except ValidationError as error:
        fault = error.errors()[0]
        place = "".join(
            f"line {part + 1}: " if isinstance(part, int) else f"{part}: " for part in fault["loc"]
        )
        raise UserError(
            f"{path} is damaged ({place}{fault['msg']}). Mend that line, or leave the run out."
        ) from None
