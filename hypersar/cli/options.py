"""Command-line options that several commands take."""

import argparse
from pathlib import Path

PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def plot_file(text: str) -> Path:
    if Path(text).suffix not in PLOT_SUFFIXES:
        raise argparse.ArgumentTypeError("--plot takes a .png, .svg or .pdf file")
    return Path(text)
