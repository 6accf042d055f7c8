"""`hypersar evaluate`: how well a saved model ranks later rows."""

import argparse
import json
from pathlib import Path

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
    test = summary.get("against")
    if options.json:
        print(json.dumps(summary))
    elif not summary["all"]["count"]:
        held = summary.get("held_rows", 0)
        cause = f"all {held:,} rows are held already" if held else "no row is of the target type"
        print(f"There is nothing to score: {cause}.")
    else:
        updated = f", with {summary['updates']:,} updates" if "updates" in summary else ""
        print_figures({model.about["model"]: summary}, f"On {options.rows.name}{updated}, in %")
        if "held_rows" in summary:
            print(f"{summary['held_rows']:,} rows that are held already were left out.")
        if test:
            print(f"Against {options.against}: {spelt_difference(test)}.")
    if test and test["interval"] and test["interval"][1] < 0:
        raise HypersarError(f"{options.run} is worse than {options.against} beyond doubt.")
