"""Files in, numbered rows out. Each data set is a module with a `load` function."""

import importlib

from hypersar.data.log import Dataset
from hypersar.settings import DataSettings


def load_dataset(settings: DataSettings) -> Dataset:
    return importlib.import_module(f"{__name__}.{settings.loader}").load(settings)
