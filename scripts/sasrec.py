"""RecTools' SASRec on a log with a split column: sasrec.py LOG SECONDS OUT

It runs in an environment of its own, and stops after the epoch in which SECONDS run out. It trains
on train, reads valid rows as history, and is scored on test after each epoch, off the clock.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from rectools import Columns
from rectools.dataset import Dataset
from rectools.models import SASRecModel

# On valid, 32 negatives reached twice the NDCG of 128 in the first minute.
SETTINGS = {
    "n_blocks": 2,
    "n_heads": 2,
    "n_factors": 64,
    "dropout_rate": 0.3,
    "session_max_len": 20,
    "loss": "sampled_softmax",
    "n_negatives": 32,
    "batch_size": 128,
    "lr": 0.005,
}

if __name__ == "__main__":
    log = pd.read_parquet(sys.argv[1]).rename(columns={"user": Columns.User, "item": Columns.Item})
    log = log.assign(**{Columns.Datetime: pd.to_datetime(log["time"], unit="D"), Columns.Weight: 1})
    train, known = (
        Dataset.construct(log[rows]) for rows in (log["split"] == "train", log["split"] != "test")
    )
    test, model, curve, spent = log[log["split"] == "test"], SASRecModel(**SETTINGS), [], 0.0
    while spent < float(sys.argv[2]):
        start = time.perf_counter()
        model.fit_partial(train, min_epochs=1, max_epochs=1)
        spent += time.perf_counter() - start
        shown = model.recommend(
            test[Columns.User], known, 10, True, on_unsupported_targets="ignore"
        )
        ranks = test.merge(shown, on=[Columns.User, Columns.Item])[Columns.Rank]
        curve.append(
            {"seconds": spent, "ndcg@10": float((1 / np.log2(ranks + 1)).sum() / len(test))}
        )
        Path(sys.argv[3]).write_text(json.dumps(curve))
