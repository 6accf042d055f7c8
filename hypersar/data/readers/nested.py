"""Fields inside a column of records, which are named with dots: `event.object.id`."""

from collections.abc import Sequence

import pandas as pd

from hypersar.data.readers.header import column_key


def with_nested_fields(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Replace each column of records that one of the `names` reaches into by its fields."""
    wanted = set(map(column_key, names)).difference(map(column_key, frame.columns))
    for name, column in frame.items():
        prefix = f"{column_key(name)}."
        if inside := sorted(key for key in wanted if key.startswith(prefix)):
            if column.isna().all():
                return with_nested_fields(
                    frame.drop(columns=name).assign(**dict.fromkeys(inside)), names
                )
            # As objects, large whole numbers stay exact beside missing ones.
            records = [cell if isinstance(cell, dict) else {} for cell in column.tolist()]
            fields = pd.DataFrame(records, frame.index, dtype=object).add_prefix(prefix)
            if len(fields.columns):
                flat = pd.concat([frame.drop(columns=name), fields], axis=1)
                return with_nested_fields(flat, names)
    return frame
