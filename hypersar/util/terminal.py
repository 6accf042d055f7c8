"""Results go to standard output and progress to standard error. Users' text stays text."""

import logging
import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
PIPED_WIDTH = 1000
progress_console = Console(stderr=True, markup=False, highlight=False, emoji=False)


def printable(text: object) -> str:
    """Replace the control characters with which text could drive a terminal."""
    return CONTROL.sub(" ", str(text))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = PIPED_WIDTH
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for name in header:
        table.add_column(Text(printable(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    if title:
        console.print(Text(printable(title), style="bold"))
    console.print(table)


class _ProgressHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        progress_console.print(printable(record.getMessage()), soft_wrap=True)


def show_progress(shown: bool = True) -> None:
    """Send the package's log to standard error: all of it, or only the warnings."""
    logger = logging.getLogger("hypersar")
    logger.setLevel(logging.INFO if shown else logging.WARNING)
    if not any(isinstance(handler, _ProgressHandler) for handler in logger.handlers):
        logger.addHandler(_ProgressHandler())
        logger.propagate = False
