"""`hypersar evaluate`: how well a saved model ranks later rows."""

import argparse
import json
from pathlib import Path

from hypersar.api.model import Model
from hypersar.cli.figures import print_figures


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="hypersar evaluate", description=__doc__)
    parser.add_argument("run", type=Path, help="a run folder or a saved model")
    parser.add_argument("rows", type=Path, metavar="FILE", help="a log that it was not fitted on")
    parser.add_argument("--json", action="store_true", help="print JSON")
    options = parser.parse_args(arguments)
    model = Model.load(options.run)
    summary = model.evaluate(options.rows)
    if options.json:
        print(json.dumps(summary))
    else:
        print_figures({model.about["model"]: summary}, f"On {options.rows.name}, in %")
