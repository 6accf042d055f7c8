"""Wrote this folder. It runs only against commit 4d119a1, the release of format 2.

Everything here is generated. Paths in the run folders start with FIXTURES, for tests to replace.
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
GENRES = ["rock", "jazz", "folk"]
SMALL = {"model.dim": 4, "train.max_epochs": 4}
MODELS = {
    "blended": {"emb": "fasttext", "settings": SMALL | {"model.order": False}},
    "ordered": {"settings": SMALL | {"model.order": True, "model.hidden": 4}},
    "alone": {"epochs": 3, "settings": SMALL | {"model.order": False, "signals": []}},
    "paper": {"recipe": "paper", "epochs": 3, "settings": {"model.dim": 4}},
    "counts": {"model": "counts"},
}
REQUESTS = [
    {},
    {"user": "u1"},
    {"user": "u2", "include_seen": False},
    {"user": "u3", "query": "jazz"},
    {"query": "acid jazz"},
    {"user": "u4", "query": "rokc"},
    {"query": "organic record7"},
    {"history": ["i1", "i4"]},
    {"user": "u5", "history": ["i7"], "query": "rock"},
    {"user": "u6", "dislike": ["rock"], "like": ["folk"]},
    {"user": "u7", "where": {"price": {"max": 20}, "genre": "jazz"}},
]


def write_data():
    rng, count = np.random.default_rng(0), 4000
    user = rng.integers(150, size=count)
    item = rng.integers(20, size=count) * 3 + np.where(rng.random(count) < 0.8, user, user + 1) % 3
    words = np.array([["rock", "hard rock"], ["jazz", "acid jazz"], ["folk", "folk"]])
    query = np.where(rng.random(count) < 0.5, words[item % 3, rng.integers(2, size=count)], "")
    log = pd.DataFrame({"user": [f"u{n}" for n in user], "item": [f"i{n}" for n in item]})
    hours = pd.to_timedelta(np.sort(rng.integers(1500, size=count)), unit="h")
    log = log.assign(query=query, time=pd.Timestamp("2024-01-01") + hours)
    log.loc[::50, "user"] = ""
    log.loc[1, ["user", "query"]] = "u1", "quillfeather"
    # More rows than later releases learn from, which a run that this one began must keep.
    log.loc[100:400, ["user", "item"]] = "u9", "i0"
    items = pd.DataFrame({"item": [f"i{n}" for n in range(62)]})
    items["title"] = [f"{'Organic' if n % 7 == 0 else 'Plain'} Record{n}" for n in range(62)]
    items = items.assign(genre=[GENRES[n % 3] for n in range(62)], price=np.arange(62) + 0.99)
    log.to_csv(HERE / "log.csv.gz", index=False)
    items.to_csv(HERE / "items.csv", index=False)
    return log, items


def rankings(path):
    model = hypersar.load(path)
    asked = [one for one in REQUESTS if "like" not in one or len(model.users)]
    return [
        {"request": one, **model.recommend(**one, k=5)[["item", "score"]].to_dict("list")}
        for one in asked
    ]


def train(out, dying_at=None):
    epoch, calls = Trainer.epoch, []

    def dying(self, *arguments):
        calls.append(None)
        if len(calls) == dying_at:
            raise KeyboardInterrupt
        return epoch(self, *arguments)

    Trainer.epoch = dying
    data = ["data=table", f"data.path={HERE}/log.csv.gz", f"data.items={HERE}/items.csv"]
    small = ["model.dim=4", "model.precision=float32", "emb=random", "train.max_epochs=4"]
    try:
        main(
            ["train", *data, *small, "model.order=false", "model.rec_temperature=0.2", f"out={out}"]
        )
    except SystemExit:
        assert dying_at
    Trainer.epoch = epoch
    config = out / "config.yaml"
    config.write_text(config.read_text().replace(str(HERE), "FIXTURES"))
    for name in (".lock", "train.log"):
        (out / name).unlink(missing_ok=True)


if __name__ == "__main__":
    log, items = write_data()
    for name, choices in MODELS.items():
        hypersar.fit(log, items=items, **{"emb": "random", **choices}).save(HERE / name)
    hypersar.fit(None, items=items).save(HERE / "catalogue")
    train(HERE / "finished")
    train(HERE / "killed-stopping", dying_at=4)
    train(HERE / "killed-refitting", dying_at=6)
    recorded = {name: rankings(HERE / name) for name in (*MODELS, "catalogue", "finished")}
    (HERE / "rankings.json").write_text(json.dumps(recorded))
    shutil.rmtree(HERE / "__pycache__", ignore_errors=True)
