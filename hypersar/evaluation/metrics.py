"""Recall, NDCG and MRR from ranks. Each row has one relevant item."""

import re
from typing import Any

import numpy as np
import pandas as pd

from hypersar.util.errors import HypersarError

METRICS = ("recall@1", "recall@10", "recall@20", "ndcg@10", "ndcg@20", "mrr@5")
COVERAGE, COVERED = "coverage@20", 20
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
