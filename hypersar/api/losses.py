"""What a model lacks that the one it would replace has: the signs of a cut or broken export."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from hypersar.data.arrays import is_filled
from hypersar.data.catalogue import Catalogue
from hypersar.data.influence import is_counted
from hypersar.data.log import Log
from hypersar.data.readers.numbers import are_numbers
from hypersar.ranking.ranker import Ranker

# A loss is large from this share on. Losing a couple of anything is not.
LARGE_SHARE, FEW = 0.15, 2


def large_losses(old: Ranker, new: Ranker, removed: Sequence[str]) -> list[str]:
    """What was asked for is no loss: the items `removed`, and the people who are forgotten."""
    log = old.log.without(new.histories.forgotten.users_in(old.log)[0])
    catalogue = old.catalogue.without(old.items.known(removed))
    return [
        *(
            list(_of_rows(log.take(is_counted(log)), new.histories.counted))
            or _of_pairs(log, new.log)
        ),
        *(list(_of_items(catalogue, new.catalogue)) or _of_last_items(old, catalogue, new)),
    ]


def _of_last_items(old: Ranker, catalogue: Catalogue, new: Ranker) -> list[str]:
    """Report a catalogue that lacks the earlier file's last items, as one cut at a line end does.

    A file that ends in a new item was not cut there.
    """
    last = [name for name in old.reading.last_items if _lists(catalogue, name)][-FEW - 1 :]
    ends_in_new_item = any(old.items.number(name) < 0 for name in new.reading.last_items[-1:])
    if len(last) <= FEW or ends_in_new_item or any(_lists(new.catalogue, name) for name in last):
        return []
    return [f"the items at the end of the earlier catalogue, such as {last[-1]!r}"]


def _lists(catalogue: Catalogue, item: str) -> bool:
    return bool(catalogue.listed[catalogue.ids.known([item])].any())


def _of_rows(old: Log, new: Log) -> Iterator[str]:
    before, after = (
        {
            "rows": len(log),
            "searches": log.is_search.sum(),
            "rows with a user": (log.named_user >= 0).sum(),
            "rows with a date": len(log) * log.dated,
        }
        for log in (old, new)
    )
    losses = [
        loss for name in before for loss in _large(before[name] - after[name], before[name], name)
    ]
    # The others follow from a loss of rows.
    yield from losses[:1]


def _of_pairs(old: Log, new: Log) -> list[str]:
    """Report a log that lacks most of the old (user, item) pairs, as a scrambled export does."""
    is_named = old.named_user >= 0
    user = new.users.numbers(pd.Series(old.users.names))[old.user[is_named]]
    item = new.items.numbers(pd.Series(old.items.names))[old.item[is_named]]
    is_kept = (user >= 0) & (item >= 0) & pd.Series(user * len(new.items) + item).isin(new.pair)
    lost = int((~is_kept).sum())
    is_large = lost > max(FEW, len(is_kept) / 2)
    return [f"the user and item of {lost:,} of the {len(is_kept):,} rows"] if is_large else []


def _of_items(old: Catalogue, new: Catalogue) -> Iterator[str]:
    listed = np.flatnonzero(old.listed)
    now = listed if new.ids is old.ids else new.ids.numbers(pd.Series(old.ids.names[listed]))
    stays = (now >= 0) & new.listed[now]
    yield from _large((~stays).sum(), len(listed), "items")
    for name, column in old.columns.items():
        had = is_filled(column)[listed[stays]]
        was, kind = old.attributes.get(name), new.attributes.get(name)
        if name not in new.columns:
            yield from [f"the column {name!r}"] if had.any() else []
        elif was in ("number", "boolean") and kind not in (was, None):
            yield f"the {was} attribute {name!r}, which is now {kind}{_odd(new, name)}"
        elif had.sum() > len(had) / 2:
            # One that few items have, such as a sale price, may come and go.
            lost = had & ~is_filled(new.columns[name])[now[stays]]
            yield from _large(lost.sum(), had.sum(), f"values of {name!r}")


def _large(lost: int, had: int, what: str) -> list[str]:
    return [f"{lost:,} of the {had:,} {what}"] if lost > max(FEW, LARGE_SHARE * had) else []


def _odd(catalogue: Catalogue, name: str) -> str:
    """Point to a cell that keeps a column from being numbers."""
    items, values = catalogue.values(name)
    texts = values.to_pandas().astype(str)
    odd = np.flatnonzero(~are_numbers(texts))
    if not 0 < len(odd) < len(texts):
        return ""
    return f" (item {catalogue.ids.names[items[odd[0]]]!r} has {texts[odd[0]]!r})"
