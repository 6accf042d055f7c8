"""A folder of safetensors, Parquet and JSON that is replaced whole or not at all.

Data files are named by their contents, and `model.json`, written last, lists them. A save that
dies half-way therefore leaves the earlier model readable, and the next save clears up after it.
"""

import dataclasses
import hashlib
import json
import logging
import re
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy
import scipy.sparse as sp

from hypersar.storage.versions import Format
from hypersar.util.errors import HypersarError
from hypersar.util.files import atomic, held

logger = logging.getLogger(__name__)
MANIFEST = "model.json"
SUFFIXES = {"arrays": "safetensors", "texts": "parquet"}
OWN_FILE = re.compile(
    r"(\.draft-\w{8}-)?(arrays|texts)-[0-9a-f]{12}\.(safetensors|parquet)|\.draft-\w{8}-model\.json"
)
CSR_PARTS = ("data", "indices", "indptr")
# Named groups of values: arrays, CSR matrices, Arrow columns, lists of text, or what JSON holds.
Groups = dict[str, dict[str, Any]]


def fields_of(value: Any) -> dict[str, Any]:
    """Return a dataclass as a group."""
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def write_groups(folder: Path, groups: Groups, form: Format, like: Path | None = None) -> bool:
    """Return whether they differ from what the folder had.

    The files get the permissions of those that they replace, or of those in the folder `like`.
    """
    _listed_files(folder, form)
    arrays, columns, index = _split(groups)
    packed, like = pa.BufferOutputStream(), like or folder
    pq.write_table(pa.table(columns), packed)
    contents = {"arrays": safetensors.numpy.save(arrays), "texts": packed.getvalue().to_pybytes()}
    files = {key: f"{key}-{_digest(contents[key])}.{SUFFIXES[key]}" for key in contents}
    manifest = {"format_version": form.version, "files": files, "groups": index}
    with held(folder):
        is_new, old = read_manifest(folder) != manifest, _listed_files(like, form)
        for key, name in files.items():
            _write(folder / name, contents[key], like / Path(old.get(key, MANIFEST)).name)
        _write(folder / MANIFEST, f"{json.dumps(manifest, indent=1)}\n".encode(), like / MANIFEST)
        _sweep(folder, files.values())
    return is_new


def _sweep(folder: Path, kept: Collection[str]) -> None:
    """Delete the data files of earlier and of killed saves."""
    for path in list(folder.iterdir()):
        if OWN_FILE.fullmatch(path.name) and path.name not in kept:
            try:
                path.unlink(missing_ok=True)
            except PermissionError:
                # Windows keeps a file that a reader has open.
                logger.warning("The earlier file %s is in use. The next save deletes it.", path)


def read_manifest(folder: Path) -> Any:
    """Return the manifest as it is stored, or None if it is absent or damaged."""
    try:
        return json.loads((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None


def _split(groups: Groups) -> tuple[dict[str, np.ndarray], dict[str, pa.Array], dict[str, Any]]:
    arrays: dict[str, np.ndarray] = {}
    columns: dict[str, pa.Array] = {}
    index: dict[str, Any] = {group: {} for group in groups}
    for group, values in groups.items():
        for name, value in values.items():
            key, entry = f"{group}.{name}", {"kind": "json", "value": value}
            if sp.issparse(value):
                arrays |= {f"{key}.{part}": getattr(value, part) for part in CSR_PARTS}
                entry = {"kind": "csr", "shape": [int(size) for size in value.shape]}
            elif isinstance(value, np.ndarray):
                arrays[key], entry = value, {"kind": "array"}
            elif isinstance(value, pa.Array):
                columns[key], entry = value, {"kind": "column"}
            elif isinstance(value, list) and value and isinstance(value[0], str):
                columns[key], entry = pa.array(value, pa.string()), {"kind": "texts"}
            index[group][name] = entry
    # The table has one line, as its columns' lengths differ.
    lines = {key: pa.ListArray.from_arrays([0, len(one)], one) for key, one in columns.items()}
    return {key: np.ascontiguousarray(array) for key, array in arrays.items()}, lines, index


def read_groups(folder: Path, form: Format) -> Groups:
    """Return the groups in the format's present version."""
    manifest, contents = _read_files(folder, form)
    arrays = safetensors.numpy.load(contents.pop("arrays"))
    texts = pq.ParquetFile(pa.BufferReader(contents.pop("texts"))).read()

    def value(key: str, entry: dict[str, Any]) -> Any:
        if entry["kind"] == "csr":
            parts = tuple(arrays[f"{key}.{part}"] for part in CSR_PARTS)
            return sp.csr_array(parts, shape=tuple(entry["shape"]))
        if entry["kind"] == "texts":
            return texts[key][0].values.to_numpy(zero_copy_only=False).tolist()
        if entry["kind"] == "column":
            column = texts[key][0].values
            # Parquet renames the field inside a list.
            is_list = pa.types.is_list(column.type)
            return column.cast(pa.list_(column.type.value_type)) if is_list else column
        return arrays[key] if entry["kind"] == "array" else entry["value"]

    groups = {
        group: {name: value(f"{group}.{name}", entry) for name, entry in entries.items()}
        for group, entries in manifest["groups"].items()
    }
    return form.upgrade(groups, manifest["format_version"])


def _listed_files(folder: Path, form: Format) -> dict[str, str]:
    """A damaged model may be replaced; another program's, or a newer format, may not."""
    if (facts := read_manifest(folder)) is None:
        return {}
    form.version_of(facts, folder / MANIFEST)
    return facts.get("files", {})


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def _write(path: Path, content: bytes, like: Path) -> None:
    with atomic(path, like) as draft:
        draft.write_bytes(content)


def _read_files(folder: Path, form: Format) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Start again if a save has replaced the manifest, and removed its files, meanwhile."""
    while True:
        stamp, manifest = _stamp(folder / MANIFEST), form.read_json(folder / MANIFEST)
        paths = {key: folder / Path(name).name for key, name in manifest["files"].items()}
        try:
            with ExitStack() as stack:
                # Once open, a file can be read to its end even if it is removed.
                files = {key: stack.enter_context(path.open("rb")) for key, path in paths.items()}
                return manifest, {key: _intact(paths[key], files[key].read()) for key in files}
        except FileNotFoundError as error:
            if _stamp(folder / MANIFEST) == stamp:
                raise HypersarError(
                    f"The model file {error.filename} is missing. Copy the whole folder."
                ) from error


def _stamp(path: Path) -> tuple[int, int]:
    facts = path.stat()
    return facts.st_ino, facts.st_mtime_ns


def _intact(path: Path, content: bytes) -> bytes:
    if _digest(content) not in path.name:
        raise HypersarError(f"The model file {path} is truncated or damaged. Copy it again.")
    return content
