"""Items that go with those in the history: chosen by the same people, after them, or before."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
import scipy.sparse as sp

from hypersar.data.log import Log
from hypersar.data.timeline import Timeline, visits
from hypersar.signals.base import Evidence, PerRequest, Signal, Sources
from hypersar.signals.context import REMEMBERED, Contexts
from hypersar.text.index import TextIndex
from hypersar.util.lines import as_table, best_of_product, table_of_best
from hypersar.util.sparse import count_pairs, scale_rows
from hypersar.util.top import top_of_lines

KEPT_EACH = 100
MOMENTS_APART, FADING = 8, 0.7
# EASE inverts a dense matrix of the users or of the items, whichever are fewer.
EASE_SIDE, EASE_ITEMS, EASE_RIDGE, ITEMS_AT_ONCE = 5_000, 50_000, 150.0, 1024


@dataclass
class Neighbours(Signal):
    """Each table is items by items, and keeps the strongest few of each line."""

    tag = "neighbours"
    alike: sp.csr_array
    after: sp.csr_array | None
    before: sp.csr_array | None
    regressed: sp.csr_array | None

    @classmethod
    def count(cls, sources: Sources) -> "Neighbours | None":
        log = visits(sources.log)
        timeline = Timeline.of(log)
        if np.diff(timeline.starts).max(initial=0) < 2:
            return None
        rows = timeline.rows
        # A person with n items makes n² pairs.
        rows = rows[timeline.starts[log.user[rows] + 1] - np.arange(len(rows)) <= 2 * REMEMBERED]
        shape = len(log.users), len(log.items)
        chosen = count_pairs(
            log.user[rows], log.item[rows], shape, log.relative_weight[rows]
        ).sqrt()
        after, before = _in_time(log, timeline) if timeline.moment.any() else (None, None)
        return cls(_alike(chosen), after, before, _ease(chosen.sign()))

    def evidence(self, contexts: Contexts, index: TextIndex) -> dict[str, Evidence]:
        length = np.log1p(np.diff(contexts.chosen.starts)).astype(np.float32)
        found: dict[str, Evidence] = {"history length": PerRequest(length)}
        found["alike"] = contexts.overall @ self.alike
        if self.regressed is not None:
            found["regressed"] = contexts.overall @ self.regressed
        if self.after is not None and self.before is not None:
            found["alike lately"] = contexts.recent @ self.alike
            found["after the last"] = contexts.last @ self.after
            found["before the last"] = contexts.last @ self.before
            found["after"] = contexts.recent @ self.after
            found["before"] = contexts.recent @ self.before
            if self.regressed is not None:
                found["regressed lately"] = contexts.recent @ self.regressed
        return found


def _alike(chosen: sp.csr_array) -> sp.csr_array:
    """A cosine over people, in which someone who chose much says less about each pair."""
    damping = sp.diags_array((chosen.sum(axis=0) + 1) ** -0.5)
    return best_of_product((chosen @ damping).T, scale_rows(chosen, 0.5) @ damping, KEPT_EACH)


def _in_time(log: Log, timeline: Timeline) -> tuple[sp.csr_array, sp.csr_array]:
    opens, moment = np.unique(timeline.opens, return_inverse=True)
    rows, count = timeline.rows, len(opens)
    weights = np.sqrt(log.relative_weight[rows] / timeline.size)
    baskets = count_pairs(moment, log.item[rows], (count, len(log.items)), weights)
    later = sp.csr_array((count, count), dtype=np.float32)
    for apart in range(1, MOMENTS_APART + 1):
        second = np.flatnonzero(timeline.moment[opens] >= apart)
        later += FADING ** (apart - 1) * count_pairs(second - apart, second, (count, count))
    baskets = baskets @ sp.diags_array((baskets.sum(axis=0) + 1) ** -0.5)
    after, before = (
        best_of_product(baskets.T, way @ baskets, KEPT_EACH) for way in (later, later.T)
    )
    return after, before


def _ease(seen: sp.csr_array) -> sp.csr_array | None:
    """The largest weights of I - P / diag P, where P = (XᵀX + λI)⁻¹ ∝ I - Xᵀ(XXᵀ + λI)⁻¹X."""
    used = np.flatnonzero(seen.sum(axis=0))
    x = seen[np.diff(seen.indptr) > 1][:, used]
    if not 1 < min(x.shape) <= EASE_SIDE or len(used) > EASE_ITEMS:
        return None
    by_items, items = x.shape[1] <= x.shape[0], sp.csr_array(x.T)
    gram = (items @ x if by_items else x @ items).toarray()
    gram[np.diag_indices(len(gram))] += EASE_RIDGE
    inverse = scipy.linalg.inv(gram, overwrite_a=True)
    spans = [slice(n, n + ITEMS_AT_ONCE) for n in range(0, len(used), ITEMS_AT_ONCE)]
    if by_items:
        diagonal = inverse.diagonal()
    else:
        diagonal = 1 - np.concatenate(
            [(items[s] * (items[s] @ inverse)).sum(axis=1) for s in spans]
        )
    parts = []
    for span in spans:
        weights = (-inverse[span] if by_items else (items[span] @ inverse) @ x) / diagonal
        np.fill_diagonal(weights[:, span], 0)
        best = top_of_lines(weights, KEPT_EACH)
        values = np.take_along_axis(weights, best, axis=1)
        parts.append(table_of_best(np.where(values > 0, used[best], -1), values, seen.shape[1]))
    places = count_pairs(used, np.arange(len(used)), (seen.shape[1], len(used)))
    return as_table(places @ sp.vstack(parts))
