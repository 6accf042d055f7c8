"""The user ids that a few typed letters could stand for."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hypersar.ranking.completion import SUGGESTIONS
from hypersar.text.tokenise import normalise


class UserNames:
    """The exact name comes first, then names that start with the text, then those that hold it."""

    def __init__(self, names: np.ndarray, usage: np.ndarray) -> None:
        order = np.argsort(-usage, kind="stable")
        # A forgotten user's id is blank.
        self.order = order[names[order] != ""]
        self.names = pa.array(map(normalise, names), pa.large_string()).take(self.order)

    def __call__(self, text: str) -> list[int]:
        text = normalise(text).strip()
        at = pc.find_substring(self.names, text).to_numpy()
        exact = pc.equal(self.names, text).to_numpy(zero_copy_only=False)
        tiers = (exact, (at == 0) & ~exact, at > 0)
        places = np.concatenate([np.flatnonzero(tier)[:SUGGESTIONS] for tier in tiers])
        return self.order[places[:SUGGESTIONS]].tolist()
