"""Rank held-out rows and describe them, for metrics, paired tests and slices."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from hypersar.data.log import Log
from hypersar.evaluation.metrics import people_of, per_row, summarise
from hypersar.evaluation.replay import Replay
from hypersar.ranking.ranker import Ranker
from hypersar.text.tokenise import phrase, words
from hypersar.util.sparse import resized

COMPARED_BY = "ndcg@10"


def evaluate(ranker: Ranker, replay: Replay) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return a row for each scored row, and their metrics."""
    return assemble(ranker, replay, [replay.rank(ranker, np.arange(len(replay)))])


def assemble(
    ranker: Ranker, replay: Replay, shares: Sequence[tuple[np.ndarray, ...]]
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """As `evaluate`, from what `replay.rank` gave for shares of the requests."""
    described, shown = in_order(ranker, replay, shares)
    return described, summarise(described, shown, int(ranker.catalogue.listed.sum()))


def in_order(
    ranker: Ranker, replay: Replay, shares: Sequence[tuple[np.ndarray, ...]]
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the scored rows, described, and the items that each was shown."""
    rows, ranks, shown = map(np.concatenate, zip(*shares, strict=True))
    order = np.argsort(rows)
    return _describe(ranker, replay, ranks[order]), shown[order]


def compare(ours: pd.DataFrame, theirs: pd.DataFrame) -> dict[str, Any]:
    """Return the paired difference of two models on the same rows. What is unknown is None."""
    from hypersar.evaluation.statistics import paired_test

    own, other = (per_row(COMPARED_BY, one["rank"].to_numpy())[None] for one in (ours, theirs))
    test = paired_test(own, other, people_of(ours))
    found = {name: None if np.isnan(value) else float(value) for name, value in test.items()}
    mean, error = found["difference"], found["95% half-width"]
    interval = None if mean is None or error is None else [mean - error, mean + error]
    return {"metric": COMPARED_BY, **found, "interval": interval}


def _describe(ranker: Ranker, replay: Replay, ranks: np.ndarray) -> pd.DataFrame:
    rows, fitted, vocabulary = replay.rows, ranker.log, ranker.reader.vocabulary
    # The last row, which is empty, is that of anonymous rows.
    had = resized(fitted.user_items, (len(rows.users) + 1, len(rows.items)))
    people = np.bincount(
        fitted.item[np.unique(fitted.pair, return_index=True)[1]], None, had.shape[1]
    )
    uses = dict(zip(vocabulary.names, vocabulary.counts.tolist(), strict=True))
    query_words = [words(text) for text in rows.queries]
    rarest = [min((uses.get(word, 0) for word in found), default=0) for found in query_words]
    searched = set(map(phrase, fitted.queries))
    user_items = np.diff(had.indptr)[rows.user]
    is_stored = np.isin(_pairs(rows), _pairs(fitted.targets)) & ~rows.is_anonymous
    events = (
        {"event": pd.Categorical.from_codes(rows.event, names)}
        if (names := rows.events.names)
        else {}
    )
    return pd.DataFrame(
        {
            "user": pd.Categorical(rows.users.spelt(rows.user)),
            "item": pd.Categorical(rows.items.names[rows.item]),
            "query": pd.Categorical.from_codes(rows.query, rows.queries),
            "time": times_of(rows),
            "request": replay.request,
            "rank": ranks,
            "is_search": rows.is_search,
            "is_repeat": is_stored | replay.in_history,
            "is_new_user": user_items == 0,
            "is_new_query": np.array([" ".join(w) not in searched for w in query_words])[
                rows.query
            ],
            "is_new_item": people[rows.item] == 0,
            "query_words": np.array([len(found) for found in query_words])[rows.query],
            "rarest_word_rows": np.array(rarest)[rows.query],
            "user_items": user_items,
            "item_users": people[rows.item],
            **events,
        }
    )


def times_of(log: Log) -> pd.DatetimeIndex | np.ndarray:
    return pd.to_datetime(log.time, unit="s").round("us") if log.dated else log.time


def _pairs(log: Log) -> np.ndarray:
    """Unlike `Log.pair`, these do not depend on how many items a log has."""
    return log.user << 32 | log.item
