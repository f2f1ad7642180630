"""The lines of a `metrics.jsonl`, checked."""

from pathlib import Path
from typing import Annotated, Any, NotRequired, TypedDict

from pydantic import Field, TypeAdapter, ValidationError

from dqn.errors import UserError

Reading = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Line(TypedDict):
    kind: str
    step: Reading
    seconds: Reading
    score: NotRequired[float | None]
    policy_value: NotRequired[float | None]
    q_error: NotRequired[float | None]
    mean_max_q: NotRequired[float | None]
    length: NotRequired[Reading]
    scores: NotRequired[list[Any]]
    truncated: NotRequired[Annotated[int, Field(ge=0)]]
    """Games that met the time limit. On an episode line it is true, which counts as 1."""
    limit_steps: NotRequired[Reading | None]
    """On an evaluation that played each game to the protocol's own limit."""


_LINES = TypeAdapter(list[Line])


def read_lines(path: Path) -> list[Line]:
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
