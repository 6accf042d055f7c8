"""Data sets. Each has a YAML in `conf/data/`, and a module here with `load` and its `OPTIONS`."""

import importlib
import pkgutil

from hypersar.data.dataset import Dataset
from hypersar.util.settings import DataSettings, require


def load_dataset(settings: DataSettings) -> Dataset:
    known = [module.name for module in pkgutil.iter_modules(__path__)]
    require(settings.loader in known, f"data.loader must be one of {', '.join(known)}")
    source = importlib.import_module(f"{__name__}.{settings.loader}")
    settings.refuse_others(source.OPTIONS)
    return source.load(settings)
