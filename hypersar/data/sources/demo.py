"""The generated record shop of `hypersar.data.demo`."""

from dataclasses import replace

from hypersar.data.dataset import Dataset
from hypersar.data.demo import generate, generate_tastes
from hypersar.data.sources.table import from_frame
from hypersar.util.settings import DataSettings

NOTE = "The demo data is generated: its listeners, bands and tags are made up."


def load(settings: DataSettings) -> Dataset:
    frames = generate() if settings.shop else generate_tastes()
    return replace(from_frame(*frames, settings), notes=[NOTE])
