"""The one gate for words that came from people: k-anonymity.

A query, a keyphrase or a correction is shown only if the catalogue has it, or it passes here.
"""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hypersar.data.log import DAY, MIN_PEOPLE, Log
from hypersar.text.tokenise import phrase
from hypersar.util.sparse import one_hot


def is_shared(log: Log, by_row: sp.csr_array, by_user: sp.csr_array | None = None) -> np.ndarray:
    """Return whether MIN_PEOPLE distinct people have used each text.

    `by_row` is the log's rows by texts. `by_user` is users by texts, for uses that it lacks. Rows
    with no user may all be one person's, unless they are a day or more apart.
    """
    row, text = by_row.nonzero()
    uses = pd.DataFrame({"text": text, "user": log.named_user[row], "time": log.time[row]})
    named = uses[uses["user"] >= 0].groupby(["text", "user"], as_index=False).min()
    people = np.bincount(named["text"], minlength=by_row.shape[1])
    if by_user is not None:
        people = np.maximum(people, (by_user > 0).sum(axis=0))
    shared = people >= MIN_PEOPLE
    if log.dated:
        later = pd.concat([named, uses[uses["user"] < 0]], ignore_index=True)
        for _ in range(MIN_PEOPLE - 1):
            later = later[later["time"] >= later.groupby("text")["time"].transform("min") + DAY]
        shared[later["text"]] = True
    return shared


def shared_queries(log: Log) -> pd.Series:
    """Return the numbers of rows of the queries that may be shown, the commonest first."""
    spelling, texts = pd.factorize(np.array(list(map(phrase, log.queries)), object), sort=True)
    by_row = one_hot(np.where(log.is_search, spelling[log.query], -1), len(texts))
    rows = pd.Series(by_row.sum(axis=0), texts)
    return rows[is_shared(log, by_row)].sort_values(ascending=False, kind="stable")
