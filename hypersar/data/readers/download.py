"""Find a public data set on disk, or download it."""

import os
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from hypersar.util.errors import HypersarError
from hypersar.util.files import atomic, cache_folder

GROUPLENS = "https://files.grouplens.org/datasets"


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
    import pooch

    zip_name = PurePosixPath(archive.url).name
    try:
        path = pooch.retrieve(archive.url, archive.sha256, fname=zip_name, path=folder)
        with zipfile.ZipFile(path) as packed:
            members = {PurePosixPath(member).name: member for member in packed.namelist()}
            for name in archive.files:
                with atomic(folder / name) as draft:
                    draft.write_bytes(packed.read(members[name]))
    except (OSError, ValueError, KeyError, zipfile.BadZipFile) as error:
        raise HypersarError(
            f"Could not download {archive.url}: {error}\n"
            f"Fetch it yourself and put it at {folder / zip_name}, or unpack "
            f"{', '.join(archive.files)} into $HYPERSAR_DATA/{archive.name}/."
        ) from error
