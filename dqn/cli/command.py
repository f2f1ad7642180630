"""What every command shares: `--help`, and mistakes shown without a traceback."""

import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dqn.basics import nest
from dqn.cli.overrides import read_overrides
from dqn.errors import UserError
from dqn.runs.signals import Stopped
from dqn.schema import Section, keys_of, validate


def run_command[Keys: Section](usage: str, schema: type[Keys], job: Callable[[Keys], None]) -> None:
    """Read the command line into `schema`, and do the job."""
    with command_line(usage, schema) as arguments:
        job(validate(schema, nest(read_overrides(schema, arguments))))


@contextmanager
def command_line(
    usage: str, schema: type[Section], show_defaults: bool = True
) -> Iterator[list[str]]:
    """Answer `--help`, or yield the arguments and turn a user's mistake into an exit status."""
    arguments = sys.argv[1:]
    if {"-h", "--help"} & set(arguments):
        print(help_text(usage, schema, show_defaults))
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


def help_text(usage: str, schema: type[Section], show_defaults: bool) -> str:
    rows = {}
    for key, field in keys_of(schema):
        if field.description:
            shown = show_defaults and not field.is_required() and field.default is not None
            label = f"{key}={field.default}" if shown else key
            rows[label.replace("=False", "=false").replace("=True", "=true")] = field.description
    width = max(map(len, rows)) + 4
    lines = [
        textwrap.fill(
            meaning, 100, initial_indent=f"  {label}".ljust(width), subsequent_indent=" " * width
        )
        for label, meaning in rows.items()
    ]
    return "\n".join([usage.strip(), "", "Keys:", *lines])
