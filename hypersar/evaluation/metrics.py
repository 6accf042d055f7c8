"""Recall and NDCG from ranks. Each row has one relevant item."""

import numpy as np

METRICS = ("recall@1", "recall@10", "recall@20", "ndcg@20")
KINDS = ("search", "rec", "all")
Summary = dict[str, dict[str, float | int | None]]


def per_row(metric: str, ranks: np.ndarray) -> np.ndarray:
    name, cutoff = metric.split("@")
    hit = ranks <= int(cutoff)
    return hit / np.log2(ranks + 1.0) if name == "ndcg" else hit.astype(float)


def of_kind(kind: str, is_search: np.ndarray) -> np.ndarray:
    return np.ones_like(is_search) if kind == "all" else is_search == (kind == "search")


def summarise(ranks: np.ndarray, is_search: np.ndarray) -> Summary:
    summary: Summary = {}
    for kind in KINDS:
        chosen = ranks[of_kind(kind, is_search)]
        summary[kind] = {
            metric: float(per_row(metric, chosen).mean()) if len(chosen) else None
            for metric in METRICS
        }
        summary[kind]["count"] = len(chosen)
    return summary
