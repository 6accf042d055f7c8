"""Replace the model in a folder, and go back. Whom the folder has forgotten stays forgotten."""

import logging
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from hypersar.api.update import without_items, without_people
from hypersar.data.dataset import Dataset
from hypersar.data.forgotten import Forgotten
from hypersar.ranking.ranker import Ranker
from hypersar.storage.container import MANIFEST, copy_groups, replacing_groups
from hypersar.storage.groups import to_groups
from hypersar.storage.migrations import MODEL
from hypersar.storage.model_folder import (
    MODEL_FOLDER,
    RANKS_FILE,
    find_model,
    forgotten_in,
    load_ranker,
    model_folder,
    removed_in,
    save_ranker,
)
from hypersar.util.errors import HypersarError
from hypersar.util.files import atomic, held
from hypersar.util.settings import DataSettings

logger = logging.getLogger(__name__)
PREVIOUS = ".previous"


def forgotten_by(folder: Path) -> Forgotten:
    """The earlier model has the same record, in case the present one's is damaged."""
    return forgotten_in(folder) | forgotten_in(folder / PREVIOUS)


def without_forgotten(dataset: Dataset, settings: DataSettings) -> Dataset:
    """Leave out the people whom the model that `data.forgotten` names has forgotten."""
    if settings.forgotten is None:
        return dataset
    if not ((folder := model_folder(Path(settings.forgotten))) / MANIFEST).exists():
        raise HypersarError(
            f"data.forgotten names {folder}, which holds no model, so forgotten people would be "
            "fitted. Correct it, or leave it out if no model is live yet."
        )
    return dataset.without(forgotten_by(folder))


def without_removed(ranker: Ranker, folder: Path) -> Ranker:
    """Remove from a model the items that have been removed from a folder's."""
    removed = removed_in(folder)
    return replace(without_items(ranker, removed), removed=ranker.removed | removed)


def model_in(folder: Path) -> Ranker | None:
    """Return the model that a save would replace, if there is one and it opens."""
    if not (folder / MANIFEST).is_file():
        return None
    try:
        return load_ranker(folder)
    except HypersarError as error:
        logger.warning("The model that is there cannot be compared with, or kept: %s", error)
        return None


def replace_model(folder: Path, new: Ranker, old: Ranker | None) -> Ranker:
    """Save `new`, keep `old` for a rollback, and return what was saved. It needs the lock.

    The new model goes live last, so a full disk leaves the live model as it was.
    """
    previous = folder / PREVIOUS
    forgotten = forgotten_by(folder) | new.histories.forgotten
    if old is not None and forgotten.digests:
        # The old model may know of sessions of theirs that the new one holds only signed out.
        forgotten = old.histories.users_of(forgotten)[1]
    new = without_people(new, forgotten)
    forgotten = new.histories.forgotten
    with replacing_groups(folder, to_groups(new), MODEL) as (earlier, is_changed):
        _anonymise_ranks(folder, new)
        is_stale = previous.exists() and not forgotten <= forgotten_in(previous)
        if old is not None and (is_changed or is_stale):
            _keep_previous(folder, old, earlier, forgotten)
    # What is there would be two models old, or hold someone who is now forgotten.
    if old is None and previous.exists():
        shutil.rmtree(previous)
    return new


def _keep_previous(folder: Path, old: Ranker, manifest: Any, forgotten: Forgotten) -> None:
    if (kept := without_people(old, forgotten)) is old:
        copy_groups(folder, manifest, folder / PREVIOUS)
    else:
        save_ranker(kept, folder / PREVIOUS, like=folder)


def save(ranker: Ranker, folder: Path) -> None:
    with held(folder):
        replace_model(folder, ranker, model_in(folder))


def roll_back(path: Path) -> Ranker:
    """Swap a folder's model with the one before it, and return that. Removed items stay out."""
    folder = find_model(path)
    with held(folder):
        if not (folder / PREVIOUS / MANIFEST).is_file():
            raise HypersarError(f"{path} holds no earlier model to go back to.")
        earlier = without_removed(load_ranker(folder / PREVIOUS), folder)
        return replace_model(folder, earlier, model_in(folder))


def _anonymise_ranks(folder: Path, ranker: Ranker) -> None:
    """Blank forgotten people in the ranks of the run that a model's folder belongs to, if any.

    The rows keep their ranks, so that the run's report still pairs with others.
    """
    forgotten = ranker.histories.forgotten
    runs = {
        path.parent for path in (folder.absolute(), folder.resolve()) if path.name == MODEL_FOLDER
    }
    for path in (run / RANKS_FILE for run in runs if forgotten.digests):
        if not path.is_file():
            continue
        ranks = pd.read_parquet(path)
        is_gone = forgotten.covers(ranks["user"])
        if "session" in ranker.reading.log.roles:
            # The file has no sessions, so any signed-out query that the model lacks may be theirs.
            is_gone |= (ranks["user"] == "") & ~ranks["query"].isin(ranker.log.queries)
        if is_gone.any():
            for name in ("user", "query"):
                ranks[name] = ranks[name].astype(str).mask(is_gone, "").astype("category")
            with atomic(path) as draft:
                ranks.to_parquet(draft)
