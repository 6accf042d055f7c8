"""`hypersar rollback`: go back to the model that a folder had before its last replacement."""

import argparse
from pathlib import Path

from hypersar.api.replacing import roll_back
from hypersar.cli.figures import size_of


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="hypersar rollback", description=__doc__)
    parser.add_argument("folder", type=Path, help="a run folder or a saved model")
    folder = parser.parse_args(arguments).folder.expanduser()
    restored = roll_back(folder)
    print(f"{folder} has its earlier model: {size_of(restored)}. Another rollback undoes this one.")
