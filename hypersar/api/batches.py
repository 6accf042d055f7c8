"""Many rankings at once, from a frame or from file to file in bounded memory."""

import itertools
import json
import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from hypersar.api.arguments import who_asks
from hypersar.data.readers.frames import JSON_LINES, PARQUET, WORKBOOK, Source
from hypersar.data.readers.requests import ROLES, read_requests
from hypersar.ranking.answers import rank_many
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Ranking, Request
from hypersar.rules.steering import Steering
from hypersar.util.errors import HypersarError
from hypersar.util.files import atomic, compression_of, format_of, open_file
from hypersar.util.spreadsheets import defuse

logger = logging.getLogger(__name__)
ANSWER_ROWS_AT_ONCE, NAMED_USERS = 50_000, 10
SEPARATORS = {".csv": ",", ".tsv": "\t"}
COLUMNS = {
    "user": str,
    "query": str,
    "rank": "int64",
    "item": str,
    "title": str,
    "score": "float64",
    "source": str,
    "matches": "int64",
    "request": "int64",
    "total": "int64",
    "facets": str,
}


def answer_frame(ranker: Ranker, requests: Source | None, shape: Request) -> pd.DataFrame:
    """Each request has the `shape`'s k and rules. With no `requests`, every user makes one."""
    return pd.concat(_answers(ranker, requests, shape), ignore_index=True)


def everyone(ranker: Ranker) -> pd.DataFrame:
    return pd.DataFrame(
        {"user": sorted(filter(ranker.histories.has_rows, ranker.users.names))}, dtype=str
    )


def answer_file(ranker: Ranker, requests: Path | None, output: Path, shape: Request) -> None:
    """Write Parquet, JSON Lines, TSV or CSV, by the suffix of `output`."""
    if requests is not None and output.resolve() == requests.resolve():
        raise HypersarError("--output is the requests file, which would be lost. Name another.")
    suffix = format_of(output)
    if suffix not in (*SEPARATORS, *JSON_LINES, *PARQUET):
        kind = "a workbook" if suffix in WORKBOOK else repr(output.name)
        raise HypersarError(f"--output cannot be {kind}. Name a .csv, .tsv, .jsonl or .parquet.")
    if suffix in PARQUET and compression_of(output):
        raise HypersarError(
            f"Parquet is compressed already. Leave {output.suffix} out of --output."
        )
    answers = _answers(ranker, requests, shape)
    with atomic(output) as draft:
        if suffix in PARQUET:
            tables = (pa.Table.from_pandas(frame, preserve_index=False) for frame in answers)
            first = next(tables)
            with pq.ParquetWriter(draft, first.schema) as writer:
                for table in itertools.chain([first], tables):
                    writer.write_table(table)
            return
        with open_file(draft, "wt", encoding="utf-8", newline="") as text:
            for number, frame in enumerate(answers):
                if separator := SEPARATORS.get(suffix):
                    defuse(frame).to_csv(text, sep=separator, index=False, header=number == 0)
                elif len(frame):
                    frame.to_json(text, orient="records", lines=True, force_ascii=False)


def _answers(ranker: Ranker, requests: Source | None, shape: Request) -> Iterator[pd.DataFrame]:
    tables = read_requests(everyone(ranker) if requests is None else requests)
    asked = (request for table in tables for request in _requests(table, shape))
    cold_users: list[str] = []
    unknown_items: set[str] = set()
    done = cold_count = 0
    while part := list(itertools.islice(asked, max(1, ANSWER_ROWS_AT_ONCE // shape.k))):
        found = rank_many(ranker, part)
        unknown = [one.user for one, answer in zip(part, found, strict=True) if answer.unknown_user]
        cold_users += map(repr, unknown[: NAMED_USERS - len(cold_users)])
        unknown_items.update(item for answer in found for item in answer.unknown_items)
        yield _frame(part, found, done, shape.steering)
        done, cold_count = done + len(part), cold_count + len(unknown)
    if not done:
        yield _frame([], [], 0, shape.steering)
    if unknown_items:
        logger.warning(
            "%d items that the requests name are not in the model, and are not used (such as %r).",
            len(unknown_items),
            min(unknown_items),
        )
    if cold_count:
        logger.warning(
            "%d requests name an unknown user (%s). They are ranked by their history, their query "
            "or popularity, as the source column says.",
            cold_count,
            ", ".join(cold_users) + (", ..." if cold_count > NAMED_USERS else ""),
        )


def _requests(table: pd.DataFrame, shape: Request) -> Iterator[Request]:
    columns = (table[role].tolist() if role in table else [None] * len(table) for role in ROLES)
    for user, query, history, session in zip(*columns, strict=True):
        yield Request(**vars(shape) | who_asks(user, query, history or (), session))


def _frame(
    requests: list[Request], found: list[Ranking], first: int, steering: Steering
) -> pd.DataFrame:
    sizes = [len(ranking.items) for ranking in found]

    def each(values: list) -> np.ndarray:
        return np.repeat(np.array(values, dtype=object), sizes)

    def joined(name: str) -> list:
        return [value for ranking in found for value in getattr(ranking, name)]

    columns = {
        "user": each([request.user or "" for request in requests]),
        "query": each([request.query for request in requests]),
        "rank": [
            one.offset + n + 1
            for one, size in zip(requests, sizes, strict=True)
            for n in range(size)
        ],
        "item": joined("items"),
        "title": joined("titles"),
        "score": joined("scores"),
        "source": each([ranking.source for ranking in found]),
        "matches": each([ranking.matches for ranking in found]),
        "request": each(list(range(first, first + len(found)))),
    }
    if steering.total:
        columns["total"] = each([ranking.total for ranking in found])
    if steering.facets:
        columns["facets"] = each([json.dumps(one.facets, ensure_ascii=False) for one in found])
    return pd.DataFrame(columns).astype({name: COLUMNS[name] for name in columns})
