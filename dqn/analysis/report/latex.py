"""A table as a LaTeX `tabular` that needs no package."""

import re

from dqn.analysis.report.labels import printable
from dqn.analysis.report.tables import Table

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma "
    "sigma tau upsilon phi chi psi omega"
)
_SPELLINGS = str.maketrans(
    {letter: f"\\{letter}" for letter in "#$%&_{}"}
    # After the end of a row, LaTeX would take these two for its options.
    | {letter: f"{{{letter}}}" for letter in "[*"}
    # pdfLaTeX stops at a Greek letter in text, and names of methods often have one.
    | {chr(code): f"$\\{name}$" for code, name in enumerate(_GREEK.split(), 0x3B1) if name != "-"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "\u2212": "$-$",
        "\u2013": r"\textendash{}",
        "\ufffd": "?",
    }
)


def escape(text: str) -> str:
    """LaTeX that prints this text. Doubled hyphens and quotes would join into other signs."""
    return re.sub(r"([-',])(?=\1)", r"\1{}", printable(text).translate(_SPELLINGS))


def to_latex(table: Table) -> bytes:
    sides = "".join("l" if table.is_text(column) else "r" for column in range(len(table.columns)))
    header, *rows = (
        " & ".join(map(escape, row)) + r" \\" for row in [table.columns, *table.readable_rows()]
    )
    lines = [f"% {escape(table.caption)}"] if table.caption else []
    lines += [rf"\begin{{tabular}}{{{sides}}}", r"\hline", header, r"\hline", *rows, r"\hline"]
    return "\n".join([*lines, "\\end{tabular}\n"]).encode()
