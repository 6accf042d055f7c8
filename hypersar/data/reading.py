"""How a model's files were read, so that later ones are read the same way."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import pandas as pd

from hypersar.util.settings import DataSettings

LAST_ITEMS = 20
KEPT_SETTINGS = (
    *("columns", "item_columns", "format", "item_format", "time_format"),
    *("min_rating", "negative", "neutral", "anonymous", "exact_ids", "nulls", "lists"),
)


@dataclass(frozen=True)
class Layout:
    """What a table showed of itself.

    `roles` gives the column that each role had, of all its `columns`. `decimal` is "point" or
    "comma". `times` is the order of a date's parts, such as "dmy", or "plain" for mere numbers.
    `min_rating` is the lowest rating that is a like. Those three are None until cells show them.
    """

    roles: dict[str, str] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)
    decimal: str | None = None
    times: str | None = None
    min_rating: float | None = None

    def completed_by(self, later: "Layout") -> "Layout":
        """Add what only a later table has shown."""
        return Layout(
            later.roles | self.roles,
            self.columns or later.columns,
            self.decimal or later.decimal,
            self.times or later.times,
            later.min_rating if self.min_rating is None else self.min_rating,
        )


UNKNOWN_LAYOUT = Layout()


@dataclass(frozen=True)
class Reading:
    """The user's settings, and the layouts of the log and the catalogue.

    `last_items` are the last ids of the whole catalogue's file, which a cut export would lack.
    """

    settings: DataSettings = field(default_factory=DataSettings)
    log: Layout = UNKNOWN_LAYOUT
    catalogue: Layout = UNKNOWN_LAYOUT
    last_items: list[str] = field(default_factory=list)

    def with_catalogue(self, layout: Layout, names: pd.Series) -> "Reading":
        """Record a whole catalogue's layout, and the last of its ids."""
        return replace(self, catalogue=layout, last_items=names.tail(LAST_ITEMS).tolist())

    def as_json(self) -> dict[str, Any]:
        values = asdict(self)
        return values | {"settings": {name: values["settings"][name] for name in KEPT_SETTINGS}}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Reading":
        usual = DataSettings()
        given = {
            name: replace(getattr(usual, name), **value) if isinstance(value, dict) else value
            for name, value in values["settings"].items()
        }
        layouts = Layout(**values["log"]), Layout(**values["catalogue"])
        return cls(DataSettings(**given), *layouts, values["last_items"])
