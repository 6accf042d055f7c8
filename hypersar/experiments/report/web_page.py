"""The report as one HTML page that needs nothing else."""

import base64
from collections.abc import Sequence
from html import escape

import pandas as pd

from hypersar.experiments.report.formats import cells
from hypersar.experiments.report.tables import Table

STYLE = """
body { max-width: 100rem; margin: 1rem auto 3rem; padding: 0 0.9rem; background: #fff;
  color: #1c1f24; font: 15px/1.45 system-ui, sans-serif; overflow-wrap: break-word; }
h1 { margin: 0 0 0.7rem; font-size: 1.5rem; }
h2 { margin: 2rem 0 0.2rem; font-size: 1.15rem; }
p { max-width: 52rem; margin: 0.4rem 0; color: #505761; }
h1 + p { padding: 0.7rem 0.9rem; border-radius: 8px; background: #e4ebfb; color: inherit;
  font-size: 1.1rem; }
h2 + p { font-size: 0.9rem; }
.plots { display: flex; flex-wrap: wrap; align-items: start; gap: 1rem 2rem; margin-top: 1.2rem; }
img { width: 26rem; max-width: 100%; }
.table { overflow-x: auto; }
table { border-spacing: 0; font-size: 0.93rem; font-variant-numeric: tabular-nums; }
th, td { padding: 0.3rem 0.55rem; border-bottom: 1px solid #dde0e4; text-align: left; }
thead th { border-color: #8b929c; vertical-align: bottom; }
td { white-space: nowrap; }
.figure { text-align: right; }
td.long { min-width: 9rem; white-space: normal; }
/* A run's name stays beside its figures while they scroll. */
tr > :first-child { position: sticky; left: 0; padding-left: 0; background: #fff;
  box-shadow: 1px 0 #dde0e4; }
tbody th { font-weight: normal; }
tbody th div { width: max-content; max-width: min(20rem, 36vw); overflow-wrap: anywhere; }
td:has(strong) { background: #dff3e4; }
.worse td:has(strong) { background: #fde7e4; }
/* On a wide screen, cells wrap before a table would scroll. */
@media (min-width: 60rem) {
  td { white-space: normal; }
  td.long, td.short { min-width: 4rem; }
  td.long, td.short, thead th:not(.figure) { overflow-wrap: anywhere; }
  tbody th div { width: auto; max-width: 40rem; min-width: 9rem; }
}
@media (max-width: 36rem) {
  table { font-size: 0.85rem; line-height: 1.25; }
  th, td { padding-inline: 0.3rem; }
  tbody th div { max-width: 32vw; }
}
"""
LONG_TEXT, STRONG = 20, "<strong>{}</strong>"


def as_html(
    tables: Sequence[Table], opening: Sequence[str], plots: Sequence[Sequence[tuple[str, bytes]]]
) -> str:
    """`plots` has a row of accuracy panels, then one of learning curves."""
    images = ["".join(_image(*plot) for plot in row) for row in plots if row]
    rows = [f'<div class="plots">{row}</div>' for row in images]
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>hypersar report</title><style>{STYLE}</style><main><h1>hypersar report</h1>",
        *(f"<p>{escape(paragraph)}</p>" for paragraph in opening),
        *rows[:1],
        *map(_table, tables),
        *(f"<h2>Learning curves</h2>{row}" for row in rows[1:]),
    ]
    return "\n".join([*parts, "</main></html>\n"])


def _image(title: str, png: bytes) -> str:
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return f'<img alt="Plot: {escape(title)}" src="{source}">'


def _table(table: Table) -> str:
    header, *lines = cells(table, lambda text: escape(text).replace("± ", "±&nbsp;"), STRONG)
    styles = [_style(column) for name, column in table.frame.items() if not name.endswith(" sd")]
    top = "".join(f'<th class="{s}">{name}</th>' for s, name in zip(styles, header, strict=True))
    verdicts, body = table.frame.get("verdict", [""] * len(lines)), []
    for (first, *rest), verdict in zip(lines, verdicts, strict=True):
        body.append(f'<tr class="{escape(verdict)}"><th scope="row"><div>{first}</div></th>')
        body += [f'<td class="{s}">{text}</td>' for s, text in zip(styles[1:], rest, strict=True)]
    title = escape(table.title)
    return (
        f"<h2>{title}</h2><p>{escape(table.note)}</p>"
        f'<div class="table" role="region" aria-label="{title}" tabindex="0">'
        f"<table><thead><tr>{top}<tbody>{''.join(body)}</table></div>"
    )


def _style(column: pd.Series) -> str:
    if pd.api.types.is_numeric_dtype(column):
        return "figure"
    return "long" if (column.str.len() > LONG_TEXT).any() else "short"
