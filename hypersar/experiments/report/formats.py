"""Tables as text of each kind. Labels and titles stay text in all of them."""

import base64
import html
import re
from collections.abc import Callable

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
STYLE = (
    "body{font:15px system-ui,sans-serif;margin:2rem auto;max-width:75rem;padding:0 1rem}"
    "table{border-collapse:collapse;display:block;overflow-x:auto}img{max-width:100%}"
    "td,th{padding:.25rem .7rem;border-bottom:1px solid #ddd;text-align:left;white-space:nowrap}"
    "p{color:#555}"
)


def cells(table: Table, escape: Callable[[str], str] = str) -> list[list[str]]:
    """Return the header, then each line."""

    def cell(line: dict, name: str) -> str:
        value, spread = line[name], line.get(f"{name} sd")
        if not isinstance(value, float):
            return str(value)
        if pd.isna(value):
            return "-"
        if name in ("p", "p (Holm)"):
            return f"{value:.2g}"
        return f"{value:.2f}" if pd.isna(spread) else f"{value:.2f} ± {spread:.2f}"

    header = [name for name in table.frame.columns if not name.endswith(" sd")]
    lines = [[cell(line, name) for name in header] for line in table.frame.to_dict("records")]
    return [[escape(_one_line(text)) for text in line] for line in [header, *lines]]


def _one_line(text: str) -> str:
    return printable(text).replace("\n", " ")


def as_markdown(tables: list[Table]) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", _one_line(text))

    parts = []
    for table in tables:
        header, *lines = cells(table, escape)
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


def as_latex(tables: list[Table]) -> str:
    def escape(text: str) -> str:
        return _one_line(text).translate(str.maketrans(LATEX))

    parts = []
    for table in tables:
        header, *lines = grid = cells(table, escape)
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


def as_html(tables: list[Table], picture: bytes) -> str:
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>hypersar report</title><style>{STYLE}</style><h1>hypersar report</h1>",
        '<img alt="Accuracy and learning curves" '
        f'src="data:image/png;base64,{base64.b64encode(picture).decode()}">',
    ]
    for table in tables:
        header, *lines = cells(table, html.escape)
        parts += [
            f"<h2>{html.escape(table.title)}</h2><p>{html.escape(table.note)}</p><table>",
            f"<tr><th>{'</th><th>'.join(header)}</th></tr>",
            *(f"<tr><td>{'</td><td>'.join(line)}</td></tr>" for line in lines),
            "</table>",
        ]
    return "\n".join([*parts, "</html>\n"])
