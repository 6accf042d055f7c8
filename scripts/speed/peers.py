"""Beside the specialists.

python -m scripts.speed.peers PYTHON_WITH_RECTOOLS SECONDS
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import bm25s
import numpy as np
import Stemmer

import hypersar
from scripts.common import Results, data_folder, frames, measured, measured_run, table_overrides

MOST_EPOCHS = 6


def sasrec(python, budget, folder):
    """SASRec has the epoch that was best on valid. Ours gets one more epoch until it is as good."""
    script, results = Path(__file__).with_name("sasrec.py"), Results()
    measured(
        [python, script, data_folder("amazon-beauty") / "log.parquet", budget, folder / "curve"]
    )
    curve = json.loads((folder / "curve").read_text())
    best = max(curve, key=lambda point: point["valid"])
    results.add(
        {
            "run": f"SASRec, epoch {best['epoch']} of {curve[-1]['epoch']}",
            "NDCG@10": 100 * best["test"],
            "seconds": best["seconds"],
            "× sooner": 1.0,
        }
    )
    for epochs in range(1, MOST_EPOCHS + 1):
        job = [*table_overrides("amazon-beauty"), "refit=false", f"train.epochs={epochs}"]
        job.append("train.select=false")
        metrics = measured_run(folder / str(epochs), *job)[1]
        figure, seconds = metrics["test"]["all"]["ndcg@10"], metrics["timing"]["train_seconds"]
        line = {
            "run": f"train.epochs={epochs} train.select=false",
            "NDCG@10": 100 * figure,
            "seconds": seconds,
        }
        results.add(line | {"× sooner": best["seconds"] / seconds})
        if figure >= best["test"]:
            break
    results.show("amazon-beauty", f"Seconds of training. SASRec had a budget of {budget}.")


def search():
    (log, items), results = frames("home-depot"), Results()
    test = log[log["split"] == "test"]
    queries = test[["query"]].drop_duplicates()

    def tokens(texts):
        return bm25s.tokenize(list(texts), stemmer=Stemmer.Stemmer("english"), show_progress=False)

    def by_bm25s():
        yield (index := bm25s.BM25()).index(tokens(items["title"]), show_progress=False)
        best = index.retrieve(tokens(queries["query"]), k=10, show_progress=False).documents
        yield items["item"].to_numpy()[best]

    def by_hypersar():
        yield (model := hypersar.fit(None, items=items, verbose=False))
        yield model.recommend_many(queries)["item"].to_numpy().reshape(-1, 10)

    for name, steps in (("bm25s, stemmed", by_bm25s()), ("fit(None, items)", by_hypersar())):
        clock = [time.perf_counter()]
        for shown in steps:
            clock.append(time.perf_counter())
            best = dict(zip(queries["query"], shown, strict=True)) if len(clock) == 3 else {}
        recall = np.mean([row.item in best[row.query] for row in test.itertuples()])
        index_seconds, search_seconds = np.diff(clock)
        line = {"run": name, "recall@10": 100 * recall, "index s": index_seconds}
        results.add(line | {"ms a query": 1000 * search_seconds / len(queries)})
    results.show("home-depot", "The catalogue alone, on test queries.")


if __name__ == "__main__":
    search()
    with tempfile.TemporaryDirectory() as scratch:
        sasrec(*sys.argv[1:3], Path(scratch))
