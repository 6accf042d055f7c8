"""Tables as text of each kind. Labels and titles stay text in all of them."""

import re
from collections.abc import Callable, Sequence

import pandas as pd

from hypersar.experiments.report.tables import Table
from hypersar.util.spreadsheets import defuse
from hypersar.util.terminal import printable

LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "±": r"$\pm$",
}
SMALLEST_P = 0.001


def cells(table: Table, escape: Callable[[str], str] = str, mark: str = "{} *") -> list[list[str]]:
    """Return the header, then each line. `mark` is the pattern for a cell that stands out."""

    def cell(place: int, line: dict, name: str) -> str:
        text = escape(_one_line(_figure(name, line[name], line.get(f"{name} sd"))))
        return mark.format(text) if (place, name) in table.marked else text

    header = [name for name in table.frame.columns if not name.endswith(" sd")]
    lines = enumerate(table.frame.to_dict("records"))
    body = [[cell(place, line, name) for name in header] for place, line in lines]
    return [[escape(_one_line(name)) for name in header], *body]


def _figure(name: str, value: object, spread: float | None) -> str:
    if not isinstance(value, float):
        return str(value)
    if pd.isna(value):
        return "-"
    if name in ("p", "p (Holm)"):
        return p_value(value)
    return f"{value:.2f}" if pd.isna(spread) else f"{value:.2f} ± {spread:.2f}"


def p_value(p: float) -> str:
    """Far out in the tail, the digits say more of the test's assumptions than of the data."""
    return f"< {SMALLEST_P}" if p < SMALLEST_P else f"{p:.2g}"


def _one_line(text: str) -> str:
    return printable(text).replace("\n", " ")


def as_markdown(tables: list[Table], opening: Sequence[str] = ()) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", _one_line(text))

    parts = [f"{escape(paragraph)}\n" for paragraph in opening]
    for table in tables:
        header, *lines = cells(table, escape, "**{}**")
        grid = "".join(
            f"| {' | '.join(line)} |\n" for line in [header, ["---"] * len(header), *lines]
        )
        parts.append(f"## {escape(table.title)}\n\n{grid}\n{escape(table.note)}\n")
    return "\n".join(parts)


def as_csv(tables: list[Table]) -> str:
    """One table at full precision. Its first column says which part a line belongs to."""
    parts = [defuse(table.frame.assign(table=table.title)).astype(object) for table in tables]
    whole = pd.concat(parts).set_index("table")
    return whole.to_csv(lineterminator="\n", header=defuse(pd.DataFrame(whole.columns))[0].tolist())


def as_latex(tables: list[Table], opening: Sequence[str] = ()) -> str:
    def escape(text: str) -> str:
        return _one_line(text).translate(str.maketrans(LATEX))

    parts = [f"{escape(paragraph)}\n" for paragraph in opening]
    for table in tables:
        header, *lines = grid = cells(table, escape, r"\textbf{{{}}}")
        top, *body = (" & ".join(line) + r" \\" for line in grid)
        parts += [
            r"\begin{table}",
            rf"\caption{{{escape(table.title)}. {escape(table.note)}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}",
            *(r"\hline", top, r"\hline", *body, r"\hline"),
            r"\end{tabular}",
            "\\end{table}\n",
        ]
    return "\n".join(parts)
