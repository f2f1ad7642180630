"""Turn chapters into files: the HTML page, each figure and each table."""

import base64
from pathlib import Path

import jinja2

from dqn.analysis.report.exhibits import Chapter, Chart
from dqn.analysis.report.latex import to_latex
from dqn.analysis.report.runs import Run
from dqn.analysis.report.style import render
from dqn.analysis.report.tables import Table, readable

PAGE = "index.html"


def render_files(
    chapters: list[Chapter], runs: list[Run], figures: str, panels: bool
) -> dict[str, bytes]:
    files, images = {}, {}
    for chapter in chapters:
        for exhibit in chapter.exhibits:
            if isinstance(exhibit, Chart):
                name, svg = chapter.file_name(exhibit, figures), render(exhibit.figure, "svg")
                files[name] = svg if figures == "svg" else render(exhibit.figure, figures)
                images[name] = base64.b64encode(svg).decode()
                for panel, plot in exhibit.panels.items() if panels else ():
                    files[chapter.file_name(exhibit, figures, panel)] = render(plot(), figures)
            elif isinstance(exhibit, Table) and exhibit.rows:
                files[chapter.file_name(exhibit, "csv")] = exhibit.to_csv()
                files[chapter.file_name(exhibit, "tex")] = to_latex(exhibit)
        if chapter.points.rows:
            files[chapter.file_name(chapter.points, "csv")] = chapter.points.to_csv()
    page = _template().render(
        chapters=chapters, runs=runs, images=images, figures=figures, panels=panels
    )
    return files | {PAGE: page.encode(errors="replace")}


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["readable"] = readable
    return environment.get_template("page.html.jinja")
