"""Command-line options that several commands take."""

import argparse
from pathlib import Path
from typing import Any

PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def plot_file(text: str) -> Path:
    if Path(text).suffix not in PLOT_SUFFIXES:
        raise argparse.ArgumentTypeError("--plot takes a .png, .svg or .pdf file")
    return Path(text)


def add_history(parser: argparse.ArgumentParser) -> None:
    """`--history` and `--did` fill one list, in the order in which they are typed."""
    shared: dict[str, Any] = {"dest": "history", "default": []}
    parser.add_argument(
        "--history",
        action="append",
        metavar="ITEM",
        help="an item that this person chose; repeatable",
        **shared,
    )
    parser.add_argument(
        "--did",
        action=_AppendEvent,
        nargs=2,
        metavar=("EVENT", "ITEM"),
        help="as --history, with an event type such as cart",
        **shared,
    )


class _AppendEvent(argparse.Action):
    def __call__(self, parser: Any, options: Any, values: Any, flag: Any = None) -> None:
        options.history = [*options.history, {"event": values[0], "item": values[1]}]
