"""The two ways to hold rows out: a fifth of each user's to test, and a fifth to valid."""

import numpy as np

from hypersar.data.log import TEST, TRAIN, VALID, Log


def split_by_pair(log: Log, seed: int) -> np.ndarray:
    """Shuffle each user's distinct items. All rows of a (user, item) pair go together."""
    pairs, pair_of_row = np.unique(log.pair, return_inverse=True)
    shuffled = np.random.default_rng(seed).random(len(pairs))
    return _hold_out_last(pairs // len(log.items), shuffled)[pair_of_row]


def split_by_time(log: Log, time: np.ndarray) -> np.ndarray:
    """Hold out each user's latest rows. Rows of the same moment keep the log's order."""
    return _hold_out_last(log.user, time)


def _hold_out_last(user: np.ndarray, key: np.ndarray) -> np.ndarray:
    order = np.lexsort((key, user))
    counts = np.bincount(user)
    from_end = np.empty(len(user), np.int64)
    from_end[order] = counts.cumsum()[user[order]] - 1 - np.arange(len(user))
    fifth = (counts // 5)[user]
    return np.select([from_end < fifth, from_end < 2 * fifth], [TEST, VALID], TRAIN)
