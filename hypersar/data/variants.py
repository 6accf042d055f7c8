"""The variants of items, such as a shirt's sizes, each with its own price and stock."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa


@dataclass(frozen=True)
class Variants:
    """A table with one row for each variant of the items that have several.

    item: The number of each variant's item.
    columns: The attributes in which some item's variants differ. A cell is a list, or null.
    """

    item: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    columns: dict[str, pa.Array] = field(default_factory=dict)
