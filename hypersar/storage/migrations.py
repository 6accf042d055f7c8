"""The steps from each released format to the next. Values here are history, and never change."""

from collections import Counter
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa

from hypersar.signals.text import Text
from hypersar.storage.versions import Format
from hypersar.text.terms import compact, stem, terms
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
    uses = list(zip(vocabulary["names"], vocabulary["counts"].tolist(), strict=True))
    stems, names = Counter[str](), Counter[str]()
    for text, rows in uses:
        names[compact(terms(text))] += rows
        for term in set(terms(text)) if " " not in text else ():
            stems[stem(term)] += rows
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
        "signal/text": asdict(Text.of_hits(stems, Counter(), names, Counter())),
        "ranking": {
            "returns": False,
            "tolerant": vocabulary.pop("correct_spelling"),
            "signals": ["text"],
            "weights": TITLE_WEIGHTS,
        },
    }


def _model_2_to_3(groups: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Format 2 did not say which stemmer made its caches, and counted each person without bound."""
    log, settings, ranking = groups["log"], groups["reading"], groups["ranking"]
    added = {"clicks by new word": 12.0} if "meant words" in ranking["weights"] else {}
    # A model that began in format 1 has no queries from which to count its text signal again.
    kept = () if log["query"].any() else ("signal/text",)
    caches = [name for name in groups if name.startswith(("index", "speller", "signal/"))]
    dropped = [name for name in caches if name not in kept or not groups[name]["stems"]]
    had = {"user": log["user"] >= 0, "query": log["query"] > 0, "weight": log["weight"] != 1}
    names = settings.get("columns", {})
    layout = {
        "roles": {r: (names.get(r) or r).strip().casefold() for r in had if had[r].any()},
        "times": None if log["dated"] or np.isnan(log["time"]).all() else "plain",
    }
    return {name: group for name, group in groups.items() if name not in dropped} | {
        "reading": {"json": {"settings": settings, "log": layout, "catalogue": {}}},
        "forgotten": {"people": {}},
        "ranking": ranking | {"counted_by": None, "weights": ranking["weights"] | added},
    }


def _checkpoint_1_to_2(progress: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had one trial."""
    history = [{"trial": 0, **record} for record in progress["history"]]
    return progress | {"trial": 0, "history": history}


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
    """Format 2 split and trained on every row."""
    return config | {"data": config["data"] | {"every_row": True}}


MODEL = Format([_model_1_to_2, _model_2_to_3])
CHECKPOINT = Format([_checkpoint_1_to_2])
RUN = Format([_run_1_to_2, _run_2_to_3])
