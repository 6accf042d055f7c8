"""A user's table, from a file of any format or from memory, as frames with its own columns."""

import ast
import codecs
import itertools
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from hypersar.data.readers.cells import CellError
from hypersar.data.readers.delimited import long_cells, read_delimited
from hypersar.data.readers.header import FormatError, Trace, column_key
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
Source: TypeAlias = pd.DataFrame | Path | str


@dataclass(frozen=True)
class Table:
    """`option` is the setting that holds its `layout`, where the user has one to set."""

    source: Source
    layout: FileFormat = field(default_factory=FileFormat)
    option: str | None = None
    trace: Trace = field(default_factory=Trace)

    def __post_init__(self) -> None:
        if not isinstance(self.source, Path | str | pd.DataFrame):
            kind = f"{type(self.source).__module__}.{type(self.source).__name__}"
            raise HypersarError(f"Give a pandas DataFrame or a file's path, not a {kind}.")

    def __str__(self) -> str:
        return "The frame" if isinstance(self.source, pd.DataFrame) else str(self.source)

    def chunks(self, expected: Sequence[str]) -> Iterator[pd.DataFrame]:
        """Yield one or more frames. The header is the row with the most `expected` names."""
        if isinstance(self.source, pd.DataFrame):
            yield _with_named_index(self.source)
            return
        path = Path(self.source).expanduser()
        if not path.is_file():
            raise HypersarError(f"There is no file at {path}.")
        try:
            yield from self._read(path, expected)
        except FormatError as error:
            advice = f" Set {self.option}.{error.setting}." if self.option else ""
            raise HypersarError(f"Could not read {path}: {error}{advice}") from error
        except (*UNREADABLE, pa.ArrowException) as error:
            raise HypersarError(f"Could not read {path}: {error}") from error

    @contextmanager
    def naming_lines(self) -> Iterator[None]:
        """Add the file and the line to the refusal of any cell."""
        try:
            yield
        except CellError as error:
            if isinstance(self.source, pd.DataFrame):
                raise
            line = f"line {self.trace.lines[error.row]} " if self.trace.lines else ""
            raise CellError(error.cell, error.row, error.fault, f"{line}of {self}") from None

    @property
    def has_header(self) -> bool:
        """Whether it names every column that its maker has. JSON leaves out those with no value."""
        is_file = not isinstance(self.source, pd.DataFrame)
        return is_file and format_of(Path(self.source)) not in JSON_LINES

    def header_advice(self) -> str:
        """Say what else to try when a column is not found."""
        if isinstance(self.source, pd.DataFrame) or not self.option or self.layout.header:
            return ""
        if format_of(Path(self.source)) in (PARQUET | JSON_LINES):
            return ""
        return (
            f" If it has no header, name its columns: '{self.option}.header=[user,item,...]'. If "
            f"they were not told apart, set {self.option}.separator."
        )

    def _read(self, path: Path, expected: Sequence[str]) -> Iterator[pd.DataFrame]:
        suffix = format_of(path)
        if suffix in (PARQUET | WORKBOOK):
            with open_file(path, "rb") as file:
                if suffix in PARQUET:
                    yield from _parquet_chunks(pq.ParquetFile(file))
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


def _parquet_chunks(file: pq.ParquetFile) -> Iterator[pd.DataFrame]:
    empty, done = [] if file.metadata.num_rows else [file.read()], 0
    ranges = _named_ranges(file)
    for batch in itertools.chain(empty, file.iter_batches(CHUNK_ROWS)):
        frame = batch.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
        frame = frame.assign(**{name: ids[done:][: len(batch)] for name, ids in ranges.items()})
        done += len(batch)
        # pandas stores an unnamed index as a column, which is none of the user's.
        yield frame.drop(columns="__index_level_0__", errors="ignore")


def _named_ranges(file: pq.ParquetFile) -> dict[str, pd.RangeIndex]:
    """pandas stores an index of evenly spaced ids as its bounds, and not as a column."""
    schema = file.schema_arrow
    ranges = {
        index["name"]: pd.RangeIndex(index["start"], index["stop"], index["step"])
        for index in (schema.pandas_metadata or {}).get("index_columns", [])
        if isinstance(index, dict) and index["name"] not in (None, *schema.names)
    }
    # Another program may have dropped rows, and kept the note.
    return {name: ids for name, ids in ranges.items() if len(ids) == file.metadata.num_rows}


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
