"""The `hypersar` command. Each subcommand is a module with `main(arguments)`."""

import argparse
import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from hypersar import __version__
from hypersar.util.errors import HypersarError
from hypersar.util.terminal import escape_unprintable, printable, show_progress

COMMANDS = {
    "train": "train and evaluate a model",
    "recommend": "rank items for one request, or for a file of them",
    "evaluate": "score a saved model on later rows",
    "update": "take new rows and items into a saved model",
    "rollback": "go back to the model before the last update",
    "report": "compare runs: tables, significance tests and plots",
    "critique": "refine a ranking in the terminal",
    "simulate": "measure the critiquing methods on simulated users",
    "serve": "start the HTTP API and its page",
    "export": "write item and context vectors for a nearest-neighbour index",
}
INTERRUPTED = 130


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn what the user can fix into a message and an exit status."""
    try:
        yield
    except BrokenPipeError:
        # Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (HypersarError, OSError) as error:
        print(f"error: {printable(error)}", file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


def main(arguments: list[str] | None = None) -> None:
    escape_unprintable()
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser(
        prog="hypersar",
        description="Joint personalised search and recommendation.",
        epilog="\n".join(f"  {name:10} {purpose}" for name, purpose in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("command", choices=COMMANDS, help="add --help for its options")
    command = parser.parse_args(arguments[:1]).command
    show_progress()
    with plain_errors():
        importlib.import_module(f"{__name__}.{command}").main(arguments[1:])
