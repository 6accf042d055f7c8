"""Which of a log's ratings are too low to count as likes."""

import pandas as pd

from hypersar.util.errors import HypersarError

SCALE_TOPS = (1, 5, 10, 20, 100)
# People mostly rate what they like. A column with more low values than this is likely of counts.
MOST_LOW_SHARE, FEWEST_HIGH_SHARE = 2 / 3, 0.05


def is_unrated(ratings: pd.Series, least: float) -> pd.Series:
    """Return a mask of the zeros that stand for "not rated". `least` is the lowest like.

    Zero is a real rating on a scale of 0 and 1, and on one that has negative ratings.
    """
    return (ratings == 0) & (least > 1)


def middle_of_scale(ratings: pd.Series) -> float | None:
    """Return the middle of the ratings' scale, or None if they do not show one.

    >>> [middle_of_scale(pd.Series(some)) for some in ([1, 4, 5], [0, 7, 9], [0, 1], [-1, 1])]
    [2.5, 5.0, 0.5, 0.0]
    """
    if not (given := ratings.dropna()).any() or (given == 1).all():
        return None
    if -given.min() >= given.max() / 2:
        return 0.0
    top, rated = next((top for top in SCALE_TOPS if top >= given.max()), 0), given[given > 0]
    # A -1 for "unrated", or one stray 6 among stars, would otherwise move the middle.
    fits = top and given.min() >= 0 and (rated > top / 2).mean() > FEWEST_HIGH_SHARE
    if not fits or (rated < top / 2).mean() > MOST_LOW_SHARE:
        raise HypersarError(
            f"The ratings run from {ratings.min():g} to {ratings.max():g}, and it is not clear "
            "which of them are likes. Set data.min_rating to the lowest that is. If they are "
            "counts, set data.columns.weight to their column; to ignore them, set "
            "data.columns.rating=null."
        )
    return top / 2
