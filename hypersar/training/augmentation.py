"""Requests of the kinds that valid lacks, made from those that it has.

A reranker knows nothing of a case that it was never shown. Each function takes a ranker, valid, and
the `numbers` of some of valid's requests, and yields further examples.
"""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from hypersar.data.log import Log
from hypersar.evaluation.replay import Replay
from hypersar.ranking.contexts import context_of
from hypersar.ranking.counting import refitted
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Details, Request
from hypersar.text.attributes import labels
from hypersar.text.queries import Query
from hypersar.text.tokenise import phrase, words
from hypersar.text.vocabulary import Vocabulary
from hypersar.training.examples import Examples, chosen_in, examples_of, valid_examples
from hypersar.util.sparse import bag_matrix, columns_of, one_hot, scale_rows

# Each kind is made for this share of valid's requests, and for no fewer than so many.
SHARE, FEWEST = 0.05, 200
WORD_FOLDS, PICKED_ITEMS, SHORTEST_START, CART_DRAWS = 4, 3, 5, 2


def cold_users(ranker: Ranker, valid: Replay, numbers: np.ndarray) -> Iterator[Examples]:
    """Hide who asks, and all of their history or all but a few items."""
    rng, requests = np.random.default_rng(0), []
    numbers = np.sort(rng.permutation(numbers)[: _count(numbers)])
    for request in valid.requests(numbers):
        history = context_of(ranker, request, Query()).history
        # Without times, the end of a history is in no order, and so is a random pick.
        kept = slice(max(len(history.items) - rng.choice([0, PICKED_ITEMS]), 0), None)
        items, types = ranker.items.names[history.items[kept]], ranker.log.events
        details = Details(
            history.time[kept],
            np.full(len(items), np.nan),
            types.spelt(history.event[kept]),
            history.session[kept],
        )
        requests.append(
            Request(None, request.query, items, details=details, session=request.session)
        )
    yield examples_of(ranker, requests, chosen_in(valid)[numbers])


def carts(ranker: Ranker, valid: Replay, numbers: np.ndarray) -> Iterator[Examples]:
    """Give a few items of a visit's basket as its history, and ask for the others.

    Rows of one time never see each other in a replay, but a shop asks while the cart fills.
    """
    rng, chosen, requests, wanted = np.random.default_rng(0), chosen_in(valid), [], []
    numbers = numbers[np.diff(chosen.indptr)[numbers] > 1]
    for number, request in zip(numbers, valid.requests(numbers), strict=True):
        for asker in (
            (request, Request(query=request.query)) * CART_DRAWS if request.session else ()
        ):
            basket = rng.permutation(columns_of(chosen, number))
            size = rng.integers(1, min(len(basket), 2 * PICKED_ITEMS))
            cart = valid.rows.items.names[basket[:size]]
            requests.append(replace(asker.followed_by(cart), deny=list(cart)))
            wanted.append(basket[size:].tolist())
    if requests:
        # Each cart counts as much as the usual basket, however large its own is.
        weights = scale_rows(bag_matrix(wanted, chosen.shape[1])) * chosen[numbers].sum(1).mean()
        yield examples_of(ranker, requests, sp.csr_array(weights))


def unseen_words(ranker: Ranker, valid: Replay, numbers: np.ndarray) -> Iterator[Examples]:
    """Hide each share of the words from the log, and ask the searches that have no others.

    The rows stay, with no query: an item that a new word describes has seldom been searched for.
    """
    log = ranker.histories.counted
    unaware = replace(
        ranker, reader=replace(ranker.reader, vocabulary=Vocabulary.empty(), oov=None)
    )
    logged, asked = _word_folds(log), _word_folds(valid.rows)
    tags = [signal.tag for signal in ranker.signals if signal.counts_searches]
    for fold in range(WORD_FOLDS):
        is_hidden = np.array([own == {fold} for own in asked])[valid.queries(numbers)]
        if is_hidden.any():
            is_kept = np.array([fold not in own for own in logged])[log.query]
            rest = replace(log, query=log.query * is_kept).take(np.arange(len(log)))
            yield from valid_examples(refitted(unaware, rest, tags), valid, numbers[is_hidden])


def searches_by_name(ranker: Ranker, valid: Replay, numbers: np.ndarray) -> Iterator[Examples]:
    """Search for items by title, by its start or a word, and by id, as a log of tags never does.

    The asker is someone from valid, someone who has the item, or nobody.
    """
    titles, rng = ranker.catalogue.texts("title"), np.random.default_rng(0)
    odds = np.sqrt(1.0 + ranker.popularity.astype(float)) * (titles != "")
    if not odds.any():
        return
    # However many items have no rows, most searches by name are for those that have.
    is_new = ranker.popularity == 0
    odds[is_new] *= min(1, odds[~is_new].sum() / max(odds[is_new].sum(), 1)) or 1
    items = rng.choice(len(titles), _count(numbers), p=odds / odds.sum())
    logged, owners = set(map(phrase, ranker.log.queries)), ranker.histories.seen.T.tocsr()
    requests, named = [], []
    for item, request in zip(items, valid.requests(rng.choice(numbers, len(items))), strict=True):
        title, having = titles[item], columns_of(owners, item)
        start = title[: max(SHORTEST_START, round(len(title) * rng.uniform(0.5, 1)))]
        word = max(title.split(), key=len, default=title)
        text = rng.choice([title, start, word, ranker.items.names[item]], p=[0.4, 0.4, 0.15, 0.05])
        owner = Request(ranker.users.names[rng.choice(having)] if len(having) else None)
        if phrase(text) not in logged:
            requests.append(replace((request, owner, Request())[rng.integers(3)], query=str(text)))
            named.append(item)
    if named:
        yield examples_of(ranker, requests, one_hot(np.array(named), len(titles)))


def searches_for_choices(ranker: Ranker, valid: Replay, numbers: np.ndarray) -> Iterator[Examples]:
    """Turn recommendations into searches, by a word or two of the chosen item's own text.

    For a log with no searches, they teach how popularity and taste rank the items that match.
    """
    rng, chosen = np.random.default_rng(0), chosen_in(valid)
    items = np.array([rng.choice(columns_of(chosen, number)) for number in numbers], np.int64)
    described, requests, found = ranker.catalogue.take(items), [], []
    texts = zip(described.titles, labels(described).lists(), strict=True)
    for item, request, (title, values) in zip(items, valid.requests(numbers), texts, strict=True):
        if own := words(" ".join([title, *values])):
            query = " ".join(own[rng.integers(len(own)) :][: rng.integers(1, 3)])
            requests.append(replace(request if rng.integers(4) else Request(), query=query))
            found.append(item)
    if found:
        yield examples_of(ranker, requests, one_hot(np.array(found), len(ranker.items)))


Maker = Callable[[Ranker, Replay, np.ndarray], Iterator[Examples]]
# For each kind of request: what is made of every sample, and held back too; then the extras.
MAKERS: dict[str, tuple[list[Maker], list[Maker]]] = {
    "rec": ([valid_examples, carts], [cold_users]),
    "search": ([valid_examples], [cold_users, unseen_words, searches_by_name]),
    "made-up search": ([searches_for_choices], [searches_by_name]),
}


def _count(numbers: np.ndarray) -> int:
    return max(FEWEST, int(SHARE * len(numbers)))


def _word_folds(log: Log) -> list[set[int]]:
    return [{zlib.crc32(ascii(w).encode()) % WORD_FOLDS for w in words(q)} for q in log.queries]
