"""What event types and visits cost.

python -m scripts.speed.events [LOG ...]

Each log is fitted for two epochs, with its `event` and `session` columns and without them.
"""

import sys
import time
from statistics import median

import pandas as pd

import hypersar
from hypersar.data.demo import generate
from scripts.common import Results, data_folder

REQUESTS, NEW_ROWS = 300, 100


def timed(work, *arguments, **options):
    start = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - start


def costs(log, settings):
    options = {"emb": "random", "epochs": 2, "settings": settings, "verbose": False}
    model, fit = timed(hypersar.fit, log[:-NEW_ROWS], **options)
    history = [{"item": item} for item in model.items.names[:3]]
    requests = [timed(model.recommend, u, history=history)[1] for u in model.users.names[:REQUESTS]]
    update = timed(model.update, log[-NEW_ROWS:])[1]
    return {"fit s": fit, "request ms": 1000 * median(requests), "update s": update}


if __name__ == "__main__":
    results, target = Results(), {"data.target": ["purchase"]}
    # The first fit pays for imports and kernels.
    costs(generate()[0], target)
    for name in sys.argv[1:] or ["demo"]:
        log = (
            generate()[0] if name == "demo" else pd.read_parquet(data_folder(name) / "log.parquet")
        )
        log = log.drop(columns="split", errors="ignore")
        plain = log.drop(columns=["event", "session"], errors="ignore")
        results.add({"log": name, "events": "without", **costs(plain, {})})
        results.add({"log": name, "events": "with", **costs(log, target)})
    results.show("Events and visits")
