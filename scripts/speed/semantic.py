"""What search by meaning costs beside its parts, on Home Depot.

python -m scripts.speed.semantic [ITEMS]
"""

import os
import sys
import tempfile
from functools import partial
from statistics import median

from sentence_transformers import SentenceTransformer

import hypersar
from scripts.accuracy.embedders import timed
from scripts.common import Results, frames

ITEMS, QUERIES, MODEL = 15_000, 200, "sentence-transformers/all-MiniLM-L6-v2"


def line(work, ours, encoding, without):
    parts = {"with minilm": ours, "sentence-transformers": encoding, "without": without}
    return {"work": work, **parts, "ratio": ours / (encoding + without)}


def searches(work, ours, without, encoder, queries):
    """Each runs by itself, as one's idle threads could slow the next."""
    calls = [
        lambda q: ours.recommend(query=q),
        encoder.encode,
        lambda q: without.recommend(query=q),
    ]
    return line(work, *(median(1000 * timed(call, query) for query in queries) for call in calls))


if __name__ == "__main__":
    (log, items), results = frames("home-depot"), Results()
    items = items[: int(sys.argv[1]) if len(sys.argv) > 1 else ITEMS]
    log = log[log["item"].isin(items["item"])]
    queries = log["query"][log["split"] == "test"].drop_duplicates()[:QUERIES]
    encoder, models = SentenceTransformer(MODEL, device="cpu"), {}
    fit = partial(hypersar.fit, items=items, device="cpu", verbose=False)

    def index(emb):
        models[emb] = fit(None, emb=emb)

    with tempfile.TemporaryDirectory() as os.environ["HYPERSAR_CACHE"]:
        fit(None, items=items[:10])
        ours, without = timed(index, "minilm"), timed(index, "random")
        encoding = timed(encoder.encode, items["title"].tolist())
        results.add(line(f"indexing {len(items):,} titles, s", ours, encoding, without))
        results.add(
            searches("a search of the catalogue alone, ms", *models.values(), encoder, queries)
        )
        few = log[log["split"] == "train"][:2000].drop(columns="split")
        trained = [fit(few, emb=emb, epochs=2) for emb in models]
        results.add(searches("a search with a log, ms", *trained, encoder, queries))
    results.show("Search by meaning", "The ratio is to the sum of the other two.")
