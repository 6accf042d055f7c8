"""Rank held-out rows and describe them, for metrics, paired tests and slices."""

import numpy as np
import pandas as pd

from hypersar.data.log import Log
from hypersar.evaluation.ranks import rank_rows
from hypersar.ranking.ranker import Ranker
from hypersar.text.tokenise import words


def evaluate(model: Ranker, rows: Log, repeats: bool) -> pd.DataFrame:
    """Return a line for each row. Titles play no part, as in the published protocol."""
    queries = model.reader.read_all(list(rows.queries))
    vocabulary, seen = model.reader.vocabulary, model.seen
    uses = dict(zip(vocabulary.names, vocabulary.counts.tolist(), strict=True))
    query_words = [words(text) for text in rows.queries]
    rarest = [min((uses.get(word, 0) for word in found), default=0) for found in query_words]
    return pd.DataFrame(
        {
            "user": pd.Categorical.from_codes(rows.user, rows.users.names),
            "item": pd.Categorical.from_codes(rows.item, rows.items.names),
            "query": pd.Categorical.from_codes(rows.query, rows.queries),
            "rank": rank_rows(model.scorer, queries, rows, seen, repeats),
            "is_search": rows.is_search,
            "is_repeat": seen[rows.user, rows.item] > 0 if len(rows) else np.zeros(0, bool),
            "query_words": np.array([len(found) for found in query_words])[rows.query],
            "rarest_word_rows": np.array(rarest)[rows.query],
            "user_items": np.diff(seen.indptr)[rows.user],
            "item_users": model.popularity[rows.item].astype(np.int64),
        }
    )
