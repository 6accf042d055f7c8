"""Where each held-out row's item stands in the ranking of the whole catalogue."""

import numba
import numpy as np
import scipy.sparse as sp

from hypersar.data.log import Log
from hypersar.signals.scorers.base import Context, Scorer
from hypersar.text.queries import Query

NOT_RANKED = np.iinfo(np.int32).max
SCORES_AT_ONCE = 6_000_000


def rank_rows(
    scorer: Scorer, queries: list[Query], rows: Log, seen: sp.csr_array, repeats: bool = False
) -> np.ndarray:
    """Return each row's rank from 1. `queries` are `rows.queries` as the model reads them.

    The user's `seen` items are left out, and ties go to the lower item number. A row whose own
    item was seen is NOT_RANKED, or with `repeats` is ranked with nothing left out.
    """
    keys = rows.user * len(queries) + rows.query
    order = np.argsort(keys, kind="stable")
    distinct, starts, place = np.unique(keys[order], return_index=True, return_inverse=True)
    starts = np.append(starts, len(rows))
    ranks = np.empty(len(rows), np.int32)
    step = max(64, SCORES_AT_ONCE // len(rows.items))
    for first in range(0, len(distinct), step):
        contexts = []
        for key in distinct[first : first + step].tolist():
            user, query = divmod(key, len(queries))
            own = seen.indices[seen.indptr[user] : seen.indptr[user + 1]]
            contexts.append(Context(user, queries[query], own))
        span = slice(starts[first], starts[first + len(contexts)])
        chosen = order[span]
        ranks[chosen] = _count_ahead(
            scorer.scores(contexts),
            place[span] - first,
            rows.user[chosen],
            rows.item[chosen],
            seen.indptr,
            seen.indices,
            repeats,
        )
    return ranks


@numba.njit(cache=True)
def _count_ahead(
    scores: np.ndarray,
    lines: np.ndarray,
    users: np.ndarray,
    items: np.ndarray,
    seen_starts: np.ndarray,
    seen_items: np.ndarray,
    repeats: bool,
) -> np.ndarray:
    ranks = np.empty(len(items), np.int32)
    for row in range(len(items)):
        line, item = scores[lines[row]], items[row]
        score, before, after = line[item], line[:item], line[item + 1 :]
        ahead = 0
        for other in range(len(before)):
            ahead += before[other] >= score
        for other in range(len(after)):
            ahead += after[other] > score
        left_out, is_repeat = 0, False
        for own in seen_items[seen_starts[users[row]] : seen_starts[users[row] + 1]]:
            is_repeat |= own == item
            left_out += line[own] > score or (line[own] == score and own < item)
        if np.isnan(score) or (is_repeat and not repeats):
            ranks[row] = NOT_RANKED
        else:
            ranks[row] = 1 + ahead - (0 if is_repeat else left_out)
    return ranks
