"""Keep the newest sound model of each folder live."""

import hashlib
import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hypersar.experiments.differences import settings_of
from hypersar.experiments.folder import RunFolder
from hypersar.server.served import Served
from hypersar.storage.container import MANIFEST
from hypersar.storage.model_folder import MODEL_FOLDER, find_model, load_ranker
from hypersar.util.memory import release_memory

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Live:
    """A request takes this once, so that its whole answer is one model's."""

    served: Served
    folder: Path
    settings: dict[str, Any]
    version: str
    saved_at: datetime
    live_since: datetime


class Watched:
    """A folder, and the model from it that is `live`. A link is followed anew each time."""

    def __init__(self, path: Path) -> None:
        self.path, self._seen = path, _listing(path)
        self.live = _load(path)
        self.error: str | None = None
        self.reloads = self.failures = 0

    def refresh(self) -> bool:
        """Take the folder's model if it is new and sound. Return whether any file had changed."""
        # Any file counts, as a copy may deliver the manifest before the files that it lists.
        if (listing := _listing(self.path)) == self._seen:
            return False
        self._seen = listing
        try:
            if _version(self.path) != self.live.version:
                self.live = _load(self.path)
                self.reloads += 1
                logger.info("Model %s from %s is live.", self.live.version, self.path)
            self.error = None
        except Exception as error:  # Whatever is wrong with the new model, the old one serves.
            self.error, self.failures = str(error) or repr(error), self.failures + 1
            logger.warning(
                "Could not load the new model in %s, so %s stays live: %s",
                self.path,
                self.live.version,
                self.error,
            )
        return True


@contextmanager
def watching(folders: Sequence[Watched], seconds: float) -> Iterator[None]:
    stopped = threading.Event()

    def watch() -> None:
        changed = False
        while not stopped.wait(seconds):
            # By now the old model's last requests have been answered.
            if changed:
                release_memory(collect=True)
            changed = sum(folder.refresh() for folder in folders) > 0

    if seconds:
        threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def _load(path: Path) -> Live:
    while True:
        version, saved = _version(path), (find_model(path) / MANIFEST).stat().st_mtime
        ranker = load_ranker(path)
        # A save in between would leave this model under another's version.
        if _version(path) == version:
            break
    folder = find_model(path).resolve()
    run = RunFolder(folder.parent if folder.name == MODEL_FOLDER else folder)
    is_run = run.facts.is_file() and run.config.is_file()
    settings = settings_of(run.read_config() if is_run else {}, ranker.about)
    served, named_by = Served(ranker), run.path if is_run else path.resolve()
    times = datetime.fromtimestamp(saved, UTC), datetime.now(UTC)
    return Live(served, named_by, settings, version, *times)


def _version(path: Path) -> str:
    """The manifest names the other files by their contents, so it stands for the whole model."""
    return hashlib.sha256((find_model(path) / MANIFEST).read_bytes()).hexdigest()[:12]


def _listing(path: Path) -> set[tuple[Any, ...]]:
    try:
        files = [*path.glob("[!.]*"), *path.glob(f"{MODEL_FOLDER}/[!.]*")]
        facts = {file: file.stat() for file in files if file.is_file()}
    except OSError:
        return set()
    return {(file, one.st_ino, one.st_size, one.st_mtime_ns) for file, one in facts.items()}
