"""Read a user's table (delimited text, JSON Lines or Parquet) or DataFrame as text columns."""

import itertools
import json
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq
from fsspec.implementations.local import LocalFileSystem

from hypersar.data.ids import spell
from hypersar.data.readers.delimited import column_key, read_delimited
from hypersar.util.errors import HypersarError

CHUNK_ROWS = 100_000
EXACT_FLOATS = 2**53
Columns = Mapping[str, str | None]
Parser = Callable[[str], Any]
# Numbers stay as they were spelt, so that the ids 1e3 and 1000 differ.
parse_json: Parser = json.JSONDecoder(parse_int=str, parse_float=str).decode


def read_table(
    path: Path, columns: Columns, required: tuple[str, ...], parse: Parser = parse_json
) -> tuple[pd.DataFrame, list[str]]:
    """Return the columns found, under our names for them, and the names of the others.

    `columns` maps our names to the file's. A missing value is an empty string.
    """
    chunks, unused = [], {}
    for raw in read_chunks(path, [columns[role] or role for role in required], parse):
        chosen, others = _choose(raw, columns, str(path))
        chunks.append(chosen)
        unused.update(dict.fromkeys(others))
    # JSON Lines may bring a key only in a later chunk.
    table = pd.concat(chunks, ignore_index=True).fillna("")
    _require(table, list(unused), columns, required, str(path))
    return table, list(unused)


def select_columns(
    frame: pd.DataFrame, columns: Columns, required: tuple[str, ...], source: str
) -> tuple[pd.DataFrame, list[str]]:
    """As `read_table`, for a frame in memory."""
    chosen, unused = _choose(frame, columns, source)
    _require(chosen, unused, columns, required, source)
    return chosen, unused


def read_chunks(
    path: Path, required: list[str], parse: Parser = parse_json
) -> Iterator[pd.DataFrame]:
    """Yield one or more frames with the file's own column names."""
    if not path.is_file():
        raise HypersarError(f"There is no file at {path}.")
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}
    if suffixes & {".xlsx", ".xls", ".ods"}:
        raise HypersarError(f"{path} is a workbook. Save the sheet as CSV (UTF-8).")
    files = LocalFileSystem()
    try:
        if suffixes & {".parquet", ".pq"}:
            with files.open(path, "rb", compression="infer") as file:
                yield from _parquet_chunks(pq.ParquetFile(file))
            return
        with files.open(path, "rt", compression="infer", encoding="utf-8-sig", newline="") as text:
            if suffixes & {".jsonl", ".ndjson", ".json"}:
                yield from _frames(_records(text, parse), None)
            else:
                rows = read_delimited(text, required)
                yield from _frames(rows, next(rows))
    except UnicodeDecodeError as error:
        raise HypersarError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except (OSError, ValueError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise HypersarError(f"Could not read {path}: {error}") from error


def as_text(column: pd.Series) -> pd.Series:
    """Spell a column's values as the user would: 7.0 in a column with gaps is the id 7."""
    if column.dtype == object:
        column = column.map(spell, na_action="ignore")
    elif pd.api.types.is_float_dtype(column) and (column.dropna() % 1 == 0).all():
        if (column.abs() >= EXACT_FLOATS).any():
            raise HypersarError(
                f"The column {column.name!r} holds floats too large to be exact. Load it as text."
            )
        column = column.astype("Int64")
    return column.astype("string").fillna("").astype(str)


def _parquet_chunks(file: pq.ParquetFile) -> Iterator[pd.DataFrame]:
    empty = [] if file.metadata.num_rows else [file.read()]
    for batch in itertools.chain(empty, file.iter_batches(CHUNK_ROWS)):
        yield batch.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)


def _records(lines: Iterator[str], parse: Parser) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = parse(line.strip())
        except (ValueError, SyntaxError):
            record = None
        if not isinstance(record, dict):
            raise HypersarError(f"line {number} is not one JSON object, as JSON Lines requires.")
        yield {column_key(key): value for key, value in record.items()}


def _frames(rows: Iterator[Any], header: list[str] | None) -> Iterator[pd.DataFrame]:
    while True:
        chunk = list(itertools.islice(rows, CHUNK_ROWS))
        yield pd.DataFrame(chunk, columns=header, dtype=object if header is None else str)
        if len(chunk) < CHUNK_ROWS:
            return


def _choose(frame: pd.DataFrame, columns: Columns, source: str) -> tuple[pd.DataFrame, list[str]]:
    keys = [column_key(name) for name in frame.columns]
    wanted = {role: column_key(name) for role, name in columns.items() if name is not None}
    chosen = {}
    for role, key in wanted.items():
        if keys.count(key) > 1:
            raise HypersarError(f"{source} has more than one column named {key!r}. Rename one.")
        if key in keys:
            chosen[role] = as_text(frame.iloc[:, keys.index(key)]).reset_index(drop=True)
    return pd.DataFrame(chosen), [key for key in keys if key and key not in wanted.values()]


def _require(
    table: pd.DataFrame, unused: list[str], columns: Columns, required: tuple[str, ...], source: str
) -> None:
    for role, name in columns.items():
        # A name that the user typed must exist even if the column is optional.
        if role not in table and (role in required or name not in (role, None)):
            found = [str(columns[known]) for known in table.columns] + unused
            raise HypersarError(
                f"{source} has no column {name!r} for the {role}. Its columns are: "
                f"{', '.join(found) or 'none'}. Rename one, or set data.columns.{role}."
            )
