"""Navigational intent: how often a search's words are in the text of the item that is chosen.

"rock" is far more often a description than a name, and "radiohead" the other way round.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

from hypersar.data.log import Log
from hypersar.signals.estimates import shrunk
from hypersar.text.index import TextIndex, place_in, starting_with
from hypersar.text.terms import compact, terms
from hypersar.util.sparse import columns_of


@dataclass
class Tally:
    """For each key, its `searches`, and those `hits` whose chosen item has it in its text."""

    searches: Counter[str] = field(default_factory=Counter)
    hits: Counter[str] = field(default_factory=Counter)

    def add(self, key: str, searches: int, hits: int) -> None:
        self.searches[key] += searches
        self.hits[key] += hits

    def intents(self) -> dict[str, float]:
        """A word is taken for a name until the log shows otherwise."""
        return {key: shrunk(self.hits[key], count, 1) for key, count in self.searches.items()}


def tally_intent(log: Log, index: TextIndex, untraced: Mapping[str, int]) -> tuple[Tally, Tally]:
    """Return the tallies of each stem and of each whole query. An `untraced` search is no hit."""
    of_stems, of_names, chosen = Tally(), Tally(), log.query_counts

    @cache
    def having(term: str) -> set[int]:
        return {
            item for own in index.stems_of(term) for item in columns_of(index.has, own).tolist()
        }

    def add(text: str, searches: int, votes: dict[int, int]) -> None:
        spelt, has_all = terms(text), set(votes)
        for term in dict.fromkeys(index.analyser.query_terms(spelt)):
            hit = having(term).intersection(votes)
            of_stems.add(index.stem(term), searches, sum(votes[item] for item in hit))
            has_all &= hit
        named = index.named_item[starting_with(index.names, compact(spelt))].tolist()
        has_all |= votes.keys() & {*named, log.items.number(text)}
        of_names.add(compact(spelt), searches, sum(votes[item] for item in has_all))

    for number, text in enumerate(log.queries[1:], 1):
        span = slice(*chosen.indptr[number : number + 2])
        votes = dict(zip(chosen.indices[span].tolist(), map(int, chosen.data[span]), strict=True))
        add(text, sum(votes.values()), votes)
    for text, searches in untraced.items():
        add(text, searches, {})
    return of_stems, of_names


def intent_of_new_stems(of_stems: Tally, index: TextIndex) -> float:
    """By Good and Turing, the next new stem fares as those did that were searched for once."""
    once = (key for key, count in of_stems.searches.items() if count == 1)
    hits = [of_stems.hits[key] for key in once if place_in(index.stems, key) >= 0]
    return shrunk(sum(hits), len(hits), 1)
