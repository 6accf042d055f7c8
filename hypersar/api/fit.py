"""Fit on a DataFrame, with no run folder: the work behind `hypersar.fit`."""

from typing import Any

from hypersar.api.hydra_config import GROUPS, RUN_KEYS, compose_config, resolve, to_settings
from hypersar.api.model import Model
from hypersar.api.replacing import without_forgotten
from hypersar.api.update import without_items
from hypersar.data.readers.frames import Source
from hypersar.data.sources.table import from_frame
from hypersar.training.distributed import Processes
from hypersar.training.epochs import Epochs
from hypersar.training.fit import announce, select_and_fit
from hypersar.training.fitting import Fitting
from hypersar.util.errors import HypersarError
from hypersar.util.terminal import progress_shown


def fit_frame(
    frame: Source | None, items: Source | None, values: dict[str, Any], verbose: bool
) -> Model:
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
        ranker = select_and_fit(Fitting(settings, dataset, Epochs(settings.train, processes)))[0]
        return Model(without_items(ranker, dataset.discontinued))
