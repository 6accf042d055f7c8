"""Refuse a cell by its place."""

import pandas as pd

from hypersar.util.errors import HypersarError


class CellError(HypersarError):
    """A cell that cannot be read. `row` counts a table's rows from 0; the table knows its line."""

    def __init__(self, cell: str, row: int, fault: str, line: str = "") -> None:
        super().__init__(f"The {cell} in data row {row + 1}{line and f' ({line})'} {fault}")
        self.cell, self.row, self.fault = cell, row, fault


def refuse_cells(texts: pd.Series, bad: pd.Series, role: str, fault: str) -> None:
    """Refuse the first bad cell. Both series are indexed by row."""
    if bad.any():
        row = bad.idxmax()
        raise CellError(f"{role} {str(texts[row])!r}", row, fault)
