"""Many rankings at once, from a frame or from file to file in bounded memory."""

import itertools
import logging
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from fsspec.implementations.local import LocalFileSystem

from hypersar.data.readers.requests import read_requests
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Request
from hypersar.util.errors import HypersarError
from hypersar.util.files import atomic
from hypersar.util.spreadsheets import defuse

logger = logging.getLogger(__name__)
ANSWER_ROWS_AT_ONCE, NAMED_USERS = 50_000, 10
COLUMNS = {
    "user": str,
    "query": str,
    "rank": "int64",
    "item": str,
    "title": str,
    "score": "float64",
    "source": str,
}


def answer_frame(model: Ranker, requests: pd.DataFrame, k: int, include_seen: bool) -> pd.DataFrame:
    answers = _answers(model, requests, k, include_seen)
    return pd.concat(answers, ignore_index=True)


def answer_file(model: Ranker, requests: Path, output: Path, k: int, include_seen: bool) -> None:
    """Write Parquet, JSON Lines, TSV or CSV, by the suffix of `output`."""
    if output.resolve() == requests.resolve():
        raise HypersarError("--output is the requests file, which would be lost. Name another.")
    answers = _answers(model, requests, k, include_seen)
    suffixes = {suffix.lower() for suffix in output.suffixes[-2:]}
    with atomic(output) as draft:
        if suffixes & {".parquet", ".pq"}:
            tables = (pa.Table.from_pandas(frame, preserve_index=False) for frame in answers)
            first = next(tables)
            with pq.ParquetWriter(draft, first.schema) as writer:
                for table in itertools.chain([first], tables):
                    writer.write_table(table)
            return
        options = {"compression": "infer", "encoding": "utf-8", "newline": ""}
        with LocalFileSystem().open(draft, "wt", **options) as text:
            for number, frame in enumerate(answers):
                if not suffixes & {".jsonl", ".ndjson", ".json"}:
                    separator = "\t" if ".tsv" in suffixes else ","
                    defuse(frame).to_csv(text, sep=separator, index=False, header=number == 0)
                elif len(frame):
                    frame.to_json(text, orient="records", lines=True, force_ascii=False)


def _answers(
    model: Ranker, requests: Path | pd.DataFrame, k: int, include_seen: bool
) -> Iterator[pd.DataFrame]:
    rows: list[tuple[object, ...]] = []
    strangers: list[str] = []
    stranger_count = 0
    for table in read_requests(requests):
        for user, query in zip(table["user"], table["query"], strict=True):
            ranking = model.rank(Request(user or None, query, k=k, include_seen=include_seen))
            if ranking.unknown_user:
                stranger_count += 1
                strangers += [repr(user)] if len(strangers) < NAMED_USERS else []
            found = zip(ranking.items, ranking.titles, ranking.scores, strict=True)
            rows += [(user, query, n, *row, ranking.source) for n, row in enumerate(found, 1)]
            if len(rows) >= ANSWER_ROWS_AT_ONCE:
                yield _frame(rows)
                rows = []
    yield _frame(rows)
    if stranger_count:
        logger.warning(
            "%d requests name an unknown user (%s). They are ranked by their query or by "
            "popularity, as the source column says.",
            stranger_count,
            ", ".join(strangers) + (", ..." if stranger_count > NAMED_USERS else ""),
        )


def _frame(rows: list[tuple[object, ...]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
