"""Results go to standard output and progress to standard error. Users' text stays text."""

import io
import logging
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
PIPED_WIDTH = 1000
progress_console = Console(stderr=True, markup=False, highlight=False, emoji=False)


def printable(text: object) -> str:
    """Replace the control characters with which text could drive a terminal."""
    return CONTROL.sub(" ", str(text))


def resume_command(folder: object) -> str:
    """Return the command that goes on with a run, quoted for this system's shell."""
    words = ["hypersar", "train", f"out={folder}", "resume=true"]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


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


@contextmanager
def progress_bar(label: str, total: int, shown: bool = True) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar. It is drawn on a terminal that shows progress."""
    shown &= progress_console.is_terminal and logging.getLogger(__name__).isEnabledFor(logging.INFO)
    with Progress(console=progress_console, transient=True, disable=not shown) as bar:
        task = bar.add_task(label, total=total)
        yield lambda steps: bar.advance(task, steps)


def escape_unprintable() -> None:
    """Have the command write an escape for each character that its output's encoding lacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


class _ProgressHandler(logging.Handler):
    """Print records, but for those of `least` level or more, which go to the `application`."""

    def __init__(self, application: logging.Logger | None = None, least: int = 0) -> None:
        super().__init__()
        self.application, self.least = application, least

    def emit(self, record: logging.LogRecord) -> None:
        if self.application and self.application.hasHandlers() and record.levelno >= self.least:
            self.application.callHandlers(record)
        else:
            progress_console.print(printable(record.getMessage()), soft_wrap=True)


def _is_shown(logger: logging.Logger) -> bool:
    return any(isinstance(handler, _ProgressHandler) for handler in logger.handlers)


def show_progress(shown: bool = True) -> None:
    """For the command: send the package's log to standard error, whole or only its warnings."""
    logger = logging.getLogger("hypersar")
    logger.setLevel(logging.INFO if shown else logging.WARNING)
    if not _is_shown(logger):
        logger.addHandler(_ProgressHandler())
        logger.propagate = False


@contextmanager
def progress_shown(shown: bool) -> Iterator[None]:
    """For the library: print progress for a while. An application still gets what it asked for."""
    logger = logging.getLogger("hypersar")
    level, propagate, asked = logger.level, logger.propagate, logger.getEffectiveLevel()
    handler = _ProgressHandler(logging.root if propagate else None, asked)
    if not shown or _is_shown(logger):
        yield
        return
    logger.addHandler(handler)
    logger.setLevel(min(asked, logging.INFO))
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate
