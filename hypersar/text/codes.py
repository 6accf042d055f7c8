"""What finds one item however it is spaced or cased: its id, a barcode, or a part number."""

import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from hypersar.data.catalogue import Catalogue
from hypersar.text.tokenise import normalise

SHORTEST_CODE, SHORTEST_BARCODE, LONGEST_CODE = 5, 8, 40
# Between digits, a point or a stroke makes another number.
SEPARATORS, DIGIT = re.compile(r'[\s\-_"]|(?<!\d)[./]|[./](?!\d)'), re.compile(r"\d")


def code(text: str) -> str:
    """Return the spelling that all ways to type a code share, or "" if the text is no code.

    >>> code("AB-77210-X"), code("0 12345 67890 5"), code("X-Men")
    ('ab77210x', '12345678905', '')
    """
    bare = SEPARATORS.sub("", normalise(text))
    if not (SHORTEST_CODE <= len(bare) <= LONGEST_CODE and DIGIT.search(bare)):
        return ""
    # One barcode is printed at several lengths, and a column of numbers has lost its zeros.
    return bare.lstrip("0") if bare.isdigit() and len(bare) >= SHORTEST_BARCODE else bare


def item_codes(catalogue: Catalogue) -> Iterator[tuple[str, int]]:
    """Yield each item's codes, but for an id that is spelt as its code already."""
    for item, name in enumerate(catalogue.ids.names):
        if (spelt := code(name) or name.lower()) != name:
            yield spelt, item
    for attribute, kind in catalogue.attributes.items():
        items, values = catalogue.values(attribute)
        counts = pc.value_counts(values)
        is_own = pc.is_in(
            values, counts.field("values").filter(pc.equal(counts.field("counts"), 1))
        )
        own = items[is_own.to_numpy(zero_copy_only=False)].tolist()
        for item, text in zip(own, _texts(values.filter(is_own), kind), strict=True):
            if spelt := code(text):
                yield spelt, item


def possible_codes(catalogue: Catalogue) -> list[tuple[str, str, int]]:
    """Return each attribute, code and item, whether or not another item has the same value."""
    found = []
    for attribute, kind in catalogue.attributes.items():
        items, values = catalogue.values(attribute)
        texts = zip(_texts(values, kind), items.tolist(), strict=True)
        found += [(attribute, text, item) for text, item in texts if code(text)]
    return found


def _texts(values: pa.Array, kind: str) -> list[str]:
    if kind == "text":
        return values.to_pylist()
    least = 10 ** (SHORTEST_BARCODE - 1)
    return [
        f"{value:.0f}" if value >= least and value % 1 == 0 else "" for value in values.tolist()
    ]
