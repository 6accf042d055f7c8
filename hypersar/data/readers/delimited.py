"""Rows of a delimited text file.

Python's own parser reads them. Those of pandas and pyarrow let a stray quote swallow text or rows
in silence, and cannot name the line of a fault.
"""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from hypersar.data.readers.header import HEADER_SEARCH_ROWS, Trace, header_fit, is_header
from hypersar.util.errors import HypersarError
from hypersar.util.settings import FileFormat

SEPARATORS = (",", "\t", ";", "|", "::")
# The parser takes one character, so this stands in for a longer separator.
STAND_IN = "\x1f"
LONGEST_CELL = 2**31 - 1
# Tab-separated files are often written with no quoting: "Weird Al" Yankovic is one cell.
BARE_QUOTES = re.compile(r'(?:^|(?<=\t))"[^"\t]+"[^"\t\r\n][^\t\r\n]*')


@contextmanager
def long_cells() -> Iterator[None]:
    """Lift the parser's limit, which belongs to the whole process, while rows are drawn."""
    usual = csv.field_size_limit(LONGEST_CELL)
    try:
        yield
    finally:
        csv.field_size_limit(usual)


def read_delimited(
    lines: Iterator[str], expected: Sequence[str], layout: FileFormat, trace: Trace
) -> Iterator[list[str]]:
    """Yield the header, then each row."""
    head = list(itertools.islice(lines, HEADER_SEARCH_ROWS))
    above, separator, header = _find_start(head, expected, layout)
    reader = _parser(_noting_end(itertools.chain(head[above:], lines), trace), separator, True)
    line = above + 1
    try:
        yield (header := header or next(reader))
        width, line = len(header), above + reader.line_num + 1
        for row in reader:
            # A blank line is no row, but one of bare separators is.
            if len(row) >= min(width, 2) or "".join(row).strip():
                row = row if len(row) == width else _fitted(row, width, separator, line, trace)
                if above + reader.line_num > line:
                    _refuse_swallowed_rows(header, row, separator, line)
                trace.lines.append(line)
                yield row
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise HypersarError(
            f"line {line} has a double quote that is not closed, or not doubled inside a "
            f"quoted cell ({error})."
        ) from error


def _noting_end(lines: Iterable[str], trace: Trace) -> Iterator[str]:
    for line in lines:
        if line[-1] not in "\r\n" and line.strip():
            trace.ends_open = True
        yield line


def _fitted(row: list[str], width: int, separator: str, line: int, trace: Trace) -> list[str]:
    if len(row) < width and trace.ends_open:
        raise HypersarError(
            f"line {line} is short of cells: it has {len(row)} but the header has {width}, and "
            "the file ends there. It seems to be cut, so export it again."
        )
    # A lone cell is a note under the table.
    if 1 < len(row) < width and "".join(row).strip():
        trace.short_lines.append(line)
    if len(row) > width and "".join(row).strip():
        raise HypersarError(
            f"line {line} has {len(row)} cells but the header has {width}. "
            f"Put double quotes around cells that contain {separator!r}."
        )
    return (row + [""] * width)[:width]


def _parser(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    if len(separator) > 1:
        lines = (line.replace(separator, STAND_IN) for line in lines)
        return csv.reader(lines, delimiter=STAND_IN, quoting=csv.QUOTE_NONE)
    if separator == "\t":
        lines = (BARE_QUOTES.sub(_quoted, line) if '"' in line else line for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_start(
    head: list[str], expected: Sequence[str], layout: FileFormat
) -> tuple[int, str, list[str] | None]:
    """Return the number of lines above the table, its separator, and a header if it lacks one."""
    filled = [number for number, line in enumerate(head) if line.strip()]
    if not filled:
        raise HypersarError("the file is empty.")
    separators = [layout.separator] if layout.separator else SEPARATORS

    def cells(number: int, separator: str) -> list[str]:
        return next(_parser([head[number]], separator), [])

    places = itertools.product(filled, separators)
    best = max(places, key=lambda place: header_fit(cells(*place), expected))
    if not layout.header or is_header(cells(*best), expected):
        return *best, None
    widths = {separator: len(cells(filled[0], separator)) for separator in separators}
    for separator, width in widths.items():
        if width == len(layout.header):
            return filled[0], separator, layout.header
    raise HypersarError(
        f"line {filled[0] + 1} has {max(widths.values())} cells, but {len(layout.header)} column "
        "names are given. Name every column, and give the separator if it is an unusual one."
    )


def _quoted(match: re.Match[str]) -> str:
    return '"' + match[0].replace('"', '""') + '"'


def _refuse_swallowed_rows(header: list[str], row: list[str], separator: str, line: int) -> None:
    """Two stray quotes make one valid cell of all the rows between them."""
    for place, (name, cell) in enumerate(zip(header, row, strict=True)):
        later = cell.splitlines()[1:]
        if (
            later
            and place > 0
            and later[-1].count(separator) == place
            and all(text.count(separator) == len(header) - 1 for text in later[:-1])
            and all(part == part.lstrip() for part in later[-1].split(separator))
        ):
            raise HypersarError(
                f"line {line} opens a double quote in the column {name!r} that takes in the "
                "rows after it. Double the quote, and put quotes around the cell."
            )
