"""Replace the model in a folder, and go back. Whom the folder has forgotten stays forgotten."""

import logging
import shutil
from pathlib import Path
from typing import Any

import pandas as pd

from hypersar.api.update import without_people
from hypersar.data.dataset import Dataset
from hypersar.data.forgotten import Forgotten
from hypersar.ranking.ranker import Ranker
from hypersar.storage.container import MANIFEST, copy_groups, read_manifest, replacing_groups
from hypersar.storage.groups import to_groups
from hypersar.storage.migrations import MODEL
from hypersar.storage.model_folder import (
    MODEL_FOLDER,
    RANKS_FILE,
    find_model,
    forgotten_in,
    load_ranker,
    model_folder,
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
        logger.warning("There is no model in %s yet, so nobody is left out as forgotten.", folder)
    return dataset.without(forgotten_by(folder))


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
    """Save `new`, keep `old` for a rollback, and return what was saved. It needs the lock."""
    previous = folder / PREVIOUS
    new = without_people(new, forgotten_by(folder))
    forgotten = new.histories.forgotten
    with replacing_groups(folder, to_groups(new), MODEL) as earlier:
        if folder.name == MODEL_FOLDER:
            _anonymise_ranks(folder.parent / RANKS_FILE, forgotten)
        is_stale = previous.exists() and forgotten_in(previous) != forgotten
        if is_stale or earlier != read_manifest(folder):
            _keep_previous(folder, old, earlier, forgotten)
    return new


def _keep_previous(folder: Path, old: Ranker | None, manifest: Any, forgotten: Forgotten) -> None:
    previous = folder / PREVIOUS
    try:
        if old is not None:
            if (kept := without_people(old, forgotten)) is old:
                copy_groups(folder, manifest, previous)
            else:
                save_ranker(kept, previous, like=folder)
            return
    except OSError as error:
        logger.warning("The earlier model could not be kept for a rollback: %s", error)
    # What is there may be two models old, or hold someone who is now forgotten.
    if previous.exists():
        shutil.rmtree(previous)


def save(ranker: Ranker, folder: Path) -> None:
    with held(folder):
        replace_model(folder, ranker, model_in(folder))


def roll_back(path: Path) -> Ranker:
    """Swap a folder's model with the one before it, and return that."""
    folder = find_model(path)
    with held(folder):
        if not (folder / PREVIOUS / MANIFEST).is_file():
            raise HypersarError(f"{path} holds no earlier model to go back to.")
        return replace_model(folder, load_ranker(folder / PREVIOUS), model_in(folder))


def _anonymise_ranks(path: Path, forgotten: Forgotten) -> None:
    """A run's held-out rows keep their ranks, so that its report still pairs with others."""
    if not (forgotten.digests and path.is_file()):
        return
    ranks = pd.read_parquet(path)
    if (is_gone := forgotten.covers(ranks["user"])).any():
        for name in ("user", "query"):
            ranks[name] = ranks[name].astype(str).mask(is_gone, "").astype("category")
        with atomic(path) as draft:
            ranks.to_parquet(draft)
