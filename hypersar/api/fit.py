"""Fit on a DataFrame, with no run folder: the work behind `hypersar.fit`."""

from typing import Any

import pandas as pd

from hypersar.api.hydra_config import GROUPS, RUN_KEYS, compose_config, resolve, to_settings
from hypersar.data.sources.table import from_frame
from hypersar.ranking.ranker import Ranker
from hypersar.training.distributed import Processes
from hypersar.training.fit import Fitting, announce
from hypersar.training.stopping import Stages
from hypersar.util.errors import HypersarError
from hypersar.util.terminal import show_progress


def fit_frame(
    frame: pd.DataFrame, items: pd.DataFrame | None, values: dict[str, Any], verbose: bool
) -> Ranker:
    if not isinstance(frame, pd.DataFrame):
        raise HypersarError(f"fit takes a pandas DataFrame, not a {type(frame).__name__}.")
    if refused := values.keys() & {"data", "data.path", "eval", *RUN_KEYS}:
        raise HypersarError(
            f"fit uses every row and writes no run folder, so it takes no {refused.pop()}. "
            "Use `hypersar train data=table` for that."
        )
    groups = [f"{group}={values.pop(group)}" for group in GROUPS if group in values]
    settings = to_settings(resolve(compose_config(["data=table", "eval=none", *groups], values)))
    show_progress(verbose)
    processes = Processes.alone(settings.device)
    dataset = from_frame(frame, items, settings.data)
    announce(dataset)
    return Fitting(settings, Stages(settings.train, processes)).fit(dataset)
