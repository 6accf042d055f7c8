"""Let `key=value` take paths and names as they are typed, though Hydra's grammar would not."""

from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from hypersar.api.hydra_config import PATH_KEYS

# Keys, or groups of them, whose values are text even if they look like a number or a sweep.
TEXT_KEYS = {
    *("out", *PATH_KEYS, "emb.name", "emb.query_prefix", "emb.document_prefix"),
    *("data.time_format", "data.columns", "data.item_columns"),
    *(
        f"data.{group}.{key}"
        for group in ("format", "item_format")
        for key in ("separator", "sheet")
    ),
}
SWEEP_FLAGS = {"-m", "--multirun", "hydra.mode=MULTIRUN"}


def as_typed(arguments: list[str]) -> list[str]:
    """Quote each value that Hydra would refuse or alter.

    >>> as_typed(["data.path=clicks (1).csv", "out=1e3", "seed=1e3"])
    ["data.path='clicks (1).csv'", "out='1e3'", 'seed=1e3']
    """
    sweeps = not SWEEP_FLAGS.isdisjoint(arguments)
    return [_as_typed(argument, sweeps) for argument in arguments]


def _as_typed(argument: str, sweeps: bool) -> str:
    key, _, value = argument.partition("=")
    name = key.lstrip("+")
    if TEXT_KEYS.isdisjoint([name, name.rpartition(".")[0]]) or _is_meant(value, sweeps):
        return argument
    choices = value.split(",") if sweeps and not Path(value).exists() else [value]
    quoted = (QuotedString(text, Quote.single).with_quotes() for text in choices)
    return f"{key}={','.join(quoted)}"


def _is_meant(value: str, sweeps: bool) -> bool:
    """Whether Hydra reads the text as it stands, or the user wrote it for Hydra."""
    try:
        override = OverridesParser.create().parse_override(f"key={value}")
    except HydraException:
        return False
    if override.is_sweep_override():
        return sweeps
    read = override.value()
    is_escaped = isinstance(read, str) and "\\" in value and not Path(value).exists()
    return (
        read == value or read is None or isinstance(read, dict) or value[0] in "'\"" or is_escaped
    )
