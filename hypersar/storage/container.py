"""A folder of safetensors, Parquet and JSON that is replaced whole or not at all.

Data files are named by their contents, and `model.json`, written last, lists them. A save that
dies half-way therefore leaves the earlier model readable.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy
import scipy.sparse as sp

from hypersar.storage.versions import Format
from hypersar.util.errors import HypersarError
from hypersar.util.files import atomic, write_text

MANIFEST = "model.json"
CSR_PARTS = ("data", "indices", "indptr")
# Named groups of values: arrays, CSR matrices, Arrow columns, lists of text, or what JSON holds.
Groups = dict[str, dict[str, Any]]


def write_groups(folder: Path, groups: Groups, form: Format) -> None:
    old = _listed_files(folder, form)
    arrays, columns, index = _split(groups)
    packed = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), packed)
    files = {
        "arrays": _write_file(folder, "arrays", "safetensors", safetensors.numpy.save(arrays)),
        "texts": _write_file(folder, "texts", "parquet", packed.getvalue().to_pybytes()),
    }
    manifest = {"format_version": form.version, "files": files, "groups": index}
    write_text(folder / MANIFEST, json.dumps(manifest, indent=1) + "\n")
    for name in set(old) - set(files.values()):
        (folder / Path(name).name).unlink(missing_ok=True)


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
    manifest = form.read_json(folder / MANIFEST)
    arrays = safetensors.numpy.load(_read_file(folder, manifest["files"]["arrays"]))
    texts = pq.ParquetFile(pa.BufferReader(_read_file(folder, manifest["files"]["texts"]))).read()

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
    if folder.is_file():
        raise HypersarError(f"{folder} is a file. A model is saved as a folder.")
    if not (folder / MANIFEST).exists():
        return []
    return list(form.read_json(folder / MANIFEST)["files"].values())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def _write_file(folder: Path, stem: str, suffix: str, content: bytes) -> str:
    name = f"{stem}-{_digest(content)}.{suffix}"
    with atomic(folder / name) as draft:
        draft.write_bytes(content)
    return name


def _read_file(folder: Path, name: str) -> bytes:
    path = folder / Path(name).name
    if not path.is_file():
        raise HypersarError(f"The model file {path} is missing. Copy the whole folder.")
    content = path.read_bytes()
    if _digest(content) not in name:
        raise HypersarError(f"The model file {path} is truncated or damaged. Copy it again.")
    return content
