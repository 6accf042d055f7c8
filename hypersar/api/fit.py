"""Fit on a DataFrame, with no run folder: the work behind `hypersar.fit`."""

from typing import Any

import pandas as pd

from hypersar.api.hydra_config import GROUPS, RUN_KEYS, compose_config, resolve, to_settings
from hypersar.api.model import Model
from hypersar.api.replacing import without_forgotten
from hypersar.data.sources.table import from_frame
from hypersar.training.distributed import Processes
from hypersar.training.epochs import Epochs
from hypersar.training.fit import announce, select_and_fit
from hypersar.training.fitting import Fitting
from hypersar.util.errors import HypersarError
from hypersar.util.terminal import progress_shown


def fit_frame(
    frame: pd.DataFrame | None, items: pd.DataFrame | None, values: dict[str, Any], verbose: bool
) -> Model:
    if not isinstance(frame, pd.DataFrame | None):
        raise HypersarError(f"fit takes a pandas DataFrame, not a {type(frame).__name__}.")
    if refused := values.keys() & {"data", "data.path", "eval", "track", *RUN_KEYS}:
        raise HypersarError(
            f"fit uses every row and writes no run folder, so it takes no {refused.pop()}. "
            "Use `hypersar train data=table` for that."
        )
    # A class of another package stands for its tag.
    chosen = {group: values.pop(group) for group in GROUPS if group in values}
    groups = [f"{group}={getattr(choice, 'tag', choice)}" for group, choice in chosen.items()]
    settings = to_settings(resolve(compose_config(["data=table", "eval=none", *groups], values)))
    processes = Processes.alone(settings.device)
    with progress_shown(verbose):
        dataset = without_forgotten(from_frame(frame, items, settings.data), settings.data)
        announce(dataset)
        return Model(
            select_and_fit(Fitting(settings, dataset, Epochs(settings.train, processes)))[0]
        )
