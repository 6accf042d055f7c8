"""Rows of one sheet of an Excel or OpenDocument workbook."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

from hypersar.data.readers.header import (
    HEADER_SEARCH_ROWS,
    FormatError,
    Trace,
    header_fit,
    is_header,
)
from hypersar.util.errors import HypersarError
from hypersar.util.settings import FileFormat


def read_workbook(
    content: bytes, expected: Sequence[str], layout: FileFormat, trace: Trace
) -> Iterator[list[Any]]:
    """Yield the header, then each row, of the sheet that is named or has the `expected` columns."""
    sheets, first_lines = _sheets(content, layout.sheet)

    def start(rows: list[list[Any]]) -> int:
        head = range(1 if layout.header else min(len(rows), HEADER_SEARCH_ROWS))
        return max(head, key=lambda number: header_fit(rows[number], expected))

    fits = {name: header_fit(rows[start(rows)], expected) for name, rows in sheets.items()}
    best = [name for name, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:
        raise FormatError(f"any of the sheets {', '.join(best)} could be meant.", "sheet=NAME")
    rows = sheets[best[0]]
    if layout.header and not is_header(rows[0], expected):
        if len(layout.header) != len(rows[0]):
            raise HypersarError(
                f"it has {len(rows[0])} columns, but {len(layout.header)} names are given."
            )
        header, first = layout.header, 0
    else:
        header, first = rows[start(rows)], start(rows) + 1
    yield header
    for line, row in enumerate(rows[first:], first_lines[best[0]] + first):
        if any(cell != "" for cell in row):
            trace.lines.append(line)
            yield row


def _sheets(content: bytes, chosen: str | None) -> tuple[dict[str, list], dict[str, int]]:
    """Return each sheet's rows, and the line of its first. A hidden sheet has to be named."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if chosen not in (None, *book.sheet_names):
            raise HypersarError(f"it has no sheet {chosen!r}, only {', '.join(book.sheet_names)}.")
        shown = [
            one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible
        ]
        names = [chosen] if chosen else shown
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except CalamineError as error:
        raise HypersarError(f"it is not a readable workbook ({error}).") from error
    first_lines = {sheet.name: sheet.start[0] + 1 for sheet in sheets if sheet.start}
    if not first_lines:
        raise HypersarError("the sheet is empty.")
    return {sheet.name: sheet.to_python() for sheet in sheets if sheet.start}, first_lines
