"""Compare runs with each other and with published results, on one HTML page.

  python -m dqn.report runs=runs
  python -m dqn.report runs=runs/Pong,runs/Breakout out=paper figures=pdf
  python -m dqn.report runs=runs score=eval steps=1e5 published=drq
  python -m dqn.report runs=runs band=ci 'names=fast:Ours;adam:DQN (Adam)'

The page is index.html in `out`. Its figures and tables lie beside it as files.
"""

from typing import Literal

from dqn.cli.command import run_command
from dqn.errors import require_extra
from dqn.schema import Count, Section


class ReportSettings(Section):
    runs: str
    """A run folder, or a folder with runs at any depth; or several, with commas between."""
    out: str = "report"
    """The folder to write. Files in it that no report wrote are left alone."""
    score: Literal["auto", "training", "eval"] = "auto"
    """What a run is scored by: its training games or its evaluations. auto is training, but eval
    beside offline runs, and on a finite MDP the exact value of the policy."""
    steps: Count | None = None
    """Score every run at this step. By default, where the shortest finished run on the same
    environment ends."""
    published: str = "auto"
    """Curves to draw where the protocol matches: none, or any of dqn,rainbow,btr,drq. auto is dqn
    and those named like a recipe in the report."""
    figures: Literal["svg", "png", "pdf"] = "svg"
    """The format of the figure files: svg, png or pdf."""
    band: Literal["range", "ci", "none"] = "range"
    """Around a curve: the range of the seeds, ci (a 95% confidence interval), or none."""
    names: str | None = None
    """New names for methods, as 'label:name;label:name'."""
    colours: str | None = None
    """Colours for methods, as 'label:red;label:#0b6fc2'."""
    panels: bool = True
    """Also write each panel of a figure as a file of its own."""


def report(settings: ReportSettings) -> None:
    require_extra("analysis", "matplotlib", "jinja2")
    from dqn.analysis.report.build import write_report

    print(f"Wrote {write_report(**settings.model_dump())}")


if __name__ == "__main__":
    run_command(__doc__, ReportSettings, report)
