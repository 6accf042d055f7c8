"""How signals join the model: fixed weights for every item, then a learned order for the best."""

from dataclasses import dataclass, field
from typing import Any

import numba
import numpy as np

from hypersar.signals.base import Evidence, Likeness, PerItem
from hypersar.signals.context import Contexts
from hypersar.util.compiled import compiled
from hypersar.util.lines import Lines
from hypersar.util.top import LEFT_OUT, NOTHING, top_of_lines

# In the units of HyperSaR's scores, which are log odds. Valid rows correct them where they can.
STARTING_WEIGHTS = {
    "meant words": 6.0,
    "meant bm25": 16.0,
    "meant letters": 3.0,
    "meant name": 6.0,
    "meant start": 4.0,
    "clicks": 3.0,
    "recent clicks": 3.0,
    "latest clicks": 6.0,
    "clicks by new word": 12.0,
    "trend": 0.7,
    "surge": 0.3,
    "habit": 3.0,
    "one-off": -6.0,
}
# What stands in for the model of a catalogue that had no log to train on.
WITHOUT_A_MODEL = {"popularity": 1.0, "alike": 4.0, "same words": 4.0, "same attributes": 4.0}
CANDIDATES, SURE_PLACES = 128, 64
# How many candidates each kind of evidence may bring in.
DRAWS = {
    "bm25": 40,
    "letters": 15,
    "chosen lately": 40,
    "clicks": 10,
    "clicks nearby": 10,
    "regressed": 20,
    "after": 20,
    "alike": 20,
}
KINDS = ("rec", "search")
FIRST_INPUTS = ("first score", "first rank", "model score")
OF_THE_BEST = ", of the best"
FLOAT_STEP, SURELY_NAMED = 2e-7, 0.1


@dataclass
class Candidates:
    """`items` is [requests, places], padded with NOTHING. `inputs` has a line for each name."""

    items: np.ndarray
    first: np.ndarray
    names: list[str]
    inputs: np.ndarray

    @classmethod
    def draw(
        cls, scores: np.ndarray, evidence: dict[str, Evidence], weights: dict[str, float]
    ) -> "Candidates":
        if isinstance(crowd := evidence.get("in a crowd"), PerItem):
            # A mass of new items would take the candidates' places. Their first scores stand.
            scores = np.where(crowd.values > 0, np.float32(LEFT_OUT), scores)
        best = top_of_lines(scores, CANDIDATES)
        drawn = [
            lines.best(count, scores)[0]
            for name, count in DRAWS.items()
            if isinstance(lines := evidence.get(name), Lines)
        ]
        offered = np.concatenate([best[:, :SURE_PLACES], *drawn, best[:, SURE_PLACES:]], axis=1)
        items = _first_distinct(offered, best.shape[1], scores.shape[1])
        present = items != NOTHING
        first = np.where(present, np.take_along_axis(scores, items, axis=1), 0)
        sparse = [name for name, one in evidence.items() if isinstance(one, Lines)]
        dense = [name for name in evidence if name not in sparse]
        names = [*FIRST_INPUTS, *dense, *sparse, *(name + OF_THE_BEST for name in sparse)]
        inputs = np.empty((len(items), len(names), items.shape[1]), np.float32)
        model = first.copy()
        for place, name in enumerate([*dense, *sparse], len(FIRST_INPUTS)):
            inputs[:, place] = evidence[name].at(items)
            if name in weights:
                model -= np.float32(weights[name]) * inputs[:, place]
        _finish_inputs(inputs, first, model, present, len(sparse))
        return cls(items, first, names, inputs)


def select(inputs: np.ndarray, names: list[str], wanted: list[str]) -> np.ndarray:
    """Return the inputs that are wanted, with zeros for those that no signal gave."""
    if wanted == names:
        return inputs
    places = [names.index(name) if name in names else -1 for name in wanted]
    return inputs[:, places] * (np.array(places) >= 0)[:, None]


@dataclass
class Network:
    """Adds linear · x + outer · relu(inner x + bias) to the first score, for x within bounds."""

    names: list[str]
    low: np.ndarray
    high: np.ndarray
    linear: np.ndarray
    inner: np.ndarray
    bias: np.ndarray
    outer: np.ndarray

    def as_lists(self) -> dict[str, list]:
        return {name: np.asarray(part).tolist() for name, part in vars(self).items()}

    @classmethod
    def of_lists(cls, lists: dict[str, list]) -> "Network":
        arrays = {key: np.array(part, np.float32) for key, part in lists.items() if key != "names"}
        return cls(lists["names"], **arrays)

    def __call__(self, candidates: Candidates) -> np.ndarray:
        x = np.maximum(select(candidates.inputs, candidates.names, self.names), self.low[:, None])
        np.minimum(x, self.high[:, None], out=x)
        # A product for each request has one shape, and so one rounding, whatever the batch.
        hidden = self.inner @ x
        hidden += self.bias[:, None]
        return candidates.first + self.linear @ x + self.outer @ np.maximum(hidden, 0, out=hidden)


@dataclass
class Blend:
    """`networks` has one for each of KINDS that valid had enough rows of."""

    weights: dict[str, float] = field(default_factory=dict)
    networks: dict[str, Network] = field(default_factory=dict)

    def add_evidence(self, scores: np.ndarray, evidence: dict[str, Evidence]) -> None:
        for name, weight in self.weights.items():
            if isinstance(found := evidence.get(name), Lines | PerItem | Likeness):
                found.add_to(scores, weight)

    def reorder(
        self, scores: np.ndarray, evidence: dict[str, Evidence], contexts: Contexts
    ) -> None:
        """Deal the candidates' own scores out again, in the network's order.

        So scores keep one scale from the first item to the last, for any k and any critique.
        """
        if (network := self.networks.get(KINDS[contexts.is_search])) is not None:
            candidates = Candidates.draw(scores, evidence, self.weights)
            moved = movable(candidates, contexts)
            _deal(scores, candidates.items, moved, network(candidates).astype(np.float32))


def movable(candidates: Candidates, contexts: Contexts) -> np.ndarray:
    """Return which candidates the network orders.

    In a recommendation a new item keeps its place, as counts can only speak against it. So do all
    items for someone with no past, who gets what is popular. So does an item that its owner
    searches for by name, of which held-out rows may have no example.
    """
    moved = candidates.items != NOTHING
    if not contexts.is_search:
        moved &= np.array([len(context.past.items) > 0 for context in contexts.each])[:, None]
        if "new" in candidates.names:
            moved &= candidates.inputs[:, candidates.names.index("new")] == 0
    elif "meant name" in candidates.names:
        is_named = candidates.inputs[:, candidates.names.index("meant name")] > SURELY_NAMED**0.5
        if is_named.any():
            moved &= ~(is_named & (contexts.chosen.at(candidates.items) > 0))
    return moved


@compiled()
def _first_distinct(offered: np.ndarray, count: int, width: int) -> np.ndarray:
    items, taken = np.full((len(offered), count), NOTHING, np.int64), np.zeros(width, np.bool_)
    for line in range(len(offered)):
        size = 0
        for item in offered[line]:
            if size < count and item != NOTHING and not taken[item]:
                items[line, size], taken[item] = item, True
                size += 1
        for item in items[line, :size]:
            taken[item] = False
    return items


@numba.njit(inline="always")
def _places(values: np.ndarray, counted: np.ndarray, place: Any) -> Any:
    """Return how many counted values come before this one, with ties in their given order."""
    ahead, value = 0, values[place]
    for other in range(len(values)):
        before = (values[other] > value) | ((values[other] == value) & (other < place))
        ahead += counted[other] & before
    return ahead


@compiled()
def _finish_inputs(
    inputs: np.ndarray, first: np.ndarray, model: np.ndarray, present: np.ndarray, sparse: int
) -> None:
    """Fill in FIRST_INPUTS. Give sparse evidence as its root, and as a share of its best."""
    start, places = inputs.shape[1] - 2 * sparse, inputs.shape[2]
    for line in range(len(inputs)):
        best_model = np.float32(-1e30)
        for place in range(places):
            if present[line, place]:
                best_model = max(best_model, model[line, place])
        for place in range(places):
            here = present[line, place]
            inputs[line, 0, place] = first[line, place] - first[line, 0] if here else 0
            inputs[line, 1, place] = np.log1p(_places(first[line], present[line], place))
            inputs[line, 2, place] = model[line, place] - best_model if here else 0
        for number in range(start, start + sparse):
            values, best = inputs[line, number], np.float32(1e-12)
            for place in range(places):
                best = max(best, values[place])
            for place in range(places):
                inputs[line, number + sparse, place] = values[place] / best
                values[place] = np.sqrt(values[place])


@compiled()
def _deal(scores: np.ndarray, items: np.ndarray, moved: np.ndarray, merit: np.ndarray) -> None:
    held, slots = np.empty(items.shape[1], np.float32), np.empty(items.shape[1], np.float32)
    for line in range(len(items)):
        count = moved[line].sum()
        for place in range(len(held)):
            held[place] = scores[line, items[line, place]]
        for one in np.flatnonzero(moved[line]):
            rank = _places(held, moved[line], one)
            # Tied scores are parted, or the order among them would be lost.
            slots[rank] = held[one] + FLOAT_STEP * (1 + abs(held[one])) * (count - rank)
        for one in np.flatnonzero(moved[line]):
            scores[line, items[line, one]] = slots[_places(merit[line], moved[line], one)]
