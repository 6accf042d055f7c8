"""Tables that pyarrow reads: Parquet files, folders of them, and Arrow streams."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from hypersar.util.errors import HypersarError


def arrow_chunks(batches: pa.RecordBatchReader) -> Iterator[pd.DataFrame]:
    """Yield a frame for each batch, or one empty frame if there is none."""
    first = next(batches, None)
    first = batches.schema.empty_table() if first is None else first
    yield from map(_as_frame, itertools.chain([first], batches))


def parquet_chunks(source: IO[bytes], size: int) -> Iterator[pd.DataFrame]:
    """Yield a Parquet file as frames of up to `size` rows."""
    file, done = pq.ParquetFile(source), 0
    ranges = _named_ranges(file)
    batches = pa.RecordBatchReader.from_batches(file.schema_arrow, file.iter_batches(size))
    for frame in arrow_chunks(batches):
        yield frame.assign(**{name: ids[done:][: len(frame)] for name, ids in ranges.items()})
        done += len(frame)


def parquet_folder_chunks(folder: Path) -> Iterator[pd.DataFrame]:
    """Yield all the Parquet files under a folder. A subfolder such as `day=3` gives a column."""
    import pyarrow.dataset as ds

    found = ds.dataset(folder, partitioning="hive")
    if not (stored := [part.physical_schema for part in found.get_fragments()]):
        raise HypersarError("the folder holds no Parquet file.")
    # By itself, pyarrow keeps only the first file's columns, and reads user=007 as the number 7.
    columns = pa.unify_schemas(stored, promote_options="permissive")
    keys = pa.schema(
        (name, pa.string()) for name in found.schema.names if name not in columns.names
    )
    partitioning = ds.partitioning(keys, flavor="hive")
    dataset = ds.dataset(folder, pa.unify_schemas([columns, keys]), partitioning=partitioning)
    yield from arrow_chunks(dataset.scanner().to_reader())


def _as_frame(batch: pa.RecordBatch | pa.Table) -> pd.DataFrame:
    plain = pa.schema([field.with_type(_without_views(field.type)) for field in batch.schema])
    frame = batch.cast(plain).to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
    # pandas stores an unnamed index as a column, which is none of the user's.
    return frame.drop(columns="__index_level_0__", errors="ignore")


def _without_views(kind: pa.DataType) -> pa.DataType:
    """Replace the string views that Polars gives, which pandas cannot hold, by plain strings."""
    if pa.types.is_string_view(kind):
        return pa.large_string()
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, _without_views(kind.value_type))
    if pa.types.is_large_list(kind):
        return pa.large_list(_without_views(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_without_views(field.type)) for field in kind])
    return kind


def _named_ranges(file: pq.ParquetFile) -> dict[str, pd.RangeIndex]:
    """Return the indexes of evenly spaced ids, which pandas stores as bounds and not as columns."""
    schema = file.schema_arrow
    ranges = {
        index["name"]: pd.RangeIndex(index["start"], index["stop"], index["step"])
        for index in (schema.pandas_metadata or {}).get("index_columns", [])
        if isinstance(index, dict) and index["name"] not in (None, *schema.names)
    }
    # Another program may have dropped rows, and kept the note.
    return {name: ids for name, ids in ranges.items() if len(ids) == file.metadata.num_rows}
