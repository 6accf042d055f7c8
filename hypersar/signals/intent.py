"""Navigational intent: how often a search's words are in the text of the item that is chosen.

"rock" is far more often a description than a name, and "radiohead" the other way round.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hypersar.data.catalogue import flattened
from hypersar.signals.base import Sources
from hypersar.signals.estimates import shrunk
from hypersar.text.index import TextIndex, place_in
from hypersar.text.logged_queries import LoggedQueries
from hypersar.util.postings import Postings
from hypersar.util.sparse import bag_matrix
from hypersar.util.sparse_rows import SparseRows
from hypersar.util.top import PADDING


class Tally(NamedTuple):
    """For each of some `keys`, its `searches`, and those `hits` whose chosen item has it."""

    keys: np.ndarray
    searches: np.ndarray
    hits: np.ndarray

    @classmethod
    def of(
        cls, keys: np.ndarray, key: np.ndarray, searches: np.ndarray, hit: np.ndarray
    ) -> "Tally":
        searches, hits = (np.bincount(key, own, len(keys)) for own in (searches, searches * hit))
        return cls(*(part[searches > 0] for part in (keys, searches, hits)))

    def intents(self) -> tuple[list[str], np.ndarray]:
        """A word is taken for a name until the log shows otherwise."""
        return self.keys.tolist(), shrunk(self.hits, self.searches, 1).astype(np.float32)


def tally_intent(sources: Sources) -> tuple[Tally, Tally]:
    """Return the tallies of each stem and of each whole query. An untraced search is no hit."""
    log, index, untraced = sources.votes, sources.index, sources.untraced_searches
    texts = np.append(log.queries, np.array(list(untraced), object))
    queries = LoggedQueries.of(texts, index) if untraced else sources.queries
    # Each distinct query and item is a pair.
    chosen = log.query_counts[1:].tocoo()
    query = np.append(chosen.row + 1, np.arange(len(log.queries), len(texts)))
    item = np.append(chosen.col, np.full(len(untraced), PADDING))
    searches = np.append(chosen.data, list(untraced.values()))
    pair, term = queries.has_term[query].nonzero()
    stands_for = bag_matrix(list(map(index.stems_of, queries.terms)), len(index.stems))
    has = Postings(SparseRows.of_matrix(stands_for[term]), index.has).at(item[pair, None])[:, 0] > 0
    has_all = np.bincount(pair, ~has, len(query)) == 0
    is_id = np.array(list(map(log.items.number, texts)))[query] == item
    is_named = has_all | is_id | _begin_names(queries.names[queries.name[query]], item, index)
    return (
        Tally.of(queries.stems, queries.stem[term], searches[pair], has),
        Tally.of(queries.names, queries.name[query], searches, is_named & (item != PADDING)),
    )


def _begin_names(texts: np.ndarray, items: np.ndarray, index: TextIndex) -> np.ndarray:
    """Return whether each text begins one of its item's names."""
    pair, names = flattened(index.documents.field("names").take(pa.array(items, mask=items < 0)))
    begins = np.fromiter(
        map(str.startswith, names.to_numpy(zero_copy_only=False), texts[pair]), bool
    )
    return np.bincount(pair, begins, len(items)) > 0


def intent_of_new_stems(of_stems: Tally, index: TextIndex) -> float:
    """By Good and Turing, the next new stem fares as those did that were searched for once."""
    once = of_stems.searches == 1
    is_indexed = [place_in(index.stems, key) >= 0 for key in of_stems.keys[once]]
    return float(shrunk(of_stems.hits[once][is_indexed].sum(), sum(is_indexed), 1))
