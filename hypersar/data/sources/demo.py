"""The generated record shop of `hypersar.data.demo`."""

from dataclasses import replace

from hypersar.data.dataset import Dataset
from hypersar.data.demo import generate, generate_purchases, generate_tastes
from hypersar.data.readers.targets import describe_types
from hypersar.data.sources.table import from_frame
from hypersar.util.settings import DataSettings

OPTIONS = ("shop", "columns", "anonymous", "target")
NOTE = "The demo data is generated: its listeners, bands and tags are made up."


def load(settings: DataSettings) -> Dataset:
    has_events = settings.shop and settings.columns.event is not None
    make = generate if has_events else generate_purchases if settings.shop else generate_tastes
    target = (settings.target or ["purchase"]) if has_events else settings.target
    as_a_table = replace(settings, shop=DataSettings.shop, target=target)
    dataset = from_frame(*make(), as_a_table)
    return replace(dataset, notes=[NOTE, *describe_types(dataset.log, {})])
