"""What text files and workbooks share: a header to find, and options for the rest."""

from collections.abc import Iterable

# A title, or details of an export, may stand above the header.
HEADER_SEARCH_ROWS = 50


class FormatError(ValueError):
    """A file that can be read once its `FileFormat` has the right `setting`."""

    def __init__(self, cause: str, setting: str) -> None:
        super().__init__(cause)
        self.setting = setting


def column_key(name: object) -> str:
    return str(name).strip().casefold()


def header_fit(cells: Iterable[object], expected: Iterable[str]) -> tuple[int, bool]:
    """Score a row: the best has the most `expected` names.

    Where no row has any, the first with several cells lets the caller say what is missing.
    """
    names = set(map(column_key, cells)) - {""}
    return len(names & set(map(column_key, expected))), len(names) > 1
