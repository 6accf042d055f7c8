"""The optional table of items: ids, titles, descriptions and attributes."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from hypersar.data.ids import as_ids
from hypersar.data.readers.delimited import column_key
from hypersar.data.readers.frames import as_text, read_chunks
from hypersar.util.errors import HypersarError
from hypersar.util.settings import DataSettings

BOOLEANS = {"true": True, "false": False}


def read_catalogue(source: str | pd.DataFrame | None, settings: DataSettings) -> pa.Table | None:
    """Return `item`, each once, and the other columns in the types that a `Catalogue` holds."""
    if source is None:
        return None
    names = settings.columns
    keys = [settings.item_columns.item] if settings.item_columns.item else [names.item, "item"]
    if not isinstance(source, pd.DataFrame):
        source = pd.concat(read_chunks(Path(source), keys[:1]), ignore_index=True)
    frame = source.rename(columns=column_key)
    key = next((key for key in map(column_key, keys) if key in frame), None)
    if key is None:
        raise HypersarError(
            f"The items table has no column {keys[0]!r}. Its columns are: {', '.join(frame)}. "
            "Rename one, or set data.item_columns.item."
        )
    roles = {column_key(names.title): "title", column_key(names.description): "description"}
    frame = frame.rename(columns=roles | {key: "item"})
    frame = frame.assign(item=as_text(frame["item"]).str.strip())
    return items_table(frame[frame["item"] != ""])


def items_table(frame: pd.DataFrame) -> pa.Table:
    """Type the columns of a frame whose `item` is text already."""
    if "title" in frame:
        titles = as_text(frame["title"]).str.strip()
        frame = frame.assign(title=titles)[(titles != "") | ~frame["item"].duplicated(keep=False)]
        distinct = frame[["item", "title"]].drop_duplicates()["item"]
        if (twice := distinct.duplicated()).any():
            raise HypersarError(
                f"The items table gives {distinct[twice].iloc[0]!r} more than one title."
            )
    frame = frame.drop_duplicates("item")
    return pa.table({name: _typed(name, frame[name]) for name in frame if name})


def _typed(name: str, column: pd.Series) -> pa.Array:
    cells = column.astype(object)
    if cells.map(pd.api.types.is_list_like).any():
        lists = [[text for text in as_ids(cell) if text] for cell in cells]
        return pa.array(lists, pa.list_(pa.string()))
    texts = as_text(cells).str.strip().replace("", None)
    if name not in ("item", "title", "description"):
        if texts.dropna().str.lower().isin(BOOLEANS).all():
            return pa.array(texts.str.lower().map(BOOLEANS), pa.bool_(), from_pandas=True)
        if (numbers := pd.to_numeric(texts, errors="coerce")).count() == texts.count():
            return pa.array(numbers.astype(float), pa.float64(), from_pandas=True)
    return pa.array(texts.astype(object), pa.string(), from_pandas=True)
