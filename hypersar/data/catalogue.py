"""The optional table of items and their titles."""

from pathlib import Path

import pandas as pd

from hypersar.data.tables import read_table, select_columns
from hypersar.errors import HypersarError
from hypersar.settings import ColumnNames


def read_catalogue(source: str | pd.DataFrame | None, names: ColumnNames) -> pd.DataFrame:
    """Return `item` and `title`, each item once."""
    if source is None:
        return pd.DataFrame({"item": [], "title": []}, dtype=str)

    def read(item: str, title: str | None) -> pd.DataFrame:
        columns = {"item": item, "title": title}
        if isinstance(source, pd.DataFrame):
            return select_columns(source, columns, ("item", "title"), "The items frame")[0]
        return read_table(Path(source), columns, ("item", "title"))[0]

    try:
        table = read(names.item, names.title)
    except HypersarError:
        # The log's name for the item column need not be this table's.
        if names.item == "item":
            raise
        table = read("item", names.title)
    table = table.apply(lambda column: column.str.strip())
    table = table[table["item"] != ""].drop_duplicates()
    table = table[(table["title"] != "") | ~table["item"].duplicated(keep=False)]
    if (twice := table["item"].duplicated()).any():
        raise HypersarError(
            f"The items table gives {table['item'][twice].iloc[0]!r} more than one title."
        )
    return table
