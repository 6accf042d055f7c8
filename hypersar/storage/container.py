"""A folder of safetensors, Parquet and JSON that is replaced whole or not at all.

Data files are named by their contents, and `model.json`, written last, lists them. A save that
dies half-way therefore leaves the earlier model readable.
"""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy
import scipy.sparse as sp

from hypersar.util.errors import HypersarError
from hypersar.util.files import atomic, write_text

FORMAT_VERSION = 1
MANIFEST = "model.json"
CSR_PARTS = ("data", "indices", "indptr")


@dataclass
class Contents:
    """Named groups of values: arrays, CSR matrices, lists of text, or anything JSON holds."""

    groups: dict[str, dict[str, Any]] = field(default_factory=dict)

    def write(self, folder: Path) -> None:
        old = _listed_files(folder)
        arrays, texts, index = self._split()
        table = pa.table({name: pa.array([listed]) for name, listed in texts.items()})
        packed = pa.BufferOutputStream()
        pq.write_table(table, packed)
        files = {
            "arrays": _write_file(folder, "arrays", "safetensors", safetensors.numpy.save(arrays)),
            "texts": _write_file(folder, "texts", "parquet", packed.getvalue().to_pybytes()),
        }
        manifest = {"format_version": FORMAT_VERSION, "files": files, "groups": index}
        write_text(folder / MANIFEST, json.dumps(manifest, indent=1) + "\n")
        for name in set(old) - set(files.values()):
            (folder / Path(name).name).unlink(missing_ok=True)

    def _split(self) -> tuple[dict[str, np.ndarray], dict[str, list[str]], dict[str, Any]]:
        arrays: dict[str, np.ndarray] = {}
        texts = {}
        index: dict[str, Any] = {group: {} for group in self.groups}
        for group, values in self.groups.items():
            for name, value in values.items():
                key, entry = f"{group}.{name}", {"kind": "json", "value": value}
                if sp.issparse(value):
                    arrays |= {f"{key}.{part}": getattr(value, part) for part in CSR_PARTS}
                    entry = {"kind": "csr", "shape": [int(size) for size in value.shape]}
                elif isinstance(value, np.ndarray):
                    arrays[key], entry = value, {"kind": "array"}
                elif isinstance(value, list) and value and isinstance(value[0], str):
                    texts[key], entry = value, {"kind": "texts"}
                index[group][name] = entry
        return {key: np.ascontiguousarray(array) for key, array in arrays.items()}, texts, index

    @classmethod
    def read(cls, folder: Path) -> "Contents":
        manifest = read_versioned(folder / MANIFEST)
        arrays = safetensors.numpy.load(_read_file(folder, manifest["files"]["arrays"]))
        texts = pq.ParquetFile(
            pa.BufferReader(_read_file(folder, manifest["files"]["texts"]))
        ).read()

        def value(key: str, entry: dict[str, Any]) -> Any:
            if entry["kind"] == "csr":
                parts = tuple(arrays[f"{key}.{part}"] for part in CSR_PARTS)
                return sp.csr_array(parts, shape=tuple(entry["shape"]))
            if entry["kind"] == "texts":
                return texts[key][0].as_py()
            return arrays[key] if entry["kind"] == "array" else entry["value"]

        return cls(
            {
                group: {name: value(f"{group}.{name}", entry) for name, entry in entries.items()}
                for group, entries in manifest["groups"].items()
            }
        )


def read_versioned(path: Path) -> dict[str, Any]:
    try:
        facts = json.loads(path.read_text(encoding="utf-8"))
    except ValueError as error:
        raise HypersarError(f"{path} is truncated or damaged: {error}") from error
    check_version(facts, path)
    return facts


def check_version(facts: Any, path: Path) -> None:
    if not isinstance(facts, dict) or not isinstance(facts.get("format_version"), int):
        raise HypersarError(f"{path} was not written by hypersar: it has no format version.")
    if facts["format_version"] > FORMAT_VERSION:
        raise HypersarError(
            f"{path} has the newer format {facts['format_version']}; this hypersar reads up to "
            f"format {FORMAT_VERSION}. Upgrade hypersar."
        )


def _listed_files(folder: Path) -> list[str]:
    if folder.is_file():
        raise HypersarError(f"{folder} is a file. A model is saved as a folder.")
    if not (folder / MANIFEST).exists():
        return []
    return list(read_versioned(folder / MANIFEST)["files"].values())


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
