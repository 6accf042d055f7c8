"""A user's table, from a file of any format or from memory, as frames with its own columns."""

import ast
import codecs
import itertools
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeAlias, runtime_checkable

import pandas as pd
import pyarrow as pa

from hypersar.data.readers.arrow import arrow_chunks, parquet_chunks, parquet_folder_chunks
from hypersar.data.readers.cells import CellError
from hypersar.data.readers.delimited import long_cells, read_delimited
from hypersar.data.readers.header import FormatError, Trace, column_key
from hypersar.data.readers.nested import with_nested_fields
from hypersar.data.readers.numbers import JsonNumber
from hypersar.data.readers.workbook import read_workbook
from hypersar.util.errors import HypersarError
from hypersar.util.files import UNREADABLE, format_of, open_file
from hypersar.util.settings import FileFormat

CHUNK_ROWS = 100_000
PARQUET = {".parquet", ".pq"}
JSON_LINES = {".jsonl", ".ndjson", ".json"}
WORKBOOK = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
# Numbers stay as they were spelt, so that the ids 1e3 and 1000 differ.
_parse_json = json.JSONDecoder(parse_int=str, parse_float=JsonNumber).decode


@runtime_checkable
class ArrowStream(Protocol):
    """A table that Arrow can read: an Arrow table, a Polars frame, a DuckDB relation and so on."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Source: TypeAlias = pd.DataFrame | ArrowStream | Path | str


@dataclass(frozen=True)
class Table:
    """`option` is the setting that holds its `layout`, where the user has one to set."""

    source: Source
    layout: FileFormat = field(default_factory=FileFormat)
    option: str | None = None
    trace: Trace = field(default_factory=Trace)

    def __post_init__(self) -> None:
        if not isinstance(self.source, Path | str | pd.DataFrame | ArrowStream):
            kind = f"{type(self.source).__module__}.{type(self.source).__name__}"
            raise HypersarError(
                "Give a file's path, a pandas or Polars DataFrame, an Arrow table or a DuckDB "
                f"relation, not a {kind}."
            )

    def __str__(self) -> str:
        return "The frame" if self.path is None else str(self.source)

    @property
    def path(self) -> Path | None:
        """The file or folder, or None for a table in memory."""
        return Path(self.source).expanduser() if isinstance(self.source, Path | str) else None

    def chunks(self, expected: Sequence[str]) -> Iterator[pd.DataFrame]:
        """Yield one or more frames. The header is the row with the most `expected` names.

        An expected name such as `a.b` reaches into the records of the column `a`.
        """
        path = self.path
        if path is not None and not path.exists():
            raise HypersarError(f"There is no file at {path}.")
        try:
            for frame in self._read(path, expected) if path else self._in_memory():
                yield with_nested_fields(frame, expected)
        except FormatError as error:
            advice = f" Set {self.option}.{error.setting}." if self.option else ""
            raise HypersarError(f"Could not read {path}: {error}{advice}") from error
        except (*UNREADABLE, pa.ArrowException) as error:
            raise HypersarError(f"Could not read {path or 'the frame'}: {error}") from error

    @contextmanager
    def naming_lines(self) -> Iterator[None]:
        """Add the file and the line to the refusal of any cell."""
        try:
            yield
        except CellError as error:
            if self.path is None:
                raise
            line = f"line {self.trace.lines[error.row]} " if self.trace.lines else ""
            raise CellError(error.cell, error.row, error.fault, f"{line}of {self}") from None

    @property
    def has_header(self) -> bool:
        """Whether it names every column that its maker has. JSON leaves out those with no value."""
        return self.path is not None and format_of(self.path) not in JSON_LINES

    def header_advice(self) -> str:
        """Say what else to try when a column is not found."""
        if self.path is None or not self.option or self.layout.header:
            return ""
        if self.path.is_dir() or format_of(self.path) in (PARQUET | JSON_LINES):
            return ""
        return (
            f" If it has no header, name its columns: '{self.option}.header=[user,item,...]'. If "
            f"they were not told apart, set {self.option}.separator."
        )

    def _in_memory(self) -> Iterator[pd.DataFrame]:
        if isinstance(self.source, pd.DataFrame):
            return iter([_with_named_index(self.source)])
        return arrow_chunks(pa.RecordBatchReader.from_stream(self.source))

    def _read(self, path: Path, expected: Sequence[str]) -> Iterator[pd.DataFrame]:
        if path.is_dir():
            yield from parquet_folder_chunks(path)
            return
        suffix = format_of(path)
        if suffix in (PARQUET | WORKBOOK):
            with open_file(path, "rb") as file:
                if suffix in PARQUET:
                    yield from parquet_chunks(file, CHUNK_ROWS)
                else:
                    rows = read_workbook(file.read(), expected, self.layout, self.trace)
                    yield from _headed(rows, object)
            return
        name = codecs.lookup(self.layout.encoding).name.upper()
        try:
            encoding = "utf-8-sig" if name == "UTF-8" else name
            with open_file(path, "rt", encoding=encoding, newline="") as text:
                if suffix in JSON_LINES:
                    yield from _frames(_records(text, self.trace), None, object)
                else:
                    yield from _headed(read_delimited(text, expected, self.layout, self.trace), str)
        except UnicodeError as error:
            raise FormatError(
                f"it is not {name} text. Save it again as {name}, or say what it is.",
                "encoding=cp1252 for Western Windows, or utf-16, gbk and so on",
            ) from error


def _with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    """A frame that is indexed by its ids has them as a column, as it would in a file."""
    names = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(names) if names else frame


def _records(lines: Iterator[str], trace: Trace) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line:
            continue
        try:
            # Well-known review dumps are called JSON, and have a Python dict on each line.
            record = ast.literal_eval(line) if line.startswith("{'") else _parse_json(line)
        except (ValueError, SyntaxError):
            record = None
        if not isinstance(record, dict):
            raise HypersarError(f"line {number} is not one JSON object, as JSON Lines requires.")
        if "\\ud" in line or "\\uD" in line:
            # Text that was cut short inside an emoji is valid JSON, but no Unicode.
            record = _parse_json(
                json.dumps(record, ensure_ascii=False).encode(errors="replace").decode()
            )
        trace.lines.append(number)
        yield {column_key(key): value for key, value in record.items()}


def _headed(rows: Iterator[list[Any]], dtype: type) -> Iterator[pd.DataFrame]:
    with long_cells():
        header = next(rows)
    return _frames(rows, header, dtype)


def _frames(rows: Iterator[Any], header: list[Any] | None, dtype: type) -> Iterator[pd.DataFrame]:
    while True:
        with long_cells():
            chunk = list(itertools.islice(rows, CHUNK_ROWS))
        yield pd.DataFrame(chunk, columns=header, dtype=dtype)
        if len(chunk) < CHUNK_ROWS:
            return
