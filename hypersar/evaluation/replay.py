"""Turn held-out rows into the requests that their people would have made, and rank them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from hypersar.data.log import Log
from hypersar.data.timeline import Timeline
from hypersar.evaluation.metrics import COVERED, NOT_RANKED
from hypersar.ranking.batching import Asked, in_batches
from hypersar.ranking.pipeline import run
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Details, Request
from hypersar.util.sparse import count_pairs
from hypersar.util.top import PADDING


class Replay:
    """Rows that the model was not fitted on, in ids that extend the model's.

    Those that are `scored`, and of a target type, are ranked. With times, a row's history is its
    person's rows of earlier baskets. Without, it is their rows that are not ranked.
    Rows that share a history, a visit and a query share one request.
    """

    def __init__(self, log: Log, scored: np.ndarray | None = None) -> None:
        scored = log.is_target if scored is None else scored & log.is_target
        timeline = Timeline.of(replace(log, time=scored * 1.0) if np.isnan(log.time).all() else log)
        named = timeline.rows
        # A row's history is a span of the timeline. An anonymous row's is empty.
        spans, is_repeat = np.full((len(log), 2), -1), np.zeros(len(log), bool)
        spans[named] = np.column_stack([timeline.starts[log.user[named]], timeline.opens])
        is_repeat[named] = timeline.is_return(log)

        self.rows, self._spans = log.take(scored), spans[scored]
        self.in_history, self._chosen = is_repeat[scored], log.items.names[log.item[named]]
        details = Details(log.time, log.weight, log.events.spelt(log.event), log.session)
        self._details, self._is_timed = details.take(named), log.is_timed
        # Requests come query by query, so that a batch shares its text's features.
        keys = log.query[scored] * (len(log) + 1) + self._spans[:, 1]
        if log.has_sessions:
            visit = np.unique(self.rows.session, return_inverse=True)[1]
            keys = np.unique(keys, return_inverse=True)[1] * len(log) + visit
        _, self._asker, self.request = np.unique(keys, return_index=True, return_inverse=True)

    def __len__(self) -> int:
        """The number of requests."""
        return len(self._asker)

    def requests(self, numbers: np.ndarray) -> Iterator[Request]:
        rows, asker = self.rows, self._asker[numbers]
        users, queries = rows.users.spelt(rows.user[asker]), rows.queries[rows.query[asker]]
        asking = zip(users, queries, self._spans[asker], rows.session[asker].tolist(), strict=True)
        for user, query, (first, last), session in asking:
            history, details = self._chosen[first:last], self._details.take(slice(first, last))
            yield Request(user or None, query, history, details=details, session=session)

    @property
    def has_histories(self) -> bool:
        return bool((self._spans[:, 0] < self._spans[:, 1]).any())

    def prepare(self, ranker: Ranker, numbers: np.ndarray) -> None:
        """Have the ranker read these requests' queries in one pass."""
        ranker.reader.prepare(self.rows.queries[np.unique(self.queries(numbers))])

    def queries(self, numbers: np.ndarray) -> np.ndarray:
        """Return the numbers of these requests' queries in `rows`."""
        return self.rows.query[self._asker[numbers]]

    def is_search(self) -> np.ndarray:
        """For each request."""
        return self.rows.is_search[self._asker]

    def hashes(self, numbers: np.ndarray) -> np.ndarray:
        """Return a number for each of these requests, which it has in any replay of its log."""
        rows, asker = self.rows, self._asker[numbers]
        time = rows.time[asker] if self._is_timed else 0
        keys = rows.user[asker], time, rows.queries[rows.query[asker]]
        return pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(keys))), False).to_numpy()

    def sample(self, most: int, among: np.ndarray | None = None) -> np.ndarray:
        """Return a fixed sample of the requests, or of those that are marked."""
        numbers = np.arange(len(self)) if among is None else np.flatnonzero(among)
        return np.sort(np.random.default_rng(0).permutation(numbers)[:most])

    def rank(self, ranker: Ranker, numbers: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the rows of some requests, each one's rank from 1, and its first COVERED items."""
        self.prepare(ranker, numbers)
        shape = len(self), len(self.rows)
        rows_of = count_pairs(self.request, np.arange(len(self.rows)), shape)

        def rank_batch(asked: Asked) -> tuple[np.ndarray, ...]:
            ranked, own = run(ranker, asked), rows_of[numbers[list(asked.places)]].tocoo()
            requests, rows = own.row.astype(np.int64), own.col
            ranks = ranked.ranks(requests, self.rows.item[rows])
            shown = np.full((len(asked.places), COVERED), PADDING, np.int32)
            shown[:, : len(ranker.items)] = ranked.top(COVERED)[0]
            return rows, np.where(ranks > 0, ranks, NOT_RANKED), shown[requests]

        none = np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros((0, COVERED), np.int32)
        parts = [none, *in_batches(ranker, self.requests(numbers), rank_batch)]
        return tuple(map(np.concatenate, zip(*parts, strict=True)))
