"""The present visit: the items that go with it, by co-occurrence within the log's visits."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hypersar.data.events import NO_SESSION
from hypersar.data.log import MIN_PEOPLE, Log
from hypersar.signals.base import Signal, Sources
from hypersar.signals.batch import LONGEST_HISTORY, Batch, Context
from hypersar.signals.candidates import Hits
from hypersar.signals.estimates import LONG_DAYS, decayed_weights
from hypersar.signals.feature import Feature
from hypersar.signals.neighbours import item_knn
from hypersar.signals.wording import chosen_or_bought
from hypersar.util.sparse import count_pairs

VISIT_LENGTH = Feature("visit length", "log of the number of entries in the present visit")
IN_VISIT = Feature("in visit", "how often it is in the present visit")
TOGETHER = Feature(
    "together",
    "cosine over visits' target events with the present visit",
    prior=16,
    retrieves=True,
    reason="Often {verb} with {title}",
    reason_above=0.02,
)
LATELY_TOGETHER = Feature(
    f"together, {LONG_DAYS} days", "the same, with time decay", 16, retrieves=True
)
SEEN_TOGETHER = Feature("seen together", "the same, over events of any type", retrieves=True)


@dataclass
class Visit(Signal):
    """Item-by-item cosines over visits, and each item's number of `visits` with a target event."""

    tag = "visit"
    features = (VISIT_LENGTH, IN_VISIT, TOGETHER, LATELY_TOGETHER, SEEN_TOGETHER)
    together: sp.csr_array
    lately: sp.csr_array | None
    seen: sp.csr_array | None
    visits: np.ndarray
    verb: str

    @classmethod
    def fit(cls, sources: Sources) -> "Visit | None":
        log = sources.log
        if not log.has_sessions:
            return None
        chosen, lately, seen = _visit_items(log, log.is_target), None, None
        if log.dated:
            decayed = _visit_items(log, log.is_target, decayed_weights(log, LONG_DAYS))
            lately = item_knn(decayed, decayed)
        if not log.is_target.all():
            every = _visit_items(log, np.ones(len(log), bool))
            seen = item_knn(every, every)
        verb = chosen_or_bought(log.events.target or log.events.names)
        return cls(item_knn(chosen, chosen), lately, seen, chosen.sum(axis=0), verb)

    def retrieve(self, batch: Batch) -> Hits:
        matrices = {TOGETHER: self.together, LATELY_TOGETHER: self.lately, SEEN_TOGETHER: self.seen}
        pooled = batch.visit.pooled()
        hits = {one: pooled @ matrix for one, matrix in matrices.items() if matrix is not None}
        return hits | {IN_VISIT: batch.visit.summed()}

    def compute(self, batch: Batch, items: np.ndarray) -> dict[Feature, np.ndarray]:
        return {VISIT_LENGTH: np.log1p(batch.visit.sizes)[:, None]}

    def reason(self, feature: Feature, context: Context, item: int, titles: np.ndarray) -> str:
        """Name the visit's item that it goes with most, if several visits have had both."""
        history = context.history
        own = np.unique(history.items[history.session == context.session][-LONGEST_HISTORY:])
        cosines = self.together[own][:, [item]].toarray()[:, 0]
        # Undoing the cosine's norms leaves a sum to which no visit adds as much as 1.
        is_often = cosines * np.sqrt(self.visits[own] * self.visits[item]) > MIN_PEOPLE - 1
        best = own[(cosines * is_often).argmax()]
        title = titles[best] or "an item of this visit"
        return feature.reason.format(verb=self.verb, title=title) if is_often.any() else ""


def _visit_items(log: Log, kept: np.ndarray, weights: np.ndarray | None = None) -> sp.csr_array:
    """Return visits by items: 1, or the root of a row's weight, for each item of each visit."""
    rows = pd.DataFrame({"user": log.user, "session": log.session, "item": log.item})
    rows = rows[kept & (log.session != NO_SESSION)].drop_duplicates()
    visits = rows.groupby(["user", "session"], sort=False)
    # A visit with n items makes n² pairs.
    some = (visits.cumcount() < LONGEST_HISTORY).to_numpy()
    places, visit = rows.index[some].to_numpy(), visits.ngroup().to_numpy()[some]
    values = None if weights is None else np.sqrt(weights[places])
    return count_pairs(visit, log.item[places], (visits.ngroups, len(log.items)), values)
