"""Rows of a delimited text file, as people save them."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator

from hypersar.util.errors import HypersarError

SEPARATORS = ",\t;|"
HEADER_SEARCH_LINES = 50
# Tab-separated files are often written with no quoting: "Weird Al" Yankovic is one cell.
BARE_QUOTES = re.compile(r'(?:^|(?<=\t))"[^"\t]+"[^"\t\r\n][^\t\r\n]*')


def column_key(name: object) -> str:
    return str(name).strip().casefold()


def read_delimited(lines: Iterator[str], required: list[str]) -> Iterator[list[str]]:
    """Yield the header, which is the first line with the `required` names, then each row."""
    head = list(itertools.islice(lines, HEADER_SEARCH_LINES))
    above, separator = _find_header(head, required)
    body: Iterable[str] = itertools.chain(head[above:], lines)
    if separator == "\t":
        body = (BARE_QUOTES.sub(_quoted, line) if '"' in line else line for line in body)
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        header = next(reader)
        yield header
        width, line = len(header), above + reader.line_num + 1
        for row in reader:
            if len(row) != width:
                if any(cell.strip() for cell in row[width:]):
                    raise HypersarError(
                        f"line {line} has {len(row)} cells but the header has {width}. "
                        f"Put double quotes around cells that contain {separator!r}."
                    )
                row = (row + [""] * width)[:width]
            if above + reader.line_num > line:
                _refuse_swallowed_rows(header, row, separator, line)
            yield row
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise HypersarError(
            f"line {line} has a double quote that is not closed, or not doubled inside a "
            f"quoted cell ({error})."
        ) from error


def _find_header(head: list[str], required: list[str]) -> tuple[int, str]:
    def cells(line: str, separator: str) -> list[str]:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])

    if not any(line.strip() for line in head):
        raise HypersarError("the file is empty.")
    wanted = set(map(column_key, required))

    def fit(place: tuple[int, str]) -> tuple[int, int]:
        found = cells(head[place[0]], place[1])
        matched = len(wanted & set(map(column_key, found)))
        return matched, len(found) > 1

    # Where no line has every name, the nearest one lets the caller say which is missing.
    return max(itertools.product(range(len(head)), SEPARATORS), key=fit)


def _quoted(match: re.Match[str]) -> str:
    return '"' + match[0].replace('"', '""') + '"'


def _refuse_swallowed_rows(header: list[str], row: list[str], separator: str, line: int) -> None:
    """Two stray quotes make one valid cell of all the rows between them."""
    for name, cell in zip(header, row, strict=True):
        later = cell.splitlines()[1:]
        place = header.index(name)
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
