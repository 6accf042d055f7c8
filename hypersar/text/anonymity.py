"""The one gate for words that came from people: k-anonymity.

A query, a keyphrase or a correction is shown only if the catalogue has it, or it passes here.
"""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hypersar.data.log import DAY, HOUR, MIN_PEOPLE, Log
from hypersar.text.tokenise import phrase
from hypersar.util.sparse import count_pairs, one_hot

# One signed-out person can come back again and again, so anonymous visits are weak evidence.
MIN_ANONYMOUS_VISITS = 30


def is_shared(log: Log, by_row: sp.csr_array, by_user: sp.csr_array | None = None) -> np.ndarray:
    """Return a mask of the texts that enough people have used for them to be shown.

    That takes MIN_PEOPLE distinct users. Failing those, it takes MIN_ANONYMOUS_VISITS visits with
    no user, in as many different hours, on at least MIN_PEOPLE days.

    Args:
        log: The rows.
        by_row: The log's rows by texts.
        by_user: Users by texts, for uses whose rows the log does not hold.
    """
    row, text = by_row.nonzero()
    is_named = log.owner[row] >= 0

    def distinct(values: np.ndarray, uses: np.ndarray) -> np.ndarray:
        codes, found = pd.factorize(values[row[uses]])
        return np.diff(count_pairs(text[uses], codes, (by_row.shape[1], len(found))).indptr)

    people = distinct(log.owner, is_named)
    if by_user is not None:
        people = np.maximum(people, (by_user > 0).sum(axis=0))
    if not log.dated or is_named.all():
        return people >= MIN_PEOPLE
    visitors, hours, days = (
        distinct(values, ~is_named) for values in (log.person, log.time // HOUR, log.time // DAY)
    )
    has_visits = (np.minimum(visitors, hours) >= MIN_ANONYMOUS_VISITS) & (days >= MIN_PEOPLE)
    return (people >= MIN_PEOPLE) | has_visits


def shared_queries(log: Log) -> pd.Series:
    """Return the numbers of rows of the queries that may be shown, the commonest first."""
    spelling, texts = pd.factorize(np.array(list(map(phrase, log.queries)), object), sort=True)
    by_row = one_hot(np.where(log.is_search, spelling[log.query], -1), len(texts))
    rows = pd.Series(by_row.sum(axis=0), texts)
    return rows[is_shared(log, by_row)].sort_values(ascending=False, kind="stable")
