"""Joint personalised search and recommendation."""

from typing import TYPE_CHECKING, Any

from hypersar.util.errors import HypersarError

if TYPE_CHECKING:
    from pathlib import Path

    import pandas as pd

    from hypersar.ranking.ranker import Ranker

__all__ = ["HypersarError", "fit", "load"]
__version__ = "0.1.0"


def fit(
    frame: "pd.DataFrame",
    *,
    items: "pd.DataFrame | None" = None,
    columns: dict[str, str | None] | None = None,
    epochs: int | None = None,
    settings: dict[str, Any] | None = None,
    verbose: bool = True,
    **choices: Any,
) -> "Ranker":
    """Fit a model on every row of a log with the columns `user`, `item` and optionally `query`.

    `items` has the columns `item` and `title`. `columns` gives your names for any of these.
    `choices` are `model`, `emb`, `recipe`, `seed` and `device`, as for `hypersar train`, and
    `settings` holds any of its other keys, such as `{"model.dim": 32}`.

    >>> import pandas as pd
    >>> log = pd.DataFrame({"user": ["ann", "ann", "bo"], "item": ["tea", "jam", "tea"]})
    >>> list(fit(log, verbose=False).recommend("bo")["item"])
    ['jam']
    """
    from hypersar.api.fit import fit_frame

    values: dict[str, Any] = {
        f"data.columns.{role}": name for role, name in (columns or {}).items()
    }
    values |= {} if epochs is None else {"train.epochs": epochs}
    return fit_frame(frame, items, {**choices, **values, **(settings or {})}, verbose)


def load(path: "str | Path") -> "Ranker":
    """Open a saved model or a run folder."""
    from hypersar.ranking.ranker import Ranker

    return Ranker.load(path)
