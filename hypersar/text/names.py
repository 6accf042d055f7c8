"""The items that a query names: by title, by a title's prefix, or by a code."""

import numpy as np

from hypersar.text.index import TextIndex, begins_any, starting_with
from hypersar.text.queries import Query
from hypersar.util.sparse_rows import SparseRows

# A code has none of the other features that a title has, and so counts for several titles.
BY_CODE = 4.0
SHORTEST_PLURAL = 4


def named_by(query: Query, index: TextIndex, may_be_plural: bool) -> dict[int, float]:
    """Return the items whose whole name or code the query is."""
    name = query.name
    if may_be_plural and len(name) >= SHORTEST_PLURAL and not begins_any(index.names, name):
        name = name.removesuffix("s")
    whole = index.with_name(name).tolist() if name else []
    return dict.fromkeys(whole, 1.0) | dict.fromkeys(query.coded, BY_CODE)


def begun_by(texts: list[str], index: TextIndex) -> SparseRows:
    """Return texts by the items whose names they begin: the root of the share that was typed."""
    spans = [starting_with(index.names, text) if text else slice(0, 0) for text in texts]
    shares = [len(text) / index.name_lengths[span] for text, span in zip(texts, spans, strict=True)]
    begun = SparseRows.of([index.named_item[span] for span in spans], shares, index.items)
    return begun.with_values(np.sqrt(begun.values)).greatest()
