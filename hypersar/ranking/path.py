"""request → context → eligible items → signals → blend → critiques → top k.

Python, the command, the server, stopping, the blend's fit and evaluation all come through here.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TypeVar

import numpy as np

from hypersar.critiquing.base import Critique, State
from hypersar.ranking.matching import answers, are_named
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Request
from hypersar.signals.base import Evidence
from hypersar.signals.context import Context, Contexts
from hypersar.text.queries import Query
from hypersar.util.cores import in_threads
from hypersar.util.errors import HypersarError
from hypersar.util.lines import Lines
from hypersar.util.top import LEFT_OUT, NOTHING, top_of_lines

T = TypeVar("T")
SCORES_AT_ONCE, BLOCK_SIZES = 2_000_000, (24, 192)
REMEMBERED_QUERIES = 10_000
WORST_RANK_OF_A_NAME = 3
Asked = tuple[int, Request, Query]


@dataclass
class Block:
    """Requests of one kind, their `places` among all that were asked, and a line of scores each.

    `owners` gives the signal of each kind of evidence.
    """

    ranker: Ranker
    places: Sequence[int]
    requests: Sequence[Request]
    contexts: Contexts
    evidence: dict[str, Evidence]
    owners: dict[str, str]
    scores: np.ndarray

    def lines(self, name: str) -> Lines | None:
        return found if isinstance(found := self.evidence.get(name), Lines) else None

    def state(self, line: int) -> State:
        return State.begin(self.contexts.each[line].user, self.scores[line].copy())


def in_blocks(
    ranker: Ranker, requests: Iterable[Request], finish: Callable[[Block], T]
) -> Iterator[T]:
    """Score the requests a block at a time, and yield what `finish` makes of each block."""
    return in_threads(lambda asked: finish(_scored(ranker, asked)), _grouped(ranker, requests))


def score_one(ranker: Ranker, request: Request) -> Block:
    return _scored(ranker, [(0, request, ranker.reader.read(request.query))])


def block_size(ranker: Ranker) -> int:
    return int(np.clip(SCORES_AT_ONCE // len(ranker.items), *BLOCK_SIZES))


def _grouped(ranker: Ranker, requests: Iterable[Request]) -> Iterator[list[Asked]]:
    size, read = block_size(ranker), lru_cache(REMEMBERED_QUERIES)(ranker.reader.read)
    waiting: dict[bool, list[Asked]] = {}
    for place, request in enumerate(requests):
        query = read(request.query)
        waiting.setdefault(query.is_search, []).append((place, request, query))
        if len(waiting[query.is_search]) == size:
            yield waiting.pop(query.is_search)
    yield from waiting.values()


def _scored(ranker: Ranker, asked: list[Asked]) -> Block:
    places, requests, queries = zip(*asked, strict=True)
    contexts = Contexts(list(map(ranker.context, requests, queries)), ranker.items)
    evidence: dict[str, Evidence] = {}
    owners: dict[str, str] = {}
    for tag, signal in ranker.signals.items():
        if signal is not None and ranker.index is not None:
            evidence |= (given := signal.ask(contexts, ranker.index))
            owners |= dict.fromkeys(given, tag)
    scores = _model_scores(ranker, contexts.each)
    block = Block(ranker, places, requests, contexts, evidence, owners, scores)
    ranker.blend.add_evidence(scores, evidence)
    _leave_out(block)
    ranker.blend.reorder(scores, evidence, contexts)
    _keep_names_in_sight(block)
    for line, request in enumerate(requests):
        if len(request.like) or len(request.dislike):
            critiques = critiques_of(ranker, request)
            scores[line] = ranker.critiquer("default").apply(block.state(line), critiques).scores
    return block


def _model_scores(ranker: Ranker, contexts: Sequence[Context]) -> np.ndarray:
    """Where the model can tell nothing of a request, popularity stands in for it."""
    scorer, shape = ranker.scorer, (len(contexts), len(ranker.items))
    if scorer is None:
        return np.zeros(shape, np.float32)
    scores = np.ascontiguousarray(scorer.scores(contexts), np.float32)
    if added := shape[1] - scores.shape[1]:
        scores = np.hstack([scores, scores.min(axis=1, keepdims=True).repeat(added, axis=1)])
    for line, context in zip(scores, contexts, strict=True):
        if not (scorer.is_personal(context) or scorer.understands(context)):
            line[:] = ranker.log_popularity
    return scores


def _leave_out(block: Block) -> None:
    ranker, scores = block.ranker, block.scores
    hidden = list(map(partial(_hidden, ranker), block.requests, block.contexts.each))
    if "name" in block.evidence:
        padded = np.full((len(hidden), max(map(len, hidden))), NOTHING, np.int64)
        for own, items in zip(padded, hidden, strict=True):
            own[: len(items)] = items
        named = zip(block.requests, hidden, are_named(block.evidence, padded), strict=True)
        hidden = [
            items if request.include_seen is False else items[~is_named[: len(items)]]
            for request, items, is_named in named
        ]
    barred: dict[tuple[int, ...], np.ndarray] = {}
    for line, request in enumerate(block.requests):
        scores[line, hidden[line]] = LEFT_OUT
        # The requests of a batch share their filters.
        key = id(request.where or None), id(request.allow), id(request.deny)
        if key not in barred:
            barred[key] = ranker.filters.barred(request)
        scores[line, barred[key]] = LEFT_OUT


def _hidden(ranker: Ranker, request: Request, context: Context) -> np.ndarray:
    rejected = np.array(ranker.histories.rejected.get(request.user or "", ()), np.int64)
    shows_seen = ranker.returns if request.include_seen is None else request.include_seen
    return rejected if shows_seen else np.concatenate([rejected, context.past.items])


def _keep_names_in_sight(block: Block) -> None:
    """Show the item with just the name searched for, even if that is mostly a description.

    Only results that answer the query too may stay ahead of it.
    """
    if (names := block.lines("name")) is None or not len(names.values):
        return
    best = top_of_lines(block.scores, WORST_RANK_OF_A_NAME)
    gives_way = ~answers(block.evidence, best)
    gives_way[:, -1] = True
    for line in np.unique(names.rows):
        scores, items = block.scores[line], names.columns_of(line)
        item, other = items[scores[items].argmax()], best[line, gives_way[line].argmax()]
        if other not in (NOTHING, item) and LEFT_OUT < scores[item] <= scores[other]:
            scores[item] = np.nextafter(scores[other], np.float32(np.inf))


def critiques_of(ranker: Ranker, request: Request) -> list[Critique]:
    keyphrases = ranker.keyphrases
    liked, disliked = (
        dict.fromkeys(map(keyphrases.number, names)) for names in (request.like, request.dislike)
    )
    if both := disliked.keys() & liked.keys():
        name = keyphrases.names[both.pop()]
        raise HypersarError(f"{name!r} is both liked and disliked. Leave one out.")
    return [Critique(keyphrase, keyphrase in liked) for keyphrase in liked | disliked]
