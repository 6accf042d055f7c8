"""One whole run: read, fit, save, evaluate."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hypersar.api.replacing import without_forgotten
from hypersar.api.update import without_items
from hypersar.data.dataset import Dataset
from hypersar.data.sources import load_dataset
from hypersar.evaluation.held_out import assemble, compare
from hypersar.evaluation.replay import Replay
from hypersar.experiments.folder import RunFolder
from hypersar.experiments.tracking import Curves, require_tensorboard
from hypersar.models.baselines import counts
from hypersar.ranking.ranker import Ranker
from hypersar.storage.model_folder import save_ranker
from hypersar.text.keyphrases import read_keyphrase_list
from hypersar.training.device_stage import on_device
from hypersar.training.distributed import Processes
from hypersar.training.epochs import Epochs
from hypersar.training.fit import announce, select_and_fit
from hypersar.training.fitting import SCORED_PART, Fitting
from hypersar.util.errors import HypersarError
from hypersar.util.files import atomic
from hypersar.util.settings import Settings

logger = logging.getLogger(__name__)


def run(
    settings: Settings, values: dict[str, Any], folder: RunFolder, processes: Processes
) -> dict[str, Any]:
    """Train, from the folder's checkpoint if it has one. `values` is the resolved config."""
    if settings.keyphrases.path is not None:
        read_keyphrase_list(Path(settings.keyphrases.path))
    if settings.track:
        require_tensorboard()
    dataset = read_dataset(settings)
    if settings.eval != "none" and not dataset.size_of(SCORED_PART[settings.eval]):
        raise HypersarError(
            f"No row is left for {settings.eval} ({dataset.summary()}). Choose another "
            "data.split, or eval=none to fit on every row."
        )
    with ExitStack() as stack:
        if processes.leads:
            stack.enter_context(folder.locked())
            folder.begin(values, dataset)
            stack.enter_context(_logging_to(folder.log))
        announce(dataset)
        logger.info("Training on %s.", processes.device)
        start = time.perf_counter()
        fitting = Fitting(settings, dataset, Epochs(settings.train, processes, folder.checkpoint))
        progress, curves = fitting.epochs.progress, None
        if settings.track and processes.leads:
            curves = stack.enter_context(closing(Curves(folder.curves, values, progress.history)))
            fitting.epochs.listeners.append(curves.add)
        earlier = sum(record["seconds"] for record in progress.history)
        ranker, plan = select_and_fit(fitting)
        fitted = time.perf_counter()
        if processes.leads:
            # Held-out rows are ranked among the items of their time, discontinued ones too.
            save_ranker(without_items(ranker, dataset.discontinued), folder.model)
        saved = time.perf_counter()
        metrics = {} if settings.eval == "none" else _score(fitting, ranker, folder)
        metrics["timing"] = {
            "epoch_seconds": [record["seconds"] for record in progress.history],
            "train_seconds": earlier + fitted - start,
            "embed_seconds": fitting.embed_seconds,
            "eval_seconds": time.perf_counter() - saved,
        }
        metrics |= {"chosen_on_valid": plan.options, "signal_gains": plan.gains}
        metrics |= {
            "about": ranker.about,
            "split": dataset.fingerprint(),
            "split_by": dataset.split,
        }
        metrics |= {"shows_seen": ranker.shows_seen, "history": progress.history}
        if curves:
            curves.finish(metrics)
        if processes.leads:
            folder.finish(metrics)
    return metrics


def read_dataset(settings: Settings) -> Dataset:
    return without_forgotten(load_dataset(settings.data), settings.data)


def held_out_rows(dataset: Dataset, last_fitted: int, scored: int) -> Replay:
    """Rows between the fitted and the scored ones serve as history."""
    later = (dataset.part > last_fitted) & (dataset.part <= scored)
    return Replay(dataset.log.take(later), dataset.part[later] == scored)


def _score(fitting: Fitting, ranker: Ranker, folder: RunFolder) -> dict[str, Any]:
    settings, dataset, processes = fitting.settings, fitting.dataset, fitting.epochs.processes
    replay = held_out_rows(dataset, fitting.last_part, SCORED_PART[settings.eval])
    ranks, summary = _evaluate(ranker, replay, processes)
    if processes.leads:
        with atomic(folder.ranks) as draft:
            ranks.to_parquet(draft)
    metrics = {settings.eval: summary, "repeat_rows": int(ranks["is_repeat"].sum())}
    if not dataset.published and settings.model_name != counts.Model.tag:
        text = replace(settings.text, correct_spelling=True)
        plain = replace(
            settings, model_name="counts", model_options=counts.Options(), signals=[], text=text
        )
        job = Fitting(plain, dataset, Epochs(settings.train, processes), ranker.index)
        baseline = select_and_fit(job)[0]
        theirs, metrics["counts"] = _evaluate(baseline, replay, processes)
        metrics["against_counts"] = compare(ranks, theirs)
    return metrics


def _evaluate(
    ranker: Ranker, replay: Replay, processes: Processes
) -> tuple[pd.DataFrame, dict[str, Any]]:
    own = np.arange(processes.rank, len(replay), processes.size)
    ranked = replay.rank(on_device(ranker, processes.device), own)
    return assemble(ranker, replay, processes.gather(ranked))


@contextmanager
def _logging_to(path: Path) -> Iterator[None]:
    handler, package = logging.FileHandler(path, encoding="utf-8"), logging.getLogger("hypersar")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    package.addHandler(handler)
    try:
        yield
    finally:
        package.removeHandler(handler)
        handler.close()
