"""The steps from each released format to the next. Values here are history, and never change."""

import re
from typing import Any

import numpy as np
import pyarrow as pa

from hypersar.storage.versions import Format
from hypersar.util.errors import HypersarError

SCORER_TAGS = {
    "DotScorer": "dot",
    "CosineScorer": "cosine",
    "TanhScorer": "tanh",
    "DeepScorer": "deep",
    "KeywordScorer": "keyword",
    "EaseScorer": "ease",
}
TITLE_WEIGHTS = {"meant words": 8.0, "meant bm25": 16.0, "meant name": 12.0, "meant start": 6.0}
# What format 3 calls the features of format 2, where that differs. Three half-lives moved a little.
FEATURES = {
    "words": "query coverage",
    "of title": "title coverage",
    "pairs": "bigrams",
    "begun": "last word's prefix",
    "letters": "trigrams",
    "start": "name's prefix",
    "meant bm25": "bm25 × intent",
    "meant words": "query coverage × intent",
    "meant letters": "trigrams × intent",
    "meant name": "name × intent",
    "meant start": "name's prefix × intent",
    "trust": "intent",
    "terms": "query length",
    "items with a word": "document frequency",
    "ordinary": "ordinary words",
    "recent clicks": "clicks, 3 days",
    "latest clicks": "clicks, 0.5 days",
    "latest clicks nearby": "clicks nearby, 0.5 days",
    "rows": "votes",
    "trend": "trend, 14 days",
    "surge": "trend, 3 days",
    "alike": "item-kNN",
    "alike lately": "item-kNN, recent",
    "regressed": "EASE",
    "regressed lately": "EASE, recent",
    "after": "follows recent",
    "before": "precedes recent",
    "after the last": "follows last",
    "before the last": "precedes last",
    "share of visits": "share of baskets",
    "return rate": "repeat rate",
    "chosen lately": "chosen, 7 baskets",
    "just chosen": "chosen, 1 baskets",
    "habit": "expected repeat",
    "one-off": "unlikely repeat",
    **{
        f"same {kind}{old}": f"same {kind}, {new}"
        for kind in ("words", "attributes", "searches")
        for old, new in (("", "overall"), (" lately", "recent"), (" as the last", "last"))
    },
}
# Format 2 kept a weight for each of these features, whichever signals a model had.
WEIGHED_BY = {
    "text": ("meant words", "meant bm25", "meant letters", "meant name", "meant start"),
    "clicks": ("clicks", "recent clicks", "latest clicks", "clicks nearby", "clicks by word"),
    "popularity": ("popularity", "trend", "surge"),
    "own": ("habit", "one-off", "chosen lately"),
    "neighbours": ("alike", "after"),
    "content": ("same words", "same attributes"),
}
# The data options that format 1 read for each source. It ignored the others.
OPTIONS_READ = {
    "demo": ["seed"],
    "lastfm": ["seed", "users"],
    "movielens": [],
    "splits": ["path", "items", "columns"],
}


def _model_1_to_2(groups: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Format 1 kept which items each user had, and no rows. Its titles get the text signal."""
    old, vocabulary, scorer = groups.pop("catalogue"), groups["vocabulary"], groups["scorer"]
    if (kind := scorer.pop("class")) not in SCORER_TAGS:
        raise HypersarError(f"The model has a scorer that format 1 never had: {kind!r}.")
    del scorer["module"]
    scorer["tag"] = SCORER_TAGS[kind]
    if "embedder" in groups:
        groups["embedder"]["tag"] = groups["embedder"].pop("loader")
    pairs, listed = old["seen"].tocoo(), np.ones(len(old["items"]), bool)
    columns = {"title": pa.array([title or None for title in old["titles"]], pa.string())}
    return groups | {
        "reading": {},
        "log": {
            "users": old["users"],
            "items": old["items"],
            "listed": listed,
            "queries": [""],
            "user": pairs.row.astype(np.int64),
            "item": pairs.col.astype(np.int64),
            "query": np.zeros(pairs.nnz, np.int64),
            "weight": np.ones(pairs.nnz, np.float32),
            "time": np.full(pairs.nnz, np.nan),
            "dated": False,
            "batches": [],
            "trained": np.ones(pairs.nnz, bool),
        },
        "columns": columns,
        "rejected": {"users": [], "items": []},
        "signal/text": {"stems": vocabulary["names"]},
        "ranking": {
            "returns": False,
            "tolerant": vocabulary.pop("correct_spelling"),
            "signals": ["text"],
            "weights": TITLE_WEIGHTS,
        },
    }


def _model_2_to_3(groups: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Format 2's index and counts are dropped, to be counted again. What it learned is renamed."""
    log, ranking, rejected = groups["log"], groups["ranking"], groups["rejected"]
    kept = ("about", "columns", "vocabulary", "keyphrases", "embedder", "encoder")
    new = {name: groups[name] for name in kept if name in groups}
    renamed = {"doubt": "history_shrinkage", "keyword_doubt": "keyword_shrinkage", "rarity": "idf"}
    for old, name in {"scorer": "scorer", "guesser": "oov", "placer": "cold start"}.items():
        if old in groups:
            new[name] = {renamed.get(key, key): value for key, value in groups[old].items()}
    if "prior" in (scorer := new.get("scorer", {})):
        # An item's log popularity was the last entry of its vector.
        scorer |= {"items": scorer["items"][:, :-1], "popularity": scorer["items"][:, -1].copy()}
    for kind in ("rec", "search"):
        if network := groups.get(f"network/{kind}"):
            new[f"reranker/{kind}"] = _reranker_2_to_3(network)
    weights, signals = ranking["weights"], ranking["signals"]
    weighed = [name for tag in signals for name in WEIGHED_BY.get(tag, ()) if name in weights]
    priors = {FEATURES.get(name, name): weights[name] for name in weighed}
    priors |= {"clicks by new word": 12.0} if "clicks" in signals and "habit" in weights else {}
    # A model that began in format 1 has only its vocabulary to tell what people searched for.
    is_untraced = not log["query"].any() and groups.get("signal/text", {}).get("stems")
    searched = groups["vocabulary"] if is_untraced else {"names": [], "counts": np.zeros(0, int)}
    rows = len(log["user"])
    if "encoder" in new:
        new["encodings"] = _no_encodings(new["cold start"], len(log["items"]))
    return new | {
        "analyser": {"language": "en", "rules": [], "html": True},
        "log": log | {"event": np.zeros(rows, np.int8), "session": np.zeros(rows, np.int64)},
        "events": {"names": [], "target": []},
        "reading": {"json": _reading_2_to_3(log, groups["reading"])},
        "rejected": rejected | {"items": [log["items"][item] for item in rejected["items"]]},
        "forgotten": {"people": {}},
        "untraced": {"queries": searched["names"], "rows": searched["counts"]},
        "ranking": {
            "shows_seen": ranking["returns"],
            "tolerant": ranking["tolerant"],
            "signals": signals,
            "priors": priors,
            "exact_up_to": None,
            "can_be_trained": groups["about"]["model"] != "counts",
        },
    }


def _model_3_to_4(groups: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Add what format 3 did not keep, as empty or unknown. Event codes lose their `.0`."""
    rejected = groups["rejected"]
    return groups | {
        "units": {"by_attribute": {}},
        "variants": {"item": np.zeros(0, np.int64)},
        "rejected": rejected | {"times": np.full(len(rejected["users"]), np.nan)},
        "forgotten": groups["forgotten"] | {"sessions": []},
        "removed": {"items": {}},
        "sign-ins": {"users": [], "sessions": np.zeros(0, np.int64)},
        "reading": {"json": groups["reading"]["json"] | {"last_items": []}},
        "events": {
            key: [re.sub(r"^(\d+)\.0+$", r"\1", name) for name in names]
            for key, names in groups["events"].items()
        },
    }


def _no_encodings(cold_start: dict[str, Any], items: int) -> dict[str, Any]:
    """Format 2 kept no vectors of text, and regressed on uncentred ones. Updates add new items'."""
    width = len(cold_start["slopes"]) - len(cold_start["idf"])
    return {
        "centre": np.zeros(width, np.float32),
        "levels": np.zeros((items, width), np.int8),
        "scales": np.zeros(items, np.float32),
    }


def _reading_2_to_3(log: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    """The log's roles, and its kind of times, show in its rows."""
    had = {"user": log["user"] >= 0, "query": log["query"] > 0, "weight": log["weight"] != 1}
    names = settings.get("columns", {})
    layout = {
        "roles": {r: (names.get(r) or r).strip().casefold() for r in had if had[r].any()},
        "times": None if log["dated"] or np.isnan(log["time"]).all() else "plain",
    }
    return {"settings": settings, "log": layout, "catalogue": {}}


def _reranker_2_to_3(network: dict[str, Any]) -> dict[str, Any]:
    """Its input "in a crowd" was 0 for every candidate, and is gone."""
    kept = [place for place, name in enumerate(network["names"]) if name != "in a crowd"]
    parts = (network["names"][place].partition(", of the best") for place in kept)
    names = [FEATURES.get(name, name) + (", relative" if mark else "") for name, mark, _ in parts]
    by_input = {
        key: np.array(network[key], np.float32)[..., kept]
        for key in ("low", "high", "linear", "inner")
    }
    return (
        network
        | {key: np.ascontiguousarray(part) for key, part in by_input.items()}
        | {"names": names}
    )


def _history_1_to_2(facts: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had one trial."""
    return facts | {"history": [{"trial": 0, **record} for record in facts["history"]]}


def _checkpoint_1_to_2(progress: dict[str, Any]) -> dict[str, Any]:
    return _history_1_to_2(progress) | {"trial": 0}


def _checkpoint_2_to_3(progress: dict[str, Any]) -> dict[str, Any]:
    """Format 2 kept the parts of the plan among its progress."""
    networks, gains = progress.pop("networks", {}), progress.pop("gains", {})
    if progress["stage"] != "final" or not progress["best_epoch"]:
        return progress
    plan = {"options": progress["choice"], "epochs": progress["best_epoch"], "gains": gains}
    rerankers = {
        kind: {key: np.asarray(part).tolist() for key, part in _reranker_2_to_3(network).items()}
        for kind, network in networks.items()
    }
    return progress | {"plan": plan | {"rerankers": rerankers}}


def _run_1_to_2(config: dict[str, Any]) -> dict[str, Any]:
    """Spell out what format 1 took for granted, so that the run goes on as it began."""
    data, model = config["data"], config["model"]
    if (read := OPTIONS_READ.get(data["loader"])) is not None:
        data = {key: value for key, value in data.items() if key in ("name", "loader", *read)}
    else:
        columns = data["columns"] | {"weight": None, "split": None}
        data |= {"split": "published", "anonymous": False, "columns": columns, "nulls": []}
    if data["loader"] == "splits":
        columns = {role: data["columns"][role] for role in ("item", "title")}
        data |= {"loader": "authors", "columns": columns}
    data |= {"shop": False, "split": "published"} if data["loader"] == "demo" else {}
    if model["name"] == "hypersar":
        model |= {"content": False, "order": False, "window": 50, "hidden": 256}
        model |= {"item_dropout": 0.0, "history_dropout": 0.0, "keyword_doubt": 0.0}
    return config | {"data": data, "refit": True, "signals": ["text"], "blend": False}


def _run_2_to_3(config: dict[str, Any]) -> dict[str, Any]:
    """Format 2 took every row, scanned every item, and read no events, visits, HTML or meaning."""
    data = config["data"] | {"every_row": True}
    if data["loader"] in ("table", "reviews", "demo"):
        data["columns"] = data.get("columns", {}) | {"event": None, "session": None}
    text, emb = config["text"] | {"html": False}, config["emb"] | {"semantic": False}
    return config | {"data": data, "text": text, "emb": emb, "exact_up_to": None, "track": None}


def _run_3_to_4(config: dict[str, Any]) -> dict[str, Any]:
    """Turn off what format 3 did not do, so that a run goes on as it began."""
    data, train = config["data"] | {"bursts": True}, config["train"]
    if data["loader"] in ("table", "reviews"):
        data |= {"exact_ids": True, "neutral": None, "nulls": data.get("nulls", ["NULL", "\\N"])}
        if data.get("min_rating") is None:
            data["columns"] = data.get("columns", {}) | {"rating": None}
    elif data.get("nulls") == ["NULL", "\\N"]:
        del data["nulls"]
    return config | {"data": data, "train": train | {"select": train["epochs"] is None}}


MODEL = Format([_model_1_to_2, _model_2_to_3, _model_3_to_4])
CHECKPOINT = Format([_checkpoint_1_to_2, _checkpoint_2_to_3, dict])
RUN = Format([_run_1_to_2, _run_2_to_3, _run_3_to_4])
METRICS = Format([_history_1_to_2, dict, dict])
