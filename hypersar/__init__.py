"""Joint personalised search and recommendation."""

import os
from typing import TYPE_CHECKING, Any

from hypersar.util.errors import HypersarError

if TYPE_CHECKING:
    from pathlib import Path

    from hypersar.api.model import Model
    from hypersar.data.readers.frames import Source

__all__ = ["HypersarError", "fit", "load"]
__version__ = "0.3.0"

# PyTorch reads these as it loads. OpenMP's idle threads would spin for milliseconds, which is
# ruinous on a busy machine, and huge pages halve an epoch on a large log.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")
if os.path.exists("/sys/kernel/mm/transparent_hugepage"):  # noqa: PTH110
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def fit(
    frame: "Source | None",
    *,
    items: "Source | None" = None,
    columns: dict[str, str | None] | None = None,
    epochs: int | None = None,
    settings: dict[str, Any] | None = None,
    verbose: bool = True,
    **choices: Any,
) -> "Model":
    """Fit a model on every row of a log of `item` and maybe `user`, `query` and `time`.

    The log is a pandas or Polars DataFrame, an Arrow table, a DuckDB relation, or a path.
    `items` has `item`, `title`, `description` and any attributes; with it, the log may be None.
    `columns` gives your names for any of these.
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


def load(path: "str | Path") -> "Model":
    """Open a saved model or a run folder."""
    from hypersar.api.model import Model

    return Model.load(path)
