"""Items with no rows: python scripts/new_items.py [EMB ...]

A random tenth of Beauty's items lose their train and valid rows. Each EMB is `emb=` overrides with
commas between, such as emb=hf,emb.name=sentence-transformers/all-MiniLM-L6-v2.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import Results, fit, load, table_overrides

from hypersar.data.split import TEST, TRAIN
from hypersar.evaluation.held_out import evaluate
from hypersar.experiments.run import held_out_rows

REMOVED_SHARE = 0.1

if __name__ == "__main__":
    data, results = table_overrides("amazon-beauty"), Results(Path("runs/new-items.json"))
    whole = load(*data)[0]
    removed = np.random.default_rng(0).random(len(whole.log.items)) < REMOVED_SHARE
    kept = ~removed[whole.log.item] | (whole.part == TEST)
    dataset = replace(whole, log=whole.log.take(kept), part=whole.part[kept])
    replay = held_out_rows(dataset, TRAIN, TEST)
    for choice in sys.argv[1:] or ["emb=fasttext"]:
        model = fit(dataset, *data, "refit=false", *choice.split(","))
        hit, is_new = evaluate(model.ranker, replay)[0]["rank"] <= 10, removed[replay.rows.item]
        new, others = hit[is_new].mean(), hit[~is_new].mean()
        results.add(
            {"emb": choice, "new": 100 * new, "others": 100 * others, "%": 100 * new / others}
        )
    results.show("New items", "Recall@10 in the whole catalogue, on test, in %.")
