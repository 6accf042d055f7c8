"""A shop's model from day to day, and with no log: python scripts/shop.py"""

import time

import pandas as pd
from common import Results, frames

import hypersar


def timed(job, *arguments, **options):
    start = time.perf_counter()
    return job(*arguments, **options), time.perf_counter() - start


def daily_updates(name):
    log, items = frames("bestbuy")
    test = log[log["split"] == "test"]
    frozen, fit_seconds = timed(
        hypersar.fit, log.drop(test.index), items=items, model=name, verbose=False
    )
    model, days = frozen, []
    for _, rows in test.groupby(test["time"].dt.date):
        figure = model.evaluate(rows)["all"]["mrr@5"]
        model, seconds = timed(model.update, rows)
        days.append({"sum": figure * len(rows), "seconds": seconds})
    days = pd.DataFrame(days)
    named = test[
        test["user"].isin(log.drop(test.index)["user"]) | test.duplicated("user", keep=False)
    ]
    return {
        "model": name,
        "frozen": 100 * frozen.evaluate(test)["all"]["mrr@5"],
        "updated daily": 100 * days["sum"].sum() / len(test),
        "update, % of a fit": 100 * days["seconds"].median() / fit_seconds,
        "returning rows": str(len(named)),
        "named": 100 * frozen.evaluate(named)["all"]["mrr@5"],
        "anonymous": 100 * frozen.evaluate(named.assign(user=""))["all"]["mrr@5"],
    }


def catalogue_alone():
    (log, items), results = frames("home-depot"), Results()
    model, seconds = timed(hypersar.fit, None, items=items, verbose=False)
    figure = model.evaluate(log[log["split"] == "test"])["all"]["recall@10"]
    results.add({"recall@10": 100 * figure, "fit seconds": seconds})
    results.show("A catalogue alone", "On home-depot's test rows, in %.")


if __name__ == "__main__":
    updates = Results()
    for name in ("hypersar", "counts"):
        updates.add(daily_updates(name))
    updates.show("Updates", "MRR@5 on bestbuy's test rows, in %.")
    catalogue_alone()
