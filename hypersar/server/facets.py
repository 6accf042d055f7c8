"""The attributes as a page offers them: what there is to filter by, and each item's values."""

import math
from typing import Any

from hypersar.data.catalogue import Catalogue

VALUES_OFFERED = 200


def facets(catalogue: Catalogue) -> list[dict[str, Any]]:
    """Describe each attribute by the items that are listed."""
    found = []
    for name, kind in catalogue.attributes.items():
        items, values = catalogue.values(name)
        uses = values.filter(catalogue.listed[items]).to_pandas().value_counts()
        facet = {"name": name, "kind": kind, "distinct": len(uses)}
        if kind == "text":
            facet["values"] = sorted(uses.index[:VALUES_OFFERED], key=str.casefold)
        elif kind == "number":
            numbers = list(filter(math.isfinite, uses.index))
            facet |= {"min": min(numbers, default=None), "max": max(numbers, default=None)}
        found.append(facet)
    return found


def attributes_of(catalogue: Catalogue, item: int) -> dict[str, Any]:
    values = {name: catalogue.columns[name][item].as_py() for name in catalogue.attributes}
    return {name: value for name, value in values.items() if _is_json(value)}


def _is_json(value: Any) -> bool:
    return math.isfinite(value) if isinstance(value, float) else value is not None
