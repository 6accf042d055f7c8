"""One whole run: read, fit, save, evaluate."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hypersar.api.hydra_config import to_settings
from hypersar.data.dataset import Dataset
from hypersar.data.sources import load_dataset
from hypersar.data.split import TEST, VALID
from hypersar.evaluation.held_out import evaluate
from hypersar.evaluation.metrics import summarise
from hypersar.experiments.folder import RunFolder
from hypersar.ranking.ranker import Ranker
from hypersar.text.keyphrases import read_keyphrase_list
from hypersar.training.distributed import Processes
from hypersar.training.fit import Fitting, announce
from hypersar.training.stopping import Stages
from hypersar.util.files import atomic

logger = logging.getLogger(__name__)


def run(values: dict[str, Any], folder: RunFolder, processes: Processes) -> dict[str, Any]:
    """Train as the resolved config `values` says, from the folder's checkpoint if it has one."""
    settings = to_settings(values)
    if settings.keyphrases.path is not None:
        read_keyphrase_list(Path(settings.keyphrases.path))
    dataset = load_dataset(settings.data)
    split = dataset.fingerprint()
    with ExitStack() as stack:
        if processes.leads:
            stack.enter_context(folder.locked())
            folder.begin(values, split)
            stack.enter_context(_logging_to(folder.log))
        announce(dataset)
        start = time.perf_counter()
        fitting = Fitting(settings, Stages(settings.train, processes, folder.checkpoint))
        earlier = sum(record["seconds"] for record in fitting.stages.progress.history)
        model = fitting.fit(dataset)
        fitted = time.perf_counter()
        metrics: dict[str, Any] = {}
        if settings.eval != "none":
            ranks = _evaluate(model, dataset, TEST if settings.eval == "test" else VALID, processes)
            metrics[settings.eval] = summarise(
                ranks["rank"].to_numpy(), ranks["is_search"].to_numpy()
            )
            metrics["repeat_rows"] = _tell_repeats(ranks, not dataset.published)
        history = fitting.stages.progress.history
        metrics["timing"] = {
            "epoch_seconds": [record["seconds"] for record in history],
            "train_seconds": earlier + fitted - start,
            "embed_seconds": fitting.embed_seconds,
            "eval_seconds": time.perf_counter() - fitted,
        }
        metrics["chosen_on_valid"] = fitting.stages.progress.choice
        metrics |= {"about": model.about, "split": split, "history": history}
        if processes.leads:
            model.save(folder.model)
            if settings.eval != "none":
                with atomic(folder.ranks) as draft:
                    ranks.to_parquet(draft)
            folder.finish(metrics)
    return metrics


def _evaluate(model: Ranker, dataset: Dataset, part: int, processes: Processes) -> pd.DataFrame:
    """Each process ranks the rows of its share of the users."""
    rows = dataset.only(part)
    owner = rows.user % processes.size
    shares = processes.gather(
        evaluate(model, rows.take(owner == processes.rank), not dataset.published)
    )
    original_order = np.argsort(np.argsort(owner, kind="stable"))
    return pd.concat(shares).iloc[original_order].reset_index(drop=True)


def _tell_repeats(ranks: pd.DataFrame, ranked: bool) -> int:
    if count := int(ranks["is_repeat"].sum()):
        fate = (
            "Each is ranked among all items, as with --include-seen."
            if ranked
            else "The published protocol masks seen items, so they count as misses."
        )
        logger.info("%d held-out rows return to an item that their user had. %s", count, fate)
    return count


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
