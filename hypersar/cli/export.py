"""`hypersar export`: item and context vectors with their ids."""

import argparse
from pathlib import Path

import pandas as pd

from hypersar.api.batches import everyone
from hypersar.api.export import context_vectors, write_vectors
from hypersar.data.readers.requests import read_requests
from hypersar.signals.scorers.dot import dot_product
from hypersar.storage.model_folder import load_ranker
from hypersar.util.errors import HypersarError
from hypersar.util.files import atomic


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="hypersar export", description=__doc__)
    parser.add_argument("run", type=Path, help="a run folder or a saved model")
    parser.add_argument("--output", type=Path, required=True, metavar="FOLDER", help="a new folder")
    parser.add_argument("--format", choices=["parquet", "numpy"], default="parquet")
    parser.add_argument(
        "--requests", type=Path, metavar="FILE", help="a table of user, query (default: each user)"
    )
    options = parser.parse_args(arguments)
    if options.output.exists():
        raise HypersarError(f"{options.output} exists already. Name a new folder.")
    model = load_ranker(options.run.expanduser())
    vectors = dot_product(model.scorer, "vectors").item_vectors(model.catalogue.listed)
    requests = everyone(model).assign(query="")
    if options.requests:
        requests = pd.concat(read_requests(options.requests))[["user", "query"]]
        requests = requests[requests["user"] + requests["query"] != ""]
    items = pd.DataFrame({"item": model.items.names, "title": model.catalogue.titles})
    items = items[model.catalogue.listed]
    with atomic(options.output) as draft:
        draft.mkdir()
        write_vectors(draft / "items", items, vectors, options.format)
        write_vectors(
            draft / "contexts", requests, context_vectors(model, requests), options.format
        )
    print(f"Wrote {len(items):,} item and {len(requests):,} context vectors to {options.output}.")
