"""Each item's text as the analyser reads it, kept so that an update reads only what changed."""

import numpy as np
import pyarrow as pa

from hypersar.data.arrays import overwritten
from hypersar.data.catalogue import Catalogue
from hypersar.text.analyser import Analyser
from hypersar.text.attributes import labels
from hypersar.text.terms import compact, names, terms

ITEMS_AT_ONCE = 20_000
TEXTS = pa.list_(pa.string())
# The terms of the title, and of the other text; the title as one string; and the item's names.
DOCUMENT = pa.struct({"title": TEXTS, "others": TEXTS, "compact": pa.string(), "names": TEXTS})


def documents_of(catalogue: Catalogue, analyser: Analyser) -> pa.StructArray:
    """Return a DOCUMENT for each item. One that is not listed has no text."""
    parts = np.array_split(np.arange(len(catalogue)), len(catalogue) // ITEMS_AT_ONCE + 1)
    return pa.concat_arrays([_read(catalogue.take(some), analyser) for some in parts])


def with_changes(
    documents: pa.StructArray, catalogue: Catalogue, changed: np.ndarray, analyser: Analyser
) -> pa.StructArray:
    """Read the `changed` items again. If their text is the same, so is what is returned."""
    read, added = documents_of(catalogue.take(changed), analyser), len(catalogue) - len(documents)
    if not added and read.equals(documents.take(changed)):
        return documents
    return overwritten(pa.concat_arrays([documents, pa.nulls(added, DOCUMENT)]), changed, read)


def _read(catalogue: Catalogue, analyser: Analyser) -> pa.StructArray:
    readable, found = analyser.readable(catalogue), []
    texts = readable.titles, readable.texts("description"), labels(readable).lists()
    for title, description, values, is_listed in zip(*texts, catalogue.listed, strict=True):
        own = terms(title) if is_listed else []
        others = terms(" ".join([description, *values])) if is_listed else []
        named = sorted(names(title, own)) if own else []
        found.append((analyser.item_terms(own), analyser.item_terms(others), compact(own), named))
    return pa.array(found, DOCUMENT)
