"""Vectors whose dot products are a model's scores, for serving from an index of your own."""

import json
import logging
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from hypersar.ranking.contexts import context_of
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Request
from hypersar.signals.scorers.dot import dot_product

logger = logging.getLogger(__name__)


def context_vectors(model: Ranker, requests: pd.DataFrame) -> np.ndarray:
    """Return a vector for each row of `user` and `query`."""
    scorer = dot_product(model.scorer, "vectors")
    vectors = np.empty((len(requests), scorer.item_vectors(slice(0)).shape[1]), np.float32)
    cold_users = []
    for vector, user, query in zip(vectors, requests["user"], requests["query"], strict=True):
        context = context_of(model, Request(user or None, query))
        vector[:] = scorer.context_vector(context)
        cold_users += [user] if user and not len(context.history.items) else []
    if cold_users:
        logger.warning(
            "%d requests name an unknown user (first: %r), so their vectors are not personal.",
            len(cold_users),
            cold_users[0],
        )
    return vectors


def write_vectors(stem: Path, labels: pd.DataFrame, vectors: np.ndarray, form: str) -> None:
    """Write one Parquet file, or a .npy file beside a JSON file of its rows' labels."""
    if form == "numpy":
        np.save(stem.with_suffix(".npy"), vectors)
        stem.with_suffix(".json").write_text(json.dumps(labels.to_dict("list")), encoding="utf-8")
    else:
        column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
        table = pa.Table.from_pandas(labels, preserve_index=False).append_column("vector", column)
        pq.write_table(table, stem.with_suffix(".parquet"))
