"""Requests become batches: ids turn into numbers, and queries into keywords and terms."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import TypeVar

import numpy as np

from hypersar.data.catalogue import Catalogue
from hypersar.ranking.contexts import context_of
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Request
from hypersar.signals.batch import Batch
from hypersar.text.analyser import Analyser
from hypersar.text.index import TextIndex
from hypersar.text.queries import Query
from hypersar.util.cores import in_threads

T = TypeVar("T")
BYTES_AT_ONCE, BATCH_SIZES = 64_000_000, (8, 192)
READ_AT_ONCE, CACHED_QUERIES = 256, 10_000


@dataclass(frozen=True)
class Asked:
    """Some `requests` of one kind, their `places` among all that were asked, and their `batch`."""

    places: Sequence[int]
    requests: Sequence[Request]
    batch: Batch


def ask_one(ranker: Ranker, request: Request) -> Asked:
    return _asked(ranker, [(0, request, ranker.reader.read(request.query))])


def in_batches(
    ranker: Ranker, requests: Iterable[Request], work: Callable[[Asked], T]
) -> Iterator[T]:
    """Yield what `work` makes of each batch, on several threads. Batches come in no set order."""
    return in_threads(lambda group: work(_asked(ranker, group)), _grouped(ranker, requests))


def _grouped(
    ranker: Ranker, requests: Iterable[Request]
) -> Iterator[list[tuple[int, Request, Query]]]:
    # A scan keeps two floats for each request and item, and an index only some marks.
    size = np.clip(
        BYTES_AT_ONCE // len(ranker.items) // (2 if ranker.item_index else 8), *BATCH_SIZES
    )
    waiting, numbered, latest = dict[bool, list](), enumerate(requests), dict[str, Query]()
    while part := list(islice(numbered, READ_AT_ONCE)):
        if len(latest) > CACHED_QUERIES:
            latest.clear()
        new = list(dict.fromkeys(one.query for _, one in part if one.query not in latest))
        latest.update(zip(new, ranker.reader.read_all(new), strict=True))
        for place, request in part:
            query = latest[request.query]
            waiting.setdefault(query.is_search, []).append((place, request, query))
            if len(waiting[query.is_search]) == size:
                yield waiting.pop(query.is_search)
    yield from waiting.values()


def _asked(ranker: Ranker, group: list[tuple[int, Request, Query]]) -> Asked:
    places, requests, _ = zip(*group, strict=True)
    contexts = [context_of(ranker, request, query) for _, request, query in group]
    text = ranker.index or _no_text()
    batch = Batch(contexts, ranker.items, text, ranker.encodings, ranker.item_index)
    return Asked(places, requests, batch)


@cache
def _no_text() -> TextIndex:
    return TextIndex.of(Catalogue(), Analyser())
