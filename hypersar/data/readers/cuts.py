"""Refuse a text file that may have been cut short. Other formats show that by themselves."""

import pandas as pd

from hypersar.data.readers.cells import refuse_cells
from hypersar.data.readers.frames import Table
from hypersar.util.errors import HypersarError

# Nothing can follow a whole boolean, or the second decimal where no number has a third.
WHOLE, LIKE_WHOLE = r"(?i)true|false|.*\d[.,]\d\d", r"(?i)true|false|[-\d,. ]*\d[.,]\d\d?|-?\d*"


def refuse_cut_catalogue(table: Table, last_column: pd.Series) -> None:
    """A wrong price is served to everyone, so a catalogue has to show that it is whole."""
    short = table.trace.short_lines
    # Some programs leave out the blank cells at the end of every line that has them.
    if short and not 1 < len(short) == (last_column == "").sum():
        raise HypersarError(
            f"Could not read {table}: line {short[0]} is short of cells. If it was not cut, add a "
            "separator for each cell that it lacks."
        )
    if _ends_open(table, last_column):
        cells = last_column.str.strip()
        is_whole = cells[-1:].str.fullmatch(WHOLE) & cells.str.fullmatch(LIKE_WHOLE).all()
        _refuse(table, cells, ~is_whole, str(last_column.name))


def refuse_cut_time(table: Table, times: pd.Series) -> None:
    """`times` is a log's last column. The start of a time may be a valid one."""
    if _ends_open(table, times):
        lengths = times.str.len()
        _refuse(table, times, lengths[-1:] < lengths[:-1].min(), "time")


def _ends_open(table: Table, cells: pd.Series) -> bool:
    return table.trace.ends_open and not table.layout.open_ended and len(cells) > 0


def _refuse(table: Table, cells: pd.Series, is_doubtful: pd.Series, name: str) -> None:
    fault = (
        "may be cut short, as the file ends there with no line break. If the file is whole, add "
        f"one, or fit with {table.option}.open_ended=true."
    )
    refuse_cells(cells, is_doubtful, name, fault)
