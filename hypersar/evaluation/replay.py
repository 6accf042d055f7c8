"""Turn held-out rows into the requests that their people would have made, and rank them."""

from collections.abc import Iterator

import numpy as np

from hypersar.data.log import Log
from hypersar.evaluation.metrics import COVERED, NOT_RANKED
from hypersar.ranking.path import Block, in_blocks
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Request
from hypersar.util.sparse import count_pairs
from hypersar.util.top import NOTHING, ranks_in_lines, top_of_lines


class Replay:
    """Rows that the model was not fitted on, in ids that extend the model's.

    Those that are `scored` are ranked. With times, a row's history is its person's rows of earlier
    moments, in the log's order within a moment. Without, it is their rows that are not scored.
    Rows that share a history and a query share one request.
    """

    def __init__(self, log: Log, scored: np.ndarray | None = None) -> None:
        scored = np.ones(len(log), bool) if scored is None else scored
        when = scored.astype(float) if np.isnan(log.time).all() else log.time
        order = np.lexsort((when, log.user))
        user, when, places = log.user[order], when[order], np.arange(len(log))
        begins = np.append(True, (user[1:] != user[:-1]) | (when[1:] != when[:-1]))[: len(log)]
        first, opens = np.empty((2, len(log)), np.int64)
        first[order] = user.searchsorted(user)
        opens[order] = np.maximum.accumulate(np.where(begins, places, 0))
        opens = np.where(log.is_anonymous, first, opens)
        _, earliest, pair = np.unique(log.pair[order], return_index=True, return_inverse=True)
        returns = np.empty(len(log), bool)
        returns[order] = earliest[pair] < opens[order]

        self.rows, self.in_history = log.take(scored), returns[scored]
        # Requests come query by query, so that a batch shares its text's evidence.
        keys = log.query[scored] * len(log) + opens[scored]
        _, self._asker, self.request = np.unique(keys, return_index=True, return_inverse=True)
        self._chosen = log.items.names[log.item[order]]
        self._spans = np.column_stack([first, opens])[scored]

    def __len__(self) -> int:
        """The number of requests."""
        return len(self._asker)

    def requests(self, numbers: np.ndarray) -> Iterator[Request]:
        rows, asker = self.rows, self._asker[numbers]
        users, queries = rows.users.spelt(rows.user[asker]), rows.queries[rows.query[asker]]
        for user, query, (first, last) in zip(users, queries, self._spans[asker], strict=True):
            yield Request(user or None, query, self._chosen[first:last])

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

    def sample(self, most: int, among: np.ndarray | None = None) -> np.ndarray:
        """Return a fixed sample of the requests, or of those that are marked."""
        numbers = np.arange(len(self)) if among is None else np.flatnonzero(among)
        return np.sort(np.random.default_rng(0).permutation(numbers)[:most])

    def rank(self, ranker: Ranker, numbers: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the rows of some requests, each one's rank from 1, and its first COVERED items."""
        self.prepare(ranker, numbers)
        shape = len(self), len(self.rows)
        rows_of = count_pairs(self.request, np.arange(len(self.rows)), shape)

        def finish(block: Block) -> tuple[np.ndarray, ...]:
            own = rows_of[numbers[list(block.places)]].tocoo()
            lines, rows = own.row.astype(np.int64), own.col
            ranks = ranks_in_lines(block.scores, lines, self.rows.item[rows])
            shown = np.full((len(block.scores), COVERED), NOTHING, np.int32)
            shown[:, : block.scores.shape[1]] = top_of_lines(block.scores, COVERED)
            return rows, np.where(ranks > 0, ranks, NOT_RANKED), shown[lines]

        none = np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros((0, COVERED), np.int32)
        parts = [none, *in_blocks(ranker, self.requests(numbers), finish)]
        return tuple(map(np.concatenate, zip(*parts, strict=True)))
