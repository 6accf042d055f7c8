"""A folder of safetensors, Parquet and JSON that is replaced whole or not at all.

Data files are named by their contents, and `model.json`, written last, lists them. A save that
dies half-way therefore leaves the earlier model readable, and the next save clears up after it.
"""

import hashlib
import json
import re
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy
import scipy.sparse as sp

from hypersar.storage.versions import Format
from hypersar.util.errors import HypersarError
from hypersar.util.files import atomic, held, write_text

MANIFEST = "model.json"
OWN_FILE = re.compile(
    r"(\.draft-\w{8}-)?(arrays|texts)-[0-9a-f]{12}\.(safetensors|parquet)|\.draft-\w{8}-model\.json"
)
CSR_PARTS = ("data", "indices", "indptr")
# Named groups of values: arrays, CSR matrices, Arrow columns, lists of text, or what JSON holds.
Groups = dict[str, dict[str, Any]]


def write_groups(folder: Path, groups: Groups, form: Format) -> None:
    old = _listed_files(folder, form)
    arrays, columns, index = _split(groups)
    packed = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), packed)
    with held(folder) as is_alone:
        files = {
            "arrays": _write_file(folder, "arrays", "safetensors", safetensors.numpy.save(arrays)),
            "texts": _write_file(folder, "texts", "parquet", packed.getvalue().to_pybytes()),
        }
        manifest = {"format_version": form.version, "files": files, "groups": index}
        write_text(folder / MANIFEST, json.dumps(manifest, indent=1) + "\n")
        for path in list(folder.iterdir()):
            # Without the lock, what looks left over may be another save's, under way.
            is_stale = OWN_FILE.fullmatch(path.name) if is_alone else path.name in old
            if is_stale and path.name not in files.values():
                # Windows keeps a file that a reader has open. The next save removes it.
                with suppress(PermissionError):
                    path.unlink(missing_ok=True)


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
            return column.cast(pa.list_(pa.string())) if pa.types.is_list(column.type) else column
        return arrays[key] if entry["kind"] == "array" else entry["value"]

    groups = {
        group: {name: value(f"{group}.{name}", entry) for name, entry in entries.items()}
        for group, entries in manifest["groups"].items()
    }
    return form.upgrade(groups, manifest["format_version"])


def _listed_files(folder: Path, form: Format) -> list[str]:
    """A damaged model may be replaced; another program's, or a newer format, may not."""
    if folder.is_file():
        raise HypersarError(f"{folder} is a file. A model is saved as a folder.")
    try:
        facts = json.loads((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, ValueError):
        return []
    form.version_of(facts, folder / MANIFEST)
    return list(facts.get("files", {}).values())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def _write_file(folder: Path, stem: str, suffix: str, content: bytes) -> str:
    name = f"{stem}-{_digest(content)}.{suffix}"
    with atomic(folder / name) as draft:
        draft.write_bytes(content)
    return name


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
