"""RecTools' SASRec on a log with a split column.

python -m scripts.speed.sasrec LOG SECONDS OUT [JSON]

It runs in an environment of its own, and trains on train until valid has not gained in PATIENCE
checks, or SECONDS run out. At each check, off the clock, it is scored on valid, and on test with
valid rows as history. JSON has other settings to try.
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

# The quickest of the settings that were as good on valid, of six. It reaches the published figure,
# where sampled softmax with 32 negatives stops at three quarters of that.
SETTINGS = {
    "n_blocks": 2,
    "n_heads": 2,
    "n_factors": 64,
    "dropout_rate": 0.5,
    "session_max_len": 20,
    "loss": "softmax",
    "batch_size": 128,
    "lr": 0.003,
}
CHECK_EVERY, PATIENCE = 4, 3


def ndcg(model, histories, rows):
    shown = model.recommend(
        rows[Columns.User], histories, 10, True, on_unsupported_targets="ignore"
    )
    ranks = rows.merge(shown, on=[Columns.User, Columns.Item])[Columns.Rank]
    return float((1 / np.log2(ranks + 1)).sum() / len(rows))


if __name__ == "__main__":
    log = pd.read_parquet(sys.argv[1]).rename(columns={"user": Columns.User, "item": Columns.Item})
    log = log.assign(**{Columns.Datetime: pd.to_datetime(log["time"], unit="D"), Columns.Weight: 1})
    train, known = (
        Dataset.construct(log[rows]) for rows in (log["split"] == "train", log["split"] != "test")
    )
    valid, test = (log[log["split"] == part] for part in ("valid", "test"))
    model = SASRecModel(**SETTINGS | json.loads([*sys.argv[4:], "{}"][0]))
    curve, spent, best = [], 0.0, 0
    while spent < float(sys.argv[2]) and len(curve) <= best + PATIENCE:
        start = time.perf_counter()
        model.fit_partial(train, min_epochs=CHECK_EVERY, max_epochs=CHECK_EVERY)
        spent += time.perf_counter() - start
        scores = {"valid": ndcg(model, train, valid), "test": ndcg(model, known, test)}
        curve.append({"epoch": CHECK_EVERY * (len(curve) + 1), "seconds": spent, **scores})
        best = int(np.argmax([point["valid"] for point in curve]))
        Path(sys.argv[3]).write_text(json.dumps(curve))
