"""The best item whose title or id is the query is never below third, nor below one that does not
match, unless a critique or the request's own rules move it.

That holds even for a title that is mostly searched for as a description, such as "Jazz".
"""

from dataclasses import replace

import numpy as np

from hypersar.signals.candidates import Candidates
from hypersar.signals.matches import Matches
from hypersar.signals.text import NAME
from hypersar.util.top import EXCLUDED, top_of_rows

WORST_PLACE = 3


def lift_exact_titles(candidates: Candidates, matches: Matches) -> Candidates:
    if NAME not in candidates.hits or not len(candidates.hits[NAME].everywhere().values):
        return candidates
    items, scores = candidates.items, candidates.scores.copy()
    rows, best = np.arange(len(items)), top_of_rows(scores, WORST_PLACE)
    leading = np.take_along_axis(items, best, axis=1)
    gives_way = ~matches.at(leading)
    gives_way[:, -1] = True
    bar = scores[rows, best[rows, gives_way.argmax(axis=1)]]
    named = np.where(candidates.hits[NAME].at(items) > 0, scores, EXCLUDED)
    own = named.argmax(axis=1)
    is_low = (named[rows, own] > EXCLUDED) & (named[rows, own] < bar)
    scores[rows[is_low], own[is_low]] = np.nextafter(bar[is_low], np.float32(np.inf))
    return replace(candidates, scores=scores)
