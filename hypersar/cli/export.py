"""`hypersar export`: item and context vectors with their ids, or a run as TREC files."""

import argparse
from pathlib import Path

import pandas as pd

from hypersar.api.batches import everyone
from hypersar.api.export import context_vectors, write_vectors
from hypersar.data.readers.requests import read_requests
from hypersar.evaluation.metrics import DEEPEST_BY_QUERY
from hypersar.signals.scorers.dot import dot_product
from hypersar.storage.model_folder import load_ranker
from hypersar.util.errors import HypersarError
from hypersar.util.files import atomic


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="hypersar export", description=__doc__)
    parser.add_argument("run", type=Path, help="a run folder or a saved model")
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--output", type=Path, metavar="FOLDER", help="a new folder, for vectors")
    what.add_argument(
        "--trec",
        type=Path,
        metavar="FOLDER",
        help="a new folder, for qrels, rankings and the split",
    )
    parser.add_argument(
        "--depth", type=int, default=DEEPEST_BY_QUERY, help="items in a TREC ranking (default 100)"
    )
    parser.add_argument("--format", choices=["parquet", "numpy"], default="parquet")
    parser.add_argument(
        "--requests", type=Path, metavar="FILE", help="a table of user, query (default: each user)"
    )
    options = parser.parse_args(arguments)
    if (folder := options.output or options.trec).exists():
        raise HypersarError(f"{folder} exists already. Name a new folder.")
    if options.depth < 1 or (options.trec and options.requests):
        parser.error("--depth must be at least 1, and --trec takes no --requests")
    (_trec if options.trec else _vectors)(options)


def _trec(options: argparse.Namespace) -> None:
    from hypersar.experiments.folder import RunFolder
    from hypersar.experiments.trec_export import export_trec

    with atomic(options.trec) as draft:
        draft.mkdir()
        requests = export_trec(RunFolder(options.run.expanduser()), draft, options.depth)
    print(f"Wrote the qrels and rankings of {requests:,} requests to {options.trec}.")


def _vectors(options: argparse.Namespace) -> None:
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
