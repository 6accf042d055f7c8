"""Data sets. Each is a module here with a `load` function, and a YAML in `conf/data/`."""

import importlib

from hypersar.data.dataset import Dataset
from hypersar.util.settings import DataSettings


def load_dataset(settings: DataSettings) -> Dataset:
    return importlib.import_module(f"{__name__}.{settings.loader}").load(settings)
