"""A folder of data files and JSON that is replaced whole or not at all.

Data files are named by their contents, and `model.json`, written last, lists them. A save that
dies half-way therefore leaves the earlier model readable, and the next save clears up after it.
Small values share one safetensors and one Parquet file. A large one has a file of its own, which
a later save keeps if the value is the same.
"""

import dataclasses
import json
import logging
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy
import scipy.sparse as sp

from hypersar.storage import data_files, patches
from hypersar.storage.data_files import OWN_FILE, Content, file_name, large_content, large_value
from hypersar.storage.versions import Format
from hypersar.util.cores import in_threads
from hypersar.util.errors import HypersarError
from hypersar.util.files import atomic, held

logger = logging.getLogger(__name__)
MANIFEST = "model.json"
# These have a row for each item. What is about people is never patched, as its base would keep
# those who have been forgotten.
PATCHED = ("scorer.items", "scorer.offsets", "encodings.levels")
CSR_PARTS, PATCH_PARTS = ("data", "indices", "indptr"), ("length", "rows", "values")
# Named groups of values: arrays, CSR matrices, Arrow columns, lists of text, or what JSON holds.
Groups = dict[str, dict[str, Any]]


def fields_of(value: Any) -> dict[str, Any]:
    """Return a dataclass as a group."""
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def write_groups(folder: Path, groups: Groups, form: Format, like: Path | None = None) -> None:
    """The files get the permissions of those that they replace, or of those in `like`."""
    with replacing_groups(folder, groups, form, like):
        pass


@contextmanager
def replacing_groups(
    folder: Path, groups: Groups, form: Format, like: Path | None = None
) -> Iterator[tuple[Any, bool]]:
    """As `write_groups`, but pause once the data files are written and before they are in use.

    It yields the earlier manifest, and whether the new one differs from it.
    """
    _listed_files(folder, form)
    with held(folder), _undone_on_error(folder):
        earlier, like = read_manifest(folder), like or folder
        files, index = _write_values(folder, groups, like, _listed_files(like, form))
        manifest = {"format_version": form.version, "files": files, "groups": index}
        # The manifest is drafted first, so that nothing needs more space after the pause.
        with _manifest_written(folder, manifest, like):
            yield earlier, earlier != json.loads(json.dumps(manifest))
        _sweep(folder, files.values())


def copy_groups(source: Path, manifest: Any, target: Path) -> None:
    """Make `target` hold what a manifest lists, whose files are in `source`."""
    names = [Path(name).name for name in manifest["files"].values()]
    with held(target), _undone_on_error(target):
        with _manifest_written(target, manifest, source):
            for name in names:
                data_files.copy_file(source / name, target / name)
        _sweep(target, names)


@contextmanager
def _undone_on_error(folder: Path) -> Iterator[None]:
    """Delete the data files that a save has added, if it fails before they are in use."""
    names, manifest = [path.name for path in folder.iterdir()], read_manifest(folder)
    try:
        yield
    except Exception:
        if read_manifest(folder) == manifest:
            _sweep(folder, names)
        raise


@contextmanager
def _manifest_written(folder: Path, manifest: Any, like: Path) -> Iterator[None]:
    """Draft a manifest, and put it in place when the block ends."""
    with atomic(folder / MANIFEST, like / MANIFEST) as draft:
        draft.write_bytes(f"{json.dumps(manifest, indent=1)}\n".encode())
        yield


def _write_values(
    folder: Path, groups: Groups, like: Path, old: dict[str, str]
) -> tuple[dict[str, str], dict[str, Any]]:
    """Return the files that the groups now have, and their index. `old` are those of `like`."""
    values, index = _split(groups)
    small = {key: one for key, one in values.items() if one.nbytes < data_files.LARGE_BYTES}

    def write(key: str, stem: str, suffix: str, content: Content) -> str:
        name = file_name(stem, suffix, content)
        data_files.write_file(folder / name, content, like / Path(old.get(key, MANIFEST)).name)
        return name

    def write_large(key: str) -> tuple[str, dict[str, np.ndarray]]:
        """Return the value's file, and the arrays of its patch."""
        if key not in PATCHED:
            return write(key, "large", *large_content(values[key])), {}
        table, base = values[key], large_value(folder / Path(old[key]).name) if key in old else None
        if (rows := patches.changed_rows(table, base)) is not None:
            name = old[key]
        else:
            content = large_content(table, int(patches.SHARE * len(table)))
            name, rows = write(key, "large", *content), np.zeros(0, np.int64)
        parts = np.array([len(table)]), rows, table[rows]
        return name, dict(zip((f"{key}.{part}" for part in PATCH_PARTS), parts, strict=True))

    large, files = [key for key in values if key not in small], {}
    for key, (name, patch) in zip(large, in_threads(write_large, large), strict=True):
        files[key] = name
        small |= patch
    arrays = {key: one for key, one in small.items() if isinstance(one, np.ndarray)}
    # The table has one line, as its columns' lengths differ.
    lines = {
        k: pa.ListArray.from_arrays([0, len(v)], v) for k, v in small.items() if k not in arrays
    }
    pq.write_table(pa.table(lines), packed := pa.BufferOutputStream())
    files["arrays"] = write("arrays", "arrays", "safetensors", [safetensors.numpy.save(arrays)])
    files["texts"] = write("texts", "texts", "parquet", [packed.getvalue()])
    return files, index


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


def _split(groups: Groups) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the arrays and columns by their keys, and an index that has all else."""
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
    return {key: np.ascontiguousarray(array) for key, array in arrays.items()} | columns, index


def read_groups(folder: Path, form: Format) -> Groups:
    """Return the groups in the format's present version."""
    manifest, values = _read_files(folder, form)
    texts = pq.ParquetFile(pa.BufferReader(values.pop("texts"))).read()
    values |= safetensors.numpy.load(values.pop("arrays"))
    values |= {key: _as_written(texts[key][0].values) for key in texts.column_names}

    def value(key: str, entry: dict[str, Any]) -> Any:
        if entry["kind"] == "csr":
            parts = tuple(values[f"{key}.{part}"] for part in CSR_PARTS)
            return sp.csr_array(parts, shape=tuple(entry["shape"]))
        if entry["kind"] == "texts":
            return values[key].to_numpy(zero_copy_only=False).tolist()
        if key in PATCHED and key in manifest["files"]:
            (length,), rows, changed = (values[f"{key}.{part}"] for part in PATCH_PARTS)
            return patches.patched(values[key], length, rows, changed)
        return entry["value"] if entry["kind"] == "json" else values[key]

    groups = {
        group: {name: value(f"{group}.{name}", entry) for name, entry in entries.items()}
        for group, entries in manifest["groups"].items()
    }
    return form.upgrade(groups, manifest["format_version"])


def _as_written(column: pa.Array) -> pa.Array:
    """Parquet renames the field inside a list."""
    return (
        column.cast(pa.list_(column.type.value_type)) if pa.types.is_list(column.type) else column
    )


def _listed_files(folder: Path, form: Format) -> dict[str, str]:
    """A damaged model may be replaced; another program's, or a newer format, may not."""
    if (facts := read_manifest(folder)) is None:
        return {}
    form.version_of(facts, folder / MANIFEST)
    return facts.get("files", {})


def _read_files(folder: Path, form: Format) -> tuple[dict[str, Any], dict[str, Any]]:
    """Start again if a save has replaced the manifest, and removed its files, meanwhile."""
    while True:
        stamp, manifest = _stamp(folder / MANIFEST), form.read_json(folder / MANIFEST)
        paths = {key: folder / Path(name).name for key, name in manifest["files"].items()}
        try:
            with ExitStack() as stack:
                # Once open, a file can be read to its end even if it is removed.
                files = {key: stack.enter_context(path.open("rb")) for key, path in paths.items()}
                read = in_threads(data_files.read_file, files.values())
                return manifest, dict(zip(files, read, strict=True))
        except FileNotFoundError as error:
            if _stamp(folder / MANIFEST) == stamp:
                raise HypersarError(
                    f"The model file {error.filename} is missing. Copy the whole folder."
                ) from error


def _stamp(path: Path) -> tuple[int, int]:
    facts = path.stat()
    return facts.st_ino, facts.st_mtime_ns
