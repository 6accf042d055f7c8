"""The generated record shop of `hypersar.data.demo`."""

from dataclasses import replace

from hypersar.data.dataset import Dataset
from hypersar.data.demo import generate, generate_tastes
from hypersar.data.sources.table import from_frame
from hypersar.util.settings import DataSettings

OPTIONS = ("shop", "columns", "anonymous")
NOTE = "The demo data is generated: its listeners, bands and tags are made up."


def load(settings: DataSettings) -> Dataset:
    frames = generate() if settings.shop else generate_tastes()
    as_csr = replace(settings, shop=DataSettings.shop)
    return replace(from_frame(*frames, as_csr), notes=[NOTE])
