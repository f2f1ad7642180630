"""What every command shares: `--help`, and mistakes shown without a traceback."""

import json
import sys
import textwrap
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from dqn.basics import nest
from dqn.cli.overrides import read_overrides
from dqn.errors import UserError
from dqn.runs.signals import Stopped
from dqn.schema import Section, keys_of, validate

WIDEST_KEY = 36


def run_command[Keys: Section](usage: str, schema: type[Keys], job: Callable[[Keys], None]) -> None:
    """Read the command line into `schema`, and do the job."""
    with command_line(usage, schema) as arguments:
        job(validate(schema, nest(read_overrides(schema, arguments))))


@contextmanager
def command_line(
    usage: str, schema: type[Section], defaults: Callable[[], Mapping[str, object]] = dict
) -> Iterator[list[str]]:
    """Answer `--help`, or yield the arguments and turn a user's mistake into an exit status.

    `defaults` gives those that the schema does not hold.
    """
    arguments = sys.argv[1:]
    if {"-h", "--help"} & set(arguments):
        print(help_text(usage, schema, defaults()))
        sys.exit(0)
    try:
        yield arguments
    except (UserError, OSError) as error:
        sys.exit(f"error: {error}")
    except Stopped as stop:
        print(
            f"Stopped by {stop.signal.name} and saved. The same command continues.", file=sys.stderr
        )
        sys.exit(128 + stop.signal)
    except KeyboardInterrupt:
        sys.exit(130)


def help_text(usage: str, schema: type[Section], defaults: Mapping[str, object]) -> str:
    rows = {}
    for key, field in keys_of(schema):
        default = defaults.get(key, None if field.is_required() else field.default)
        if field.description:
            is_shown = isinstance(default, str | int | float | list) and default != []
            text = default if isinstance(default, str) else is_shown and json.dumps(default)
            rows[f"{key}={text}".replace(" ", "") if is_shown else key] = field.description
    width = min(max(map(len, rows)) + 4, WIDEST_KEY)
    lines = []
    for label, meaning in rows.items():
        first, *rest = textwrap.wrap(meaning, 100 - width)
        gap = "\n" + " " * width if len(label) + 4 > width else " " * (width - len(label) - 2)
        lines += [f"  {label}{gap}{first}", *(" " * width + line for line in rest)]
    return "\n".join([usage.strip(), "", "Keys:", *lines])
