"""Save a ranker in a folder, and find and open it again."""

from pathlib import Path

from hypersar.data.forgotten import Forgotten
from hypersar.ranking.ranker import Ranker
from hypersar.storage.container import MANIFEST, read_groups, read_manifest, write_groups
from hypersar.storage.groups import from_groups, to_groups
from hypersar.storage.migrations import MODEL
from hypersar.util.errors import HypersarError
from hypersar.util.terminal import resume_command

MODEL_FOLDER, RANKS_FILE = "model", "ranks.parquet"


def save_ranker(ranker: Ranker, folder: Path, like: Path | None = None) -> None:
    """As `write_groups`."""
    write_groups(folder, to_groups(ranker), MODEL, like)


def forgotten_in(folder: Path) -> Forgotten:
    """Return whom a folder's model has forgotten, even if its data files are damaged."""
    return Forgotten(*(_listed_in(folder, "forgotten", name) for name in ("people", "sessions")))


def removed_in(folder: Path) -> frozenset[str]:
    """Return the items that were removed from a folder's model, even if its files are damaged."""
    return _listed_in(folder, "removed", "items")


def _listed_in(folder: Path, group: str, name: str) -> frozenset:
    try:
        return frozenset(read_manifest(folder)["groups"][group][name]["value"])
    except (KeyError, TypeError):
        return frozenset()


def load_ranker(path: Path) -> Ranker:
    return from_groups(read_groups(find_model(path), MODEL))


def model_folder(path: Path) -> Path:
    """Return where the model of a saved model's or a run's path is, or would be."""
    is_run = not (path / MANIFEST).is_file() and (path / MODEL_FOLDER / MANIFEST).is_file()
    return path / MODEL_FOLDER if is_run else path


def find_model(path: Path) -> Path:
    """As `model_folder`, for a model that must be there."""
    if not ((folder := model_folder(path)) / MANIFEST).is_file():
        hint = "Give a saved model or a run folder."
        if (path / "config.yaml").is_file():
            hint = f"Its run did not finish: {resume_command(path)}"
        raise HypersarError(f"There is no model in {path}. {hint}")
    return folder
