"""Wrote this folder. It runs only against commit 93aac27, the release of format 1.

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
NARROW = {"model.dim": 4}
MODELS = {
    "cosine": {"emb": "fasttext", "settings": NARROW},
    "dot": {"recipe": "paper", "settings": NARROW},
    "tanh": {"model": "drem", "settings": NARROW},
    "deep": {"model": "deepfm", "settings": NARROW | {"model.hidden": 4}},
    "keyword": {"model": "popular"},
    "ease": {"model": "ease"},
}
REQUESTS = [
    {},
    {"user": "u1"},
    {"user": "u2", "include_seen": True},
    {"user": "u3", "query": "jazz"},
    {"query": "acid jazz"},
    {"user": "u4", "query": "rokc"},
    {"user": "u4", "query": "jazzers"},
    {"history": ["i1", "i4"]},
    {"user": "u5", "history": ["i7"], "query": "rock"},
    {"user": "u6", "dislike": ["rock"], "like": ["folk"]},
]


def write_data():
    rng = np.random.default_rng(0)
    user = rng.integers(40, size=900)
    item = rng.integers(20, size=900) * 3 + np.where(rng.random(900) < 0.8, user, user + 1) % 3
    words = np.array([["rock", "hard rock"], ["jazz", "acid jazz"], ["folk", "folk"]])
    query = np.where(rng.random(900) < 0.5, words[item % 3, rng.integers(2, size=900)], "")
    log = pd.DataFrame({"user": [f"u{n}" for n in user], "item": [f"i{n}" for n in item]})
    log = log.assign(query=query, time=rng.integers(30, size=900), weight=rng.integers(1, 4, 900))
    # What format 1 dropped or ignored, and so must a run that it began.
    log.loc[::50, "user"] = ""
    log = pd.concat([log, log[::3]]).assign(split="train")
    items = pd.DataFrame({"item": [f"i{n}" for n in range(62)]})
    items["title"] = [f"Record number{n}" for n in range(62)]
    log.to_csv(HERE / "log.csv", index=False)
    items.to_csv(HERE / "items.csv", index=False)
    return log, items


def rankings(path):
    model = hypersar.load(path)
    return [
        model.recommend(**request, k=5)[["item", "score"]].to_dict("list") for request in REQUESTS
    ]


def train(out, *overrides, dying_at=None):
    epoch, calls = Trainer.epoch, []

    def dying(self, *arguments):
        calls.append(None)
        if len(calls) == dying_at:
            raise KeyboardInterrupt
        return epoch(self, *arguments)

    Trainer.epoch = dying
    data = ["data=table", f"data.path={HERE}/log.csv", f"data.items={HERE}/items.csv"]
    small = ["model.dim=4", "model.precision=float32", "emb=random", "train.max_epochs=4"]
    try:
        main(["train", *data, *small, *overrides, f"out={out}"])
    except SystemExit:
        assert dying_at
    Trainer.epoch = epoch
    config = out / "config.yaml"
    config.write_text(config.read_text().replace(str(HERE), "FIXTURES"))
    for name in (".lock", "train.log"):
        (out / name).unlink(missing_ok=True)


if __name__ == "__main__":
    log, items = write_data()
    recorded = {}
    for name, choices in MODELS.items():
        hypersar.fit(log, items=items, epochs=3, **{"emb": "random", **choices}).save(HERE / name)
        recorded[name] = rankings(HERE / name)
    train(HERE / "finished")
    recorded["finished"] = rankings(HERE / "finished")
    train(HERE / "killed-stopping", dying_at=4)
    train(HERE / "killed-refitting", dying_at=6)
    shutil.rmtree(HERE / "__pycache__", ignore_errors=True)
    (HERE / "rankings.json").write_text(json.dumps({"requests": REQUESTS, "answers": recorded}))
