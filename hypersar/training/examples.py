"""What the blend learns from: candidates for valid requests, and for those that valid lacks."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from hypersar.data.log import Log
from hypersar.evaluation.replay import Replay
from hypersar.ranking.blend import Candidates, movable, select
from hypersar.ranking.path import Block, in_blocks
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Request
from hypersar.signals.base import SIGNALS, Sources
from hypersar.text.tokenise import phrase, words
from hypersar.text.vocabulary import Vocabulary
from hypersar.util.lines import Lines
from hypersar.util.sparse import count_pairs, one_hot

MOST_REQUESTS = 20_000
NAME_SHARE, FEWEST_NAMES, SHORTEST_START = 0.05, 200, 5
WORD_FOLDS = 4


@dataclass
class Examples:
    """Requests that have a chosen item among their candidates, as in `Candidates`.

    `wanted` is each candidate's weight of rows. `rows` is the weight of all rows that were asked.
    `owners` gives the signal of each kind of evidence.
    """

    names: list[str]
    inputs: np.ndarray
    first: np.ndarray
    moved: np.ndarray
    wanted: np.ndarray
    rows: float
    owners: dict[str, str]

    def __len__(self) -> int:
        return len(self.first)

    def take(self, chosen: np.ndarray) -> "Examples":
        wanted = self.wanted[chosen]
        rows = self.rows * len(wanted) / len(self)
        parts = self.inputs[chosen], self.first[chosen], self.moved[chosen]
        return Examples(self.names, *parts, wanted, float(rows), self.owners)

    def select(self, names: list[str]) -> np.ndarray:
        return select(self.inputs, self.names, names)

    @classmethod
    def joined(cls, parts: list["Examples"]) -> "Examples":
        names = list(dict.fromkeys(name for part in parts for name in part.names))
        inputs = [part.select(names) for part in parts]
        owners = {name: tag for part in parts for name, tag in part.owners.items()}
        first, moved, wanted = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("first", "moved", "wanted")
        )
        rows = sum(part.rows for part in parts)
        return cls(names, np.concatenate(inputs), first, moved, wanted, rows, owners)


def valid_examples(
    ranker: Ranker, valid: Replay, numbers: np.ndarray, anonymous: bool = False
) -> Examples:
    valid.prepare(ranker, numbers)
    rows = valid.rows
    chosen = count_pairs(
        valid.request, rows.item, (len(valid), len(rows.items)), rows.relative_weight
    )
    requests = (Request(query=one.query) if anonymous else one for one in valid.requests(numbers))
    return _examples(ranker, requests, chosen[numbers])


def unseen_word_examples(ranker: Ranker, valid: Replay, numbers: np.ndarray) -> Iterator[Examples]:
    """Hide each share of the words from the log, and ask the valid searches that have no others.

    The rows stay, with no query: an item that a new word describes has seldom been searched for.
    """
    log = ranker.histories.counted
    reader = replace(ranker.reader, vocabulary=Vocabulary.empty(), guesser=None)
    logged, asked = _word_folds(log), _word_folds(valid.rows)
    tags = [tag for tag in ranker.signals if SIGNALS[tag].counts_searches]
    for fold in range(WORD_FOLDS):
        is_hidden = np.array([own == {fold} for own in asked])[valid.queries(numbers)]
        if is_hidden.any() and ranker.index is not None:
            is_kept = np.array([fold not in own for own in logged])[log.query]
            rest = replace(log, query=log.query * is_kept).take(np.arange(len(log)))
            sources = Sources(rest, ranker.index, ranker.returns)
            signals = ranker.signals | {tag: SIGNALS[tag].count(sources) for tag in tags}
            unaware = replace(ranker, reader=reader, signals=signals)
            yield valid_examples(unaware, valid, numbers[is_hidden])


def _word_folds(log: Log) -> list[set[int]]:
    return [{zlib.crc32(ascii(w).encode()) % WORD_FOLDS for w in words(q)} for q in log.queries]


def name_examples(ranker: Ranker, valid: Replay, numbers: np.ndarray) -> list[Examples]:
    """Search for items by title, by its start and by id, as a log of tags never does."""
    titles, rng = ranker.catalogue.titles, np.random.default_rng(0)
    odds = np.sqrt(1.0 + ranker.popularity.astype(float)) * (titles != "")
    if not odds.any():
        return []
    # However many items have no rows, most searches by name are for those that have.
    is_new = ranker.popularity == 0
    odds[is_new] *= min(1, odds[~is_new].sum() / max(odds[is_new].sum(), 1)) or 1
    count, logged = (
        max(FEWEST_NAMES, int(NAME_SHARE * len(numbers))),
        set(map(phrase, ranker.log.queries)),
    )
    items = rng.choice(len(titles), count, p=odds / odds.sum())
    requests, named = [], []
    for item, request in zip(items, valid.requests(rng.choice(numbers, count)), strict=True):
        title = titles[item]
        start = title[: max(SHORTEST_START, round(len(title) * rng.uniform(0.5, 1)))]
        text = rng.choice([title, start, ranker.items.names[item]], p=[0.5, 0.45, 0.05])
        if phrase(text) not in logged:
            asker = request if rng.random() < 0.5 else Request()
            requests.append(replace(asker, query=str(text)))
            named.append(item)
    return [_examples(ranker, requests, one_hot(np.array(named), len(titles)))] if named else []


def _examples(ranker: Ranker, requests: Iterable[Request], chosen: sp.csr_array) -> Examples:
    def finish(block: Block) -> Examples:
        candidates = Candidates.draw(block.scores, block.evidence, ranker.blend.weights)
        moved, own = movable(candidates, block.contexts), chosen[list(block.places)]
        wanted = Lines.of_matrix(own).at(candidates.items) * moved
        kept = wanted.any(axis=1)
        # Half precision halves the memory, and is finer than any weight can tell.
        parts = candidates.inputs[kept].astype(np.float16), candidates.first[kept], moved[kept]
        return Examples(candidates.names, *parts, wanted[kept], float(own.sum()), block.owners)

    return Examples.joined(list(in_blocks(ranker, requests, finish)))
