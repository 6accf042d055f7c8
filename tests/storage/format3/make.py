"""Wrote this folder. It runs only against commit 56e7cbc, the release of format 3.

Everything here is generated. Paths in the run folders start with FIXTURES, for tests to replace.
The log has what later releases read otherwise: float ids, ratings, returns, bursts and `(not set)`.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

import hypersar
from hypersar.cli import main
from hypersar.training.trainer import Trainer

HERE = Path(__file__).parent.resolve()
REQUESTS = [{}, {"user": "1.0"}, {"user": "2.0", "query": "jazz"}, {"history": ["i1", "i4"]}]


def write_data():
    rng, size = np.random.default_rng(0), 1500
    user = rng.integers(40, size=size)
    item = rng.integers(20, size=size) * 3 + user % 3
    words = np.array(["rock", "jazz", "(not set)"])
    log = pd.DataFrame(
        {
            "user": np.where(rng.random(size) < 0.1, np.nan, user),
            "item": [f"i{n}" for n in item],
            "query": np.where(rng.random(size) < 0.5, words[item % 3], ""),
            "time": pd.Timestamp("2025-01-01") + pd.to_timedelta(np.arange(size) * 10, unit="m"),
            "event": rng.choice(["view", "purchase", "return"], size, p=[0.3, 0.65, 0.05]),
            "rating": rng.integers(1, 6, size),
        }
    )
    log.loc[300:320, ["user", "item", "time"]] = np.nan, "i0", log["time"][300]
    log.to_csv(HERE / "log.csv.gz", index=False)


def train(out, *overrides, dying_at=None):
    epoch, calls = Trainer.epoch, []

    def dying(self, *arguments):
        calls.append(None)
        if len(calls) == dying_at:
            raise KeyboardInterrupt
        return epoch(self, *arguments)

    Trainer.epoch = dying
    small = ["model.dim=4", "model.precision=float32", "emb=random", "train.epochs=4", "device=cpu"]
    try:
        main(["train", *overrides, *small, f"out={out}"])
    except SystemExit:
        assert dying_at
    Trainer.epoch = epoch
    config = out / "config.yaml"
    config.write_text(config.read_text().replace(str(HERE), "FIXTURES"))
    for name in (".lock", "train.log"):
        (out / name).unlink(missing_ok=True)


if __name__ == "__main__":
    write_data()
    table = "data=table", f"data.path={HERE}/log.csv.gz"
    train(HERE / "finished", *table)
    train(HERE / "killed", *table, dying_at=3)
    train(HERE / "killed-demo", "data=demo-tastes", dying_at=2)
    log = pd.read_csv(HERE / "log.csv.gz", dtype=str)
    log = log[log["user"].notna()].replace("(not set)", "folk")
    settings = {"data.negative": ["return"], "model.dim": 4, "train.max_epochs": 2}
    model = hypersar.fit(log, emb="random", settings=settings).update(forget=["7.0"], remove=["i5"])
    model.save(HERE / "shop")
    answers = [model.recommend(**one, k=5)[["item", "score"]].to_dict("list") for one in REQUESTS]
    (HERE / "rankings.json").write_text(json.dumps(list(zip(REQUESTS, answers))))
    for lock in HERE.rglob("*.lock"):
        lock.unlink()
    shutil.rmtree(HERE / "__pycache__", ignore_errors=True)
