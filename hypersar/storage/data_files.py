"""A saved model's data files. Each is named and checked by its contents, and never changes."""

import hashlib
import io
import mmap
import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import xxhash

from hypersar.util.errors import HypersarError
from hypersar.util.files import atomic

# A value of this size has a file of its own, which is mapped into memory and not read.
LARGE_BYTES = 2**22
# Windows cannot delete a file that is mapped, and so would keep people who are forgotten.
CAN_MAP = os.name == "posix"
OWN_FILE = re.compile(
    r"(\.draft-\w{8}-)?(arrays|texts|large)-[0-9a-f]{12}\.(safetensors|parquet|npy|arrow)"
    r"|\.draft-\w{8}-model\.json"
)
# A file's bytes, in parts.
Content = Sequence[Any]
# The large files that this process has checked.
_sound: set[tuple[Any, ...]] = set()


def file_name(stem: str, suffix: str, content: Content) -> str:
    return f"{stem}-{_digest(stem, content)}.{suffix}"


def large_content(value: np.ndarray | pa.Array, spare_rows: int = 0) -> tuple[str, Content]:
    """Return the suffix and the bytes of one value's file. An array may end in rows of zeros."""
    if isinstance(value, np.ndarray):
        header, facts = io.BytesIO(), np.lib.format.header_data_from_array_1_0(value)
        facts["shape"] = (len(value) + spare_rows, *value.shape[1:])
        np.lib.format.write_array_header_1_0(header, facts)
        return "npy", [header.getvalue(), value.data, bytes(spare_rows * value[0].nbytes)]
    packed, table = pa.BufferOutputStream(), pa.table({"value": value})
    with pa.ipc.new_file(packed, table.schema) as writer:
        writer.write_table(table)
    return "arrow", [packed.getvalue()]


def write_file(path: Path, content: Content, like: Path) -> None:
    """It gets the permissions of the file that it is `like`. A large one that is there is kept."""
    if not (_is_large(path) and large_value(path) is not None):
        with atomic(path, like) as draft, draft.open("wb") as file:
            file.writelines(content)
        _protect(path)


def copy_file(source: Path, target: Path) -> None:
    """Share a file by a hard link where the file system has those, and otherwise copy it."""
    with suppress(OSError):
        os.link(source, target)
    is_linked = target.exists() and target.samefile(source)
    if is_linked or (_is_large(target) and large_value(target) is not None):
        return
    with atomic(target, source) as draft:
        shutil.copyfile(source, draft)


def _protect(path: Path) -> None:
    """`cp` writes over a file in place, which would kill a server that has it mapped."""
    if _is_large(path) and CAN_MAP:
        path.chmod(path.stat().st_mode & ~0o222)


def read_file(file: IO[bytes]) -> Any:
    """Return a small file's bytes, or a large one's value, which is copied on write."""
    path, facts = Path(file.name), os.fstat(file.fileno())
    if not (_is_large(path) and facts.st_size):
        return _checked(path, file.read())
    mapped = _mapped(file)
    if (stamp := (path, facts.st_ino, facts.st_size, facts.st_ctime_ns)) not in _sound:
        _checked(path, mapped)
        _sound.add(stamp)
    if path.suffix == ".arrow":
        return pa.ipc.open_file(pa.py_buffer(mapped)).get_batch(0).column(0)
    file.seek(0)
    np.lib.format.read_magic(file)
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    return np.ndarray(shape, dtype, mapped, file.tell())


def large_value(path: Path) -> Any:
    """Return a large file's value, or None if it is absent or damaged."""
    try:
        with path.open("rb") as file:
            return read_file(file)
    except (FileNotFoundError, HypersarError):
        return None


def _mapped(file: IO[bytes]) -> Any:
    if CAN_MAP:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    return np.fromfile(file, np.uint8)


def _is_large(path: Path) -> bool:
    return path.name.startswith("large-")


def _digest(name: str, content: Content) -> str:
    digest = xxhash.xxh3_64() if name.startswith("large") else hashlib.sha256()
    for part in content:
        digest.update(part)
    return digest.hexdigest()[:12]


def _checked(path: Path, content: Any) -> Any:
    if _digest(path.name, [content]) not in path.name:
        raise HypersarError(f"The model file {path} is truncated or damaged. Copy it again.")
    return content
