"""Which items answer a query, as against standing in where nothing does, and which it names."""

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
# A search names an item, and finds it even for someone who has it, from these values on.
NAMING = {"name": 1.0, "meant start": 0.25, "meant letters": 0.6}
NAMING_WORDS = 0.6


def answers(evidence: dict[str, Evidence], items: np.ndarray) -> np.ndarray:
    """`items` has a line for each request of the evidence."""
    found = np.zeros(items.shape, bool)
    for name in ANSWERING.keys() & evidence.keys():
        found |= evidence[name].at(items) > ANSWERING[name]
    return found


def are_named(evidence: dict[str, Evidence], items: np.ndarray) -> np.ndarray:
    """As `answers`. Words that are only in an item's attributes describe it, and do not name it."""
    found = evidence["meant words"].at(items) >= NAMING_WORDS
    found &= evidence["of title"].at(items) > 0
    for name, least in NAMING.items():
        found |= evidence[name].at(items) >= least
    return found
