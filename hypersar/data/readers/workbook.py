"""Rows of one sheet of an Excel or OpenDocument workbook."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

from hypersar.data.readers.header import HEADER_SEARCH_ROWS, FormatError, header_fit
from hypersar.util.errors import HypersarError
from hypersar.util.settings import FileFormat


def read_workbook(
    content: bytes, expected: Sequence[str], layout: FileFormat
) -> Iterator[list[Any]]:
    """Yield the header, then each row, of the sheet that is named or has the `expected` columns."""
    sheets = _sheets(content, layout.sheet)

    def start(rows: list[list[Any]]) -> int:
        head = range(1 if layout.header else min(len(rows), HEADER_SEARCH_ROWS))
        return max(head, key=lambda number: header_fit(rows[number], expected))

    fits = {name: header_fit(rows[start(rows)], expected) for name, rows in sheets.items()}
    best = [name for name, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:
        raise FormatError(f"any of the sheets {', '.join(best)} could be meant.", "sheet=NAME")
    rows = sheets[best[0]]
    if layout.header:
        if len(layout.header) != len(rows[0]):
            raise HypersarError(
                f"it has {len(rows[0])} columns, but {len(layout.header)} names are given."
            )
        yield layout.header
    yield from (row for row in rows[start(rows) :] if any(cell != "" for cell in row))


def _sheets(content: bytes, chosen: str | None) -> dict[str, list[list[Any]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if chosen not in (None, *book.sheet_names):
            raise HypersarError(f"it has no sheet {chosen!r}, only {', '.join(book.sheet_names)}.")
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
            for name in ([chosen] if chosen else book.sheet_names)
        }
    except CalamineError as error:
        raise HypersarError(f"it is not a readable workbook ({error}).") from error
    if not any(sheets.values()):
        raise HypersarError("the sheet is empty.")
    return {name: rows for name, rows in sheets.items() if rows}
