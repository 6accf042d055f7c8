"""Where files go, and how they get there whole."""

import io
import lzma
import os
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import filelock
import platformdirs
from fsspec.compression import compr
from fsspec.utils import infer_compression

from hypersar.util.errors import HypersarError

PACKAGE = Path(__file__).parents[1]
IN_CHECKOUT = not (PACKAGE / "conf").is_dir()
CONF = (PACKAGE.parent if IN_CHECKOUT else PACKAGE) / "conf"
LOCK_FILE = ".update.lock"
# What a damaged file raises, whatever its compression.
UNREADABLE = (OSError, ValueError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def cache_folder() -> Path:
    """Return the folder for downloads and keyword vectors."""
    if chosen := os.environ.get("HYPERSAR_CACHE"):
        return Path(chosen)
    return PACKAGE.parent / "data" if IN_CHECKOUT else platformdirs.user_cache_path("hypersar")


def format_of(path: Path) -> str:
    """Return the suffix that tells a file's format: `.csv` for `A.CSV.gz`."""
    return (path.with_suffix("") if compression_of(path) else path).suffix.lower()


def compression_of(path: Path) -> str | None:
    return infer_compression(path.name)


@contextmanager
def open_file(path: Path, mode: str, **options: Any) -> Iterator[IO[Any]]:
    """Open a file, through the compression that its suffix names.

    Each layer is closed in turn, so that a full disk is an error: a compressor does not close the
    file under it.
    """
    compression, binary = compression_of(path), f"{mode[0]}b"
    with ExitStack() as stack:
        file: Any = stack.enter_context(path.open(binary))
        if compression == "zip" and "r" in mode:
            file = stack.enter_context(_only_member(zipfile.ZipFile(file)))
        elif compression:
            file = stack.enter_context(compr[compression](file, mode=binary))
        yield file if "b" in mode else stack.enter_context(io.TextIOWrapper(file, **options))


def _only_member(packed: zipfile.ZipFile) -> IO[bytes]:
    # macOS adds a folder of its own to the archives that it makes.
    names = [n for n in packed.namelist() if n[-1] != "/" and n[:9] != "__MACOSX/"]
    if len(names) != 1:
        raise ValueError(f"it holds {len(names)} files, not one. Unpack the one you mean.")
    return packed.open(names[0])


@contextmanager
def atomic(path: Path, like: Path | None = None) -> Iterator[Path]:
    """Yield a draft path, for a file or a new folder, that becomes `path` only on success.

    A file gets the permissions of the one that it replaces, which is `like` if that is given.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    # The draft keeps the suffix, from which writers choose a format.
    draft, like = path.with_name(f".draft-{uuid.uuid4().hex[:8]}-{path.name}"), like or path
    try:
        if replaces := like.is_file():
            draft.touch(0o600)
        yield draft
        for written in draft.iterdir() if draft.is_dir() else [draft]:
            with written.open("rb+") as file:
                os.fsync(file.fileno())
        if replaces:
            _copy_permissions(like, draft)
        draft.replace(path)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        else:
            draft.unlink(missing_ok=True)


def _copy_permissions(source: Path, target: Path) -> None:
    facts = source.stat()
    # Only root may give a file away, and Windows has no owners of this kind.
    for owner in ((-1, facts.st_gid), (facts.st_uid, -1)):
        with suppress(OSError, AttributeError):
            os.chown(target, *owner)
    shutil.copymode(source, target)


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Make a folder and wait for its lock, which a thread may take again.

    The lock is on a file, as NFS shares those between hosts and keeps a folder's to one.
    """
    if folder.is_file():
        raise HypersarError(f"{folder} is a file. A model is saved as a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder.resolve() / LOCK_FILE, is_singleton=True):
        yield


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8")
