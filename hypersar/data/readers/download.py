"""Find a public data set on disk, or download it."""

import os
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from hypersar.util.errors import HypersarError
from hypersar.util.files import UNREADABLE, atomic, cache_folder

GROUPLENS = "https://files.grouplens.org/datasets"
RETRY_SECONDS = (1, 4)


@dataclass(frozen=True)
class Archive:
    name: str
    url: str
    sha256: str | None
    files: tuple[str, ...]


def locate(archive: Archive) -> Path:
    """Return a folder that holds the archive's files."""
    if root := os.environ.get("HYPERSAR_DATA"):
        given = Path(root) / archive.name
        if given.is_dir():
            if missing := _missing(archive, given):
                raise HypersarError(f"{given} lacks {', '.join(missing)}, from {archive.url}.")
            return given
    folder = cache_folder() / archive.name
    if _missing(archive, folder):
        _download(archive, folder)
    return folder


def _missing(archive: Archive, folder: Path) -> list[str]:
    return [name for name in archive.files if not (folder / name).is_file()]


def _download(archive: Archive, folder: Path) -> None:
    packed = folder / PurePosixPath(archive.url).name
    for wait in (*RETRY_SECONDS, None):
        try:
            _fetch(archive, packed)
            break
        except (*UNREADABLE, KeyError) as error:
            if wait is None:
                raise HypersarError(
                    f"Could not download {archive.url}: {error}\n"
                    f"Fetch it yourself and put it at {packed}, or unpack "
                    f"{', '.join(archive.files)} into $HYPERSAR_DATA/{archive.name}/."
                ) from error
            time.sleep(wait)


def _fetch(archive: Archive, packed: Path) -> None:
    import pooch

    pooch.retrieve(archive.url, archive.sha256, fname=packed.name, path=packed.parent)
    try:
        with zipfile.ZipFile(packed) as opened:
            members = {PurePosixPath(member).name: member for member in opened.namelist()}
            contents = {name: opened.read(members[name]) for name in archive.files}
    except (*UNREADABLE, KeyError):
        # With no checksum to fail, an error page or half an archive would be kept for good.
        packed.unlink()
        raise
    for name, content in contents.items():
        with atomic(packed.with_name(name)) as draft:
            draft.write_bytes(content)
