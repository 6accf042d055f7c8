"""How a model's files were read, so that later ones are read the same way."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from hypersar.util.settings import DataSettings

KEPT_SETTINGS = (
    *("columns", "item_columns", "format", "item_format", "time_format"),
    *("min_rating", "negative", "anonymous", "nulls", "lists"),
)


@dataclass(frozen=True)
class Layout:
    """What a table showed of itself.

    `roles` gives the column that each role had, of all its `columns`. `decimal` is "point" or
    "comma". `times` is the order of a date's parts, such as "dmy", or "plain" for mere numbers.
    Those two are None until a cell has shown them.
    """

    roles: dict[str, str] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)
    decimal: str | None = None
    times: str | None = None

    def completed_by(self, later: "Layout") -> "Layout":
        """Add what only a later table has shown."""
        return Layout(
            later.roles | self.roles,
            self.columns or later.columns,
            self.decimal or later.decimal,
            self.times or later.times,
        )


UNKNOWN_LAYOUT = Layout()


@dataclass(frozen=True)
class Reading:
    """The user's settings, and the layouts of the log and the catalogue."""

    settings: DataSettings = field(default_factory=DataSettings)
    log: Layout = UNKNOWN_LAYOUT
    catalogue: Layout = UNKNOWN_LAYOUT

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
        return cls(DataSettings(**given), Layout(**values["log"]), Layout(**values["catalogue"]))
