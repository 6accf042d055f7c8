"""What text files and workbooks share: a header to find, and lines to name."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field

# A title, or details of an export, may stand above the header.
HEADER_SEARCH_ROWS = 50


class FormatError(ValueError):
    """A file that can be read once its `FileFormat` has the right `setting`."""

    def __init__(self, cause: str, setting: str) -> None:
        super().__init__(cause)
        self.setting = setting


@dataclass
class Trace:
    """What a reader notes beside the rows: the line of each, and the signs of a cut file.

    `short_lines` had fewer cells than the header. A file that `ends_open` has no last line break.
    """

    lines: array = field(default_factory=lambda: array("q"))
    short_lines: list[int] = field(default_factory=list)
    ends_open: bool = False


def column_key(name: object) -> str:
    return str(name).strip().casefold()


def header_fit(cells: Iterable[object], expected: Iterable[str]) -> tuple[int, bool]:
    """Score a row: the best has the most `expected` names.

    Where no row has any, the first with several cells lets the caller say what is missing.
    """
    names = set(map(column_key, cells)) - {""}
    return len(names & set(map(column_key, expected))), len(names) > 1


def is_header(cells: Iterable[object], expected: Iterable[str]) -> bool:
    """Whether a row names its columns, though the user gave names for a file that does not."""
    return header_fit(cells, expected)[0] > 1
