"""Which items answer a query, as against standing in where nothing does."""

import numpy as np

from hypersar.signals.base import Evidence

# An item answers a query if any of this evidence is above its value here.
ANSWERING = {
    "words": 0.5,
    "words clicked": 0.5,
    "meant letters": 0.5,
    "name": 0.0,
    "start": 0.0,
    "clicks": 0.0,
}


def answers(evidence: dict[str, Evidence], items: np.ndarray) -> np.ndarray:
    """`items` has a line for each request of the evidence."""
    found = np.zeros(items.shape, bool)
    for name in ANSWERING.keys() & evidence.keys():
        found |= evidence[name].at(items) > ANSWERING[name]
    return found
