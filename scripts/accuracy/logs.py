"""The defaults beside `counts` on each kind of log.

python -m scripts.accuracy.logs OUT valid|test [JOB ...] [key=value ...]

Each log is a folder of $HYPERSAR_DATA. A result is saved as it ends, and a job that OUT has already
is not run again. On valid, the test rows are dropped, and some train rows take valid's place.
"""

import json
import sys
import time
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

import hypersar
from hypersar.api.evaluate import replay_later
from hypersar.data.events import EventTypes
from hypersar.data.split import TEST, TRAIN, VALID, split_log
from hypersar.evaluation.held_out import evaluate
from hypersar.evaluation.metrics import people_of, per_row
from hypersar.evaluation.statistics import paired_test
from hypersar.experiments.run import held_out_rows
from hypersar.training.allocator import own_process
from hypersar.util.settings import DataSettings
from scripts.common import Results, data_folder, fit, frames, load, table_overrides

MODELS = ("hypersar", "counts")
NEW_SHARE, CART_SIZES, CART_GIVEN, COMMON_WORDS = 0.1, (2, 100), 3, 100


@dataclass
class Study:
    """What a job is given. A job yields measures: a name, each model's values, rows' people."""

    on: str
    overrides: list[str]

    def dataset(self, name, *overrides):
        dataset = load(*self.data(name), *overrides)[0]
        if self.on == "test":
            return dataset
        log, part = dataset.up_to(VALID), dataset.part[dataset.part < TEST]
        column = pd.Series(np.where(part == VALID, "test", "train"))
        return replace(dataset, log=log, part=split_log(log, DataSettings(), column)[0])

    def data(self, name):
        if name != "lastfm":
            return table_overrides(name)
        root = data_folder("bestbuy").parent
        paths = [f"data.path={root}/lastfm-paper-split", f"data.items={root}/lastfm/artists.dat"]
        return ["data=splits", *paths, "data.columns.item=id", "data.columns.title=name"]

    def fitted(self, dataset, *overrides):
        """`counts` takes none of the study's overrides, which are the model's."""
        ours = fit(dataset, *overrides, *self.overrides)
        return ours, fit(dataset, *overrides, "model=counts")

    def replayed(self, dataset, *overrides):
        """Return the ranks of the default, of `counts` and of the model alone, and the models."""
        ours, counts = models = self.fitted(dataset, *overrides)
        replay = held_out_rows(dataset, TRAIN if "refit=false" in overrides else VALID, TEST)
        rankers = ours.ranker, counts.ranker, ours.ranker.alone()
        return [evaluate(ranker, replay)[0] for ranker in rankers], models


def measured(name, metric, ranks, chosen=slice(None)):
    values = [per_row(metric, one["rank"].to_numpy()[chosen]) for one in ranks]
    return name, values, people_of(ranks[0])[chosen]


def frozen(name, *metrics, overrides=()):
    def job(study):
        ranks = study.replayed(study.dataset(name), *overrides)[0]
        yield from (measured(metric, metric, ranks) for metric in metrics)

    return job


def lastfm(study):
    ranks = study.replayed(study.dataset("lastfm"))[0]
    is_search = ranks[0]["is_search"].to_numpy()
    yield measured("rec recall@20", "recall@20", ranks, ~is_search)
    yield measured("search recall@20", "recall@20", ranks, is_search)


def gowalla(study):
    _, values, people = measured("", "recall@20", study.replayed(study.dataset("gowalla"))[0])
    means = [pd.Series(one).groupby(people).mean().to_numpy() for one in values]
    yield "recall@20 over users", means, np.arange(len(means[0]))


def daily(name, metric, overrides=()):
    """Frozen, and then with each day's rows taken in by an update once they are scored."""

    def job(study):
        dataset = study.dataset(name, *overrides)
        ranks, models = study.replayed(dataset)
        yield measured(metric, metric, ranks)
        log = dataset.only(TEST)
        rows = {"user": log.users.spelt(log.user), "item": log.items.names[log.item]}
        rows |= {"query": log.queries[log.query], "time": pd.to_datetime(log.time, unit="s")}
        updated = [replay_later([one.ranker], pd.DataFrame(rows), "1d")[0][0][0] for one in models]
        yield measured(f"{metric}, updated daily", metric, updated)

    return job


def strong_events(study):
    """Predict all but views: knowing the types, and with the same rows all read alike."""
    strong = "data.target=[like,bookmark,follow,comment created]"
    dataset = study.dataset("deskdrop", strong)
    ranks = study.replayed(dataset)[0]
    yield measured("ndcg@10", "ndcg@10", ranks)
    log = dataset.log
    alike = replace(dataset, log=replace(log, event=0 * log.event, events=EventTypes()))
    blind = study.replayed(alike)[0]
    yield measured("ndcg@10, types read alike", "ndcg@10", blind, dataset.only(TEST).is_target)


def with_new_items(whole):
    """Return the data set with a tenth of its items' train and valid rows gone, and their tests."""
    is_new = np.random.default_rng(0).random(len(whole.log.items)) < NEW_SHARE
    kept = ~is_new[whole.log.item] | (whole.part == TEST)
    dataset = replace(whole, log=whole.log.take(kept), part=whole.part[kept])
    return dataset, is_new[dataset.only(TEST).item]


def new_items(study):
    dataset, of_new = with_new_items(study.dataset("amazon-beauty"))
    ranks = study.replayed(dataset, "refit=false")[0]
    for name, chosen in (("all", slice(None)), ("new items", of_new), ("the others", ~of_new)):
        yield measured(f"recall@10, {name}", "recall@10", ranks, chosen)


def carts(study):
    """Hide one item of each invoice in the last tenth of the log, given up to three others."""
    log, items = frames("online-retail")
    cuts = log["time"].quantile([0.8, 0.9, 1] if study.on == "valid" else [0.9, 1], "higher")
    later = log[log["time"].between(*cuts[:2])].drop_duplicates(["session", "item"])
    invoices = [own for _, own in later.sample(frac=1, random_state=0).groupby("session")]
    invoices = [own for own in invoices if CART_SIZES[0] <= len(own) <= CART_SIZES[1]]
    models = [fit_frame(study, log[log["time"] < cuts.iloc[0]], items, name) for name in MODELS]

    def is_found(model, invoice, is_named):
        hidden, *cart = invoice["item"][: 1 + CART_GIVEN]
        user = invoice["user"].iloc[0] if is_named else None
        return float(hidden in list(model.recommend(user, history=cart, deny=cart)["item"]))

    for who, is_named in (("guest", False), ("named", True)):
        values = [np.array([is_found(one, own, is_named) for own in invoices]) for one in models]
        yield f"recall@10, {who}", values, np.arange(len(invoices))


def best_sellers(study):
    """With no searches in the log, a common word of the titles should find its best seller."""
    log, items = frames("online-retail")
    log = log[log["time"] >= "2011-11-01"]
    items = items.assign(word=items["title"].str.lower().str.findall(r"[a-z]{3,}"))
    having = items.assign(sold=items["item"].map(log["item"].value_counts())).explode("word")
    common = having["word"].value_counts().index.difference(["and", "the", "with"], sort=False)
    best = having.sort_values("sold", ascending=False).groupby("word")["item"].first()
    best, items = best[common[:COMMON_WORDS]], items.drop(columns="word")
    values = [
        np.array([item in list(model.recommend(query=word)["item"]) for word, item in best.items()])
        for model in (fit_frame(study, log, items, name) for name in MODELS)
    ]
    yield "best seller in the top 10", [one * 1.0 for one in values], np.arange(len(best))


def judged_queries(name, on):
    """Return a collection's judgments and items. With no valid rows, a third of the queries are."""
    log, items = frames(name)
    if "split" in log:
        return log[log["split"] == on].assign(is_valid=on == "valid"), items
    log = log.assign(is_valid=[zlib.crc32(query.encode()) % 3 == 0 for query in log["query"]])
    return log[log["is_valid"]] if on == "valid" else log, items


def searched(model, log, metric):
    """Rank each distinct query once. NDCG is by query, with all of its items as relevant.

    Return the values by query, and whether each query whose first result is right has a match.
    """
    found = model.recommend_many(log[["query"]].drop_duplicates())
    judged = log.merge(found, how="left", on=["query", "item"])
    values = pd.Series(per_row(metric, judged["rank"].fillna(np.inf).to_numpy()), log["query"])
    if metric.startswith("ndcg"):
        places = log.groupby("query").cumcount().to_numpy() + 1
        ideal = pd.Series(per_row(metric, places), log["query"]).groupby(level=0).sum()
        values = values.groupby(level=0).sum() / ideal
    return values, judged.query("rank == 1")["matches"].to_numpy() > 0


def catalogue_alone(name, metric, *overrides):
    def job(study):
        log, items = judged_queries(name, study.on)
        models = (fit_frame(study, None, items, one, *overrides) for one in MODELS)
        values, has_match = zip(*(searched(model, log, metric) for model in models), strict=True)
        queries = values[0].index
        parts = {metric: np.ones(len(queries), bool)}
        if 0 < log["is_valid"].mean() < 1:
            parts[f"{metric}, not tuned on"] = ~queries.isin(log["query"][log["is_valid"]])
        for measure, kept in parts.items():
            yield measure, [one.to_numpy()[kept] for one in values], pd.factorize(queries[kept])[0]
        yield "right first results with a match", has_match[:1], None

    return job


def fit_frame(study, log, items, name, *overrides):
    texts = [*overrides, *(study.overrides if name != "counts" else ())]
    given = {key: yaml.safe_load(value) for key, value in (text.split("=", 1) for text in texts)}
    return hypersar.fit(log, items=items, model=name, settings=given, verbose=False)


NEXT_ITEM = {"overrides": ["refit=false"]}
JOBS = {
    "deskdrop": daily(
        "deskdrop", "ndcg@10", ["data.columns.event=null", "data.columns.session=null"]
    ),
    "deskdrop-events": frozen("deskdrop", "ndcg@10"),
    "deskdrop-strong": strong_events,
    "bestbuy": daily("bestbuy", "mrr@5"),
    "lastfm": lastfm,
    "home-depot": frozen("home-depot", "recall@10"),
    "amazon-beauty": frozen("amazon-beauty", "recall@10", "ndcg@10", **NEXT_ITEM),
    "amazon-beauty-new": new_items,
    "tafeng": frozen("tafeng", "recall@10"),
    "home-depot-alone": catalogue_alone("home-depot", "recall@10"),
    "cranfield": catalogue_alone("cranfield", "ndcg@10"),
    "xquad-de": catalogue_alone("xquad-de", "ndcg@10", "text.language=de"),
    "xquad-ru": catalogue_alone("xquad-ru", "ndcg@10", "text.language=ru"),
    "xquad-th": catalogue_alone("xquad-th", "ndcg@10"),
    "online-retail-words": best_sellers,
    "online-retail": carts,
    "ml-1m": frozen("ml-1m", "recall@10", "ndcg@10", **NEXT_ITEM),
    "taobao": frozen("taobao", "recall@10", "ndcg@10"),
    "gowalla": gowalla,
}


def summarised(measure, values, people):
    names, gain = [*MODELS, "alone"], ""
    means = {name: f"{one.mean():.4f}" for name, one in zip(names, values, strict=False)}
    if len(values) > 1:
        test = paired_test(values[0][None], values[1][None], people)
        gain = f"{test['difference']:+.4f} ± {test['95% half-width']:.4f}"
    return {"measure": measure, **dict.fromkeys(names, ""), **means, "gain": gain}


if __name__ == "__main__":
    if sys.argv[2:3] not in (["valid"], ["test"]):
        sys.exit(__doc__)
    own_process()
    given, results = sys.argv[3:], Results()
    study = Study(sys.argv[2], [text for text in given if "=" in text])
    folder = Path(sys.argv[1]) / "_".join([study.on, *study.overrides]).replace("/", "-")
    folder.mkdir(parents=True, exist_ok=True)
    for name in [text for text in given if "=" not in text] or JOBS:
        if not (path := folder / f"{name}.json").exists():
            start, rows = time.perf_counter(), [summarised(*one) for one in JOBS[name](study)]
            seconds = f"{time.perf_counter() - start:.0f}"
            path.write_text(json.dumps([{"log": name, **row, "seconds": seconds} for row in rows]))
        for row in json.loads(path.read_text()):
            results.add(row)
    results.show("Accuracy", f"On {study.on} rows. The gain over counts has its 95% interval.")
