"""`hypersar evaluate`: how well a saved model ranks later rows."""

import argparse
import json
from pathlib import Path
from typing import Any

from hypersar.api.gate import FEWEST_PEOPLE
from hypersar.api.model import Model
from hypersar.cli.figures import print_figures, spelt_difference
from hypersar.util.errors import HypersarError


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="hypersar evaluate", description=__doc__)
    parser.add_argument("run", type=Path, help="a run folder or a saved model")
    parser.add_argument("rows", type=Path, metavar="FILE", help="later rows of its log")
    parser.add_argument(
        "--against", type=Path, metavar="RUN", help="fail if surely worse than this"
    )
    parser.add_argument(
        "--update-every", metavar="TIME", help="update as the rows go by, such as every 1d or 6h"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    options = parser.parse_args(arguments)
    model = Model.load(options.run)
    against = options.against and Model.load(options.against)
    summary = model.evaluate(options.rows, against=against, update_every=options.update_every)
    if options.json:
        print(json.dumps(summary))
    else:
        _print_metrics(summary, model.about["model"], options.rows)
        if against:
            _print_comparison(summary, options.against)
    if summary.get("is_worse"):
        raise HypersarError(f"{options.run} is worse than {options.against} beyond doubt.")


def _print_metrics(summary: dict[str, Any], model: str, rows: Path) -> None:
    held = summary.get("held_rows", 0)
    if not summary["all"]["count"]:
        cause = f"all {held:,} rows are held already" if held else "no row is of the target type"
        print(f"There is nothing to score: {cause}.")
        return
    updated = f", with {summary['updates']:,} updates" if "updates" in summary else ""
    print_figures({model: summary}, f"On {rows.name}{updated}, in %")
    if held:
        print(f"{held:,} rows that are held already were left out.")


def _print_comparison(summary: dict[str, Any], other: Path) -> None:
    if people := summary["against"]["people"]:
        print(f"Against {other}: {spelt_difference(summary['against'])}, on {people:,} people.")
    if (latest := summary.get("latest_rows")) and latest["against"]["people"]:
        print(
            f"Too few people have later rows to judge by, so the latest rows of {other} were "
            f"ranked again, for {latest['against']['people']:,} people: "
            f"{spelt_difference(latest['against'])} against it, and "
            f"{spelt_difference(latest['against_counts'])} against counts."
        )
    elif people < FEWEST_PEOPLE:
        print("Too few people have rows to judge by, so the model passes unchecked.")
