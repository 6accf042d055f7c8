"""Metrics from ranks: by row, with one relevant item each, and by query, as trec_eval has them."""

import re
from typing import Any

import numpy as np
import pandas as pd

from hypersar.util.errors import HypersarError

METRICS = ("recall@1", "recall@10", "recall@20", "ndcg@10", "ndcg@20", "mrr@5")
COVERAGE, COVERED = "coverage@20", 20
DEEPEST_BY_QUERY = 100
KINDS = ("search", "rec", "all")
SLICES = {"new_user": "is_new_user", "new_query": "is_new_query", "new_item": "is_new_item"}
SLICES |= {"repeat": "is_repeat"}
NOT_RANKED = np.iinfo(np.int32).max
GAINS = {"recall": np.ones_like, "ndcg": lambda rank: 1 / np.log2(rank + 1), "mrr": np.reciprocal}


def per_row(metric: str, ranks: np.ndarray) -> np.ndarray:
    found = re.fullmatch(r"([a-z]+)@([1-9]\d{0,8})", metric)
    if found is None or found[1] not in GAINS:
        raise HypersarError(f"{metric!r} is no metric. Give recall@K, ndcg@K or mrr@K.")
    return (ranks <= int(found[2])) * GAINS[found[1]](ranks.astype(float))  # type: ignore[operator]


def by_query(rows: pd.DataFrame, ranks: np.ndarray) -> pd.DataFrame:
    """Return a line of metrics for each request. The items of all its `rows` are relevant."""
    judged = rows[["request", "item"]].assign(rank=ranks).drop_duplicates(["request", "item"])
    judged = judged.sort_values(["request", "rank"])
    requests, request, relevant = np.unique(
        judged["request"], return_inverse=True, return_counts=True
    )
    rank, ideal = judged["rank"].to_numpy(), judged.groupby("request").cumcount().to_numpy() + 1

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(request, values, len(requests))

    found = {m: total(per_row(m, rank)) / total(per_row(m, ideal)) for m in ("ndcg@10", "ndcg@20")}
    found["recall@20"] = total(per_row("recall@20", rank)) / relevant
    found["map@100"] = total(per_row(f"mrr@{DEEPEST_BY_QUERY}", rank) * ideal) / relevant
    found["mrr@10"] = total(per_row("mrr@10", rank) * (ideal == 1))
    return pd.DataFrame(found, requests)


def of_kind(kind: str, is_search: np.ndarray) -> np.ndarray:
    return np.ones_like(is_search) if kind == "all" else is_search == (kind == "search")


def summarise(rows: pd.DataFrame, shown: np.ndarray, items: int) -> dict[str, Any]:
    """`rows` describes ranked rows. `shown` has each one's first COVERED items, padded with -1."""
    ranks, is_search = rows["rank"].to_numpy(), rows["is_search"].to_numpy()
    values = pd.DataFrame({metric: per_row(metric, ranks) for metric in METRICS})

    def of(chosen: np.ndarray) -> dict[str, Any]:
        covered = np.count_nonzero(np.bincount(shown[chosen].ravel() + 1)[1:])
        found = _means(values[chosen]) | {COVERAGE: covered / items if chosen.any() else None}
        return found | {"count": int(chosen.sum())}

    summary: dict[str, Any] = {kind: of(of_kind(kind, is_search)) for kind in KINDS}
    requests = by_query(rows, ranks)
    are_searches = requests.index.isin(rows["request"][is_search])
    for kind in KINDS:
        own = requests[of_kind(kind, are_searches)]
        summary[kind]["by_query"] = _means(own) | {"count": len(own)}
    summary["slices"] = {name: of(rows[column].to_numpy()) for name, column in SLICES.items()}
    if "event" in rows and len(types := rows["event"].unique()) > 1:
        summary["slices"] |= {
            f"event={t}": of((rows["event"] == t).to_numpy()) for t in sorted(types)
        }
    people = values.groupby(people_of(rows))
    largest = float(people.size().max() / len(rows)) if len(rows) else None
    summary["by_user"] = _means(people.mean()) | {"count": len(people), "largest_share": largest}
    return summary


def people_of(rows: pd.DataFrame) -> np.ndarray:
    """Return a number for each row's person. Each anonymous row is someone else's."""
    return np.where(
        rows["user"] == "", -1 - np.arange(len(rows)), pd.Categorical(rows["user"]).codes
    )


def _means(values: pd.DataFrame) -> dict[str, float | None]:
    return {name: float(values[name].mean()) if len(values) else None for name in values}
