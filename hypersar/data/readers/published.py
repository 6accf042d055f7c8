"""Read one file of a public data set, whose format is fixed."""

from pathlib import Path
from typing import Any

import pandas as pd

from hypersar.util.errors import HypersarError


def read_published(path: Path, columns: dict[str, str], **options: Any) -> pd.DataFrame:
    """Read the named columns with the given types. No text counts as a missing value."""
    try:
        return pd.read_csv(path, usecols=list(columns), dtype=columns, na_filter=False, **options)
    except (OSError, ValueError) as error:
        raise HypersarError(
            f"Could not read the columns {', '.join(columns)} from {path}: {error}"
        ) from error
