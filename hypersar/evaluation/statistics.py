"""Is one model better than another on the same held-out rows?"""

import numpy as np
from scipy import stats


def paired_test(ours: np.ndarray, theirs: np.ndarray, users: np.ndarray) -> dict[str, float]:
    """Test the mean difference of two [seeds, rows] arrays. `users` gives each row's user.

    One user's rows rise and fall together, so the error is clustered by user. Where there are
    several seeds their variance is added, with Welch-Satterthwaite degrees of freedom.
    The effect size is Cohen's d of the users' mean differences.
    """
    gains = ours.mean(axis=0) - theirs.mean(axis=0)
    _, user, sizes = np.unique(users, return_inverse=True, return_counts=True)
    mean, totals, count = (
        gains.mean() if len(gains) else np.nan,
        np.bincount(user, gains),
        len(sizes),
    )
    result = {"difference": mean, "95% half-width": np.nan, "effect size": np.nan, "p": np.nan}
    if count < 2:
        return result
    clustered = np.square(totals - mean * sizes).sum() * count / (count - 1) / len(gains) ** 2
    parts = [(clustered, count - 1)] + [
        (side.mean(axis=1).var(ddof=1) / len(side), len(side) - 1)
        for side in (ours, theirs)
        if len(side) > 1
    ]
    if not (variance := sum(part for part, _ in parts)):
        return result | {"95% half-width": 0.0, "p": float(mean == 0)}
    t = stats.t(variance**2 / sum(part**2 / freedom for part, freedom in parts))
    means = totals / sizes
    return result | {
        "95% half-width": t.ppf(0.975) * variance**0.5,
        "effect size": means.mean() / (means.std(ddof=1) or np.nan),
        "p": 2 * t.sf(abs(mean) / variance**0.5),
    }


def holm(p: np.ndarray) -> np.ndarray:
    """Adjust p-values for their number, by Holm's step-down method. NaN stays NaN."""
    count = np.isfinite(p).sum()
    order, adjusted = np.argsort(p)[:count], np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(count, 0, -1)).clip(max=1)
    return adjusted
