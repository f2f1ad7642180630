"""The steps whose lines a log has lost: by its summary's word, or by plain evidence."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from dqn.analysis.report.log_lines import Line, Reading
from dqn.errors import UserError
from dqn.settings.run import Settings

Gap = tuple[float, float]
"""Lines after the first step, and up to the second, are missing."""

_GAPS = TypeAdapter(list[tuple[Reading, Reading]])


def find_gaps(
    log: Path, lines: list[Line], summary: dict[str, Any], settings: Settings
) -> list[Gap]:
    """In order, and not overlapping."""
    summary_file = log.with_name("summary.json")
    if not isinstance(steps := summary.get("steps", 0), int):
        raise UserError(f"{summary_file} is damaged: steps is not a whole number.")
    gaps = _recorded(summary_file, summary.get("log_gaps") or [])
    if not any(first == 0 for first, _ in gaps) and _lacks_start(lines, settings):
        gaps.append((0, min(line["step"] for line in lines)))
    gaps += [hole for hole in _holes(lines, settings) if not _overlaps(hole, gaps)]
    end = max([0, *(line["step"] for line in lines), *(last for _, last in gaps)])
    if end < steps:
        # Only a finished run logs its very last step.
        if summary.get("status") == "finished":
            raise UserError(
                f"{log} is damaged: it ends at step {end:,.0f}, but the run finished at "
                f"{steps:,}. Restore it, or leave the run out."
            )
        if steps > _next_line_due(end, settings):
            gaps.append((end, steps))
    return list(_merged(gaps))


def _recorded(summary_file: Path, listed: Any) -> list[Gap]:
    try:
        gaps = _GAPS.validate_python(listed)
    except ValidationError:
        gaps = None
    if gaps is None or any(first > last for first, last in gaps):
        raise UserError(
            f"{summary_file} is damaged: log_gaps must be a list of [from_step, to_step]. "
            "Mend it, or leave the run out."
        )
    return gaps


def _next_line_due(step: float, settings: Settings) -> float:
    """A training line waits for the end of its round."""
    period = settings.log.every_steps
    return (step // period + 1) * period + settings.agent.round_steps


def _lacks_start(lines: list[Line], settings: Settings) -> bool:
    steps = np.unique([line["step"] for line in lines])
    games = [line for line in lines if line["kind"] == "episode" and "length" in line]
    if not games:
        trained = any(line["kind"] == "train" for line in lines)
        return trained and bool(steps[0] > _next_line_due(0, settings))
    # The first game to end began at step 0. Unlike the log's period, that cannot have changed.
    first = min(games, key=lambda game: game["step"])
    began_later = first["step"] > (first["length"] + 1) * settings.agent.envs
    return began_later and len(steps) > 1 and bool(steps[0] > 2 * np.median(np.diff(steps)))


def _holes(lines: list[Line], settings: Settings) -> Iterator[Gap]:
    """Stretches with no line, though one was due by the settings and by the log's pace so far."""
    steps = np.unique([line["step"] for line in lines])
    trained = np.unique([0, *(line["step"] for line in lines if line["kind"] == "train")])
    for index in np.flatnonzero(np.diff(steps) > settings.log.every_steps).tolist():
        first, last = steps[index : index + 2].tolist()
        paces = np.diff(trained[trained <= first])
        is_due = last > _next_line_due(first, settings)
        if is_due and len(paces) and last - first > 2 * np.median(paces[-3:]):
            yield first, last


def _overlaps(gap: Gap, others: list[Gap]) -> bool:
    return any(first < gap[1] and last > gap[0] for first, last in others)


def _merged(gaps: Iterable[Gap]) -> Iterator[Gap]:
    current = None
    for first, last in sorted(gaps):
        if current and first > current[1]:
            yield current
            current = None
        current = (current[0], max(current[1], last)) if current else (first, last)
    if current:
        yield current
