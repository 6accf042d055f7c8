"""Where files go, and how they get there whole."""

import io
import lzma
import os
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import platformdirs
from fsspec.implementations.local import LocalFileSystem
from fsspec.utils import infer_compression

PACKAGE = Path(__file__).parents[1]
IN_CHECKOUT = not (PACKAGE / "conf").is_dir()
CONF = (PACKAGE.parent if IN_CHECKOUT else PACKAGE) / "conf"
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


def open_file(path: Path, mode: str, **options: Any) -> IO[Any]:
    """Open a file, through the compression that its suffix names."""
    compression = compression_of(path)
    if compression == "zip" and "r" in mode:
        with zipfile.ZipFile(path) as packed:
            # macOS adds a folder of its own to the archives that it makes.
            names = [n for n in packed.namelist() if n[-1] != "/" and n[:9] != "__MACOSX/"]
            if len(names) != 1:
                raise ValueError(f"it holds {len(names)} files, not one. Unpack the one you mean.")
            member = packed.open(names[0])
        return member if "b" in mode else io.TextIOWrapper(member, **options)
    return LocalFileSystem().open(path, mode, compression=compression, **options)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a draft path, for a file or a new folder, that becomes `path` only on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # The draft keeps the suffix, from which writers choose a format.
    draft = path.with_name(f".draft-{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield draft
        for written in draft.iterdir() if draft.is_dir() else [draft]:
            with written.open("rb+") as file:
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        else:
            draft.unlink(missing_ok=True)


@contextmanager
def held(folder: Path) -> Iterator[bool]:
    """Make a folder and wait for its lock, which needs no file. Windows and NFS have none."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            import fcntl

            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            is_locked = True
        except (ImportError, OSError):
            is_locked = False
        yield is_locked


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8")
