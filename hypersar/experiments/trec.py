"""A run's held-out requests as TREC files, and another system's TREC run as ranks of its rows."""

import csv
import math
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd

from hypersar.evaluation.metrics import NOT_RANKED
from hypersar.util.errors import HypersarError
from hypersar.util.files import UNREADABLE, open_file

# TREC's fields are parted by white space.
UNSAFE = re.compile(r"[%\s\x00-\x1f\x7f]")
FIELD = re.compile(r"\S+", re.ASCII)
RUN_FIELDS = ["qid", "Q0", "docno", "rank", "score", "tag"]


def docnos(ids: pd.Series) -> pd.Series:
    """Return item ids with white space and % escaped as in a URL."""
    return (
        ids.astype("category").map(lambda one: UNSAFE.sub(lambda m: quote(m[0]), one)).astype(str)
    )


def digest_of(rows: pd.DataFrame, *further: str) -> str:
    """Return text that differs wherever held-out rows do. Forgetting people leaves it."""
    hashes = pd.util.hash_pandas_object(rows[["item", "is_search", *further]], index=True)
    return f"{int(hashes.to_numpy().sum()):016x}"


def qids(rows: pd.DataFrame) -> pd.Series:
    """Name each row's request. A name from another split does not pass for one of these."""
    return f"{digest_of(rows, 'request')[:6]}-" + rows["request"].astype(str)


def write_qrels(path: Path, rows: pd.DataFrame) -> None:
    judged = pd.DataFrame(
        {"qid": qids(rows), "round": 0, "docno": docnos(rows["item"]), "grade": 1}
    )
    _append(path, judged.drop_duplicates().sort_values("qid", kind="stable"))


def append_rankings(path: Path, qid: np.ndarray, rankings: list[list[str]], depth: int) -> None:
    """trec_eval goes by scores, and breaks ties in its own way, so each score is just a place."""
    sizes = list(map(len, rankings))
    lines = pd.DataFrame({"qid": qid.repeat(sizes), "Q0": "Q0"})
    lines["docno"] = docnos(pd.Series([item for own in rankings for item in own], dtype=str))
    lines["rank"] = lines.groupby("qid").cumcount() + 1
    _append(path, lines.assign(score=depth + 1 - lines["rank"], tag="hypersar"))


def _append(path: Path, lines: pd.DataFrame) -> None:
    plain = {"index": False, "header": False, "quoting": csv.QUOTE_NONE, "lineterminator": "\n"}
    lines.to_csv(path, sep=" ", mode="a", encoding="utf-8", **plain)


def read_run(path: Path) -> pd.DataFrame:
    """Read a TREC run as trec_eval 10 does, and return its `qid`, `docno` and `rank`.

    Ranks go by descending score, in double precision, and ties by descending docno.
    """
    try:
        with open_file(path, "rt", encoding="utf-8-sig") as text:
            lines = pd.DataFrame(_results(text), columns=["qid", "docno", "score"])
        if lines.empty:
            raise ValueError("it has no results")
    except UNREADABLE as error:
        raise HypersarError(
            f"{path} is no TREC run, whose lines are '{' '.join(RUN_FIELDS)}': {error}"
        ) from error
    if len(twice := lines[lines.duplicated(["qid", "docno"])]):
        qid, docno = twice.iloc[0][["qid", "docno"]]
        raise HypersarError(f"{path} ranks {docno!r} twice for the query {qid!r}.")
    lines = lines.sort_values(["score", "docno"], ascending=False)
    return lines[["qid", "docno"]].assign(rank=lines.groupby("qid").cumcount() + 1)


def _results(lines: Iterable[str]) -> Iterator[tuple[str, str, float]]:
    """Yield each line's qid, docno and score. Comments and fields after the tag are ignored."""
    for number, line in enumerate(lines, 1):
        if not (fields := FIELD.findall(line)) or fields[0].startswith("#"):
            continue
        try:
            qid, _, docno, _, score, _, *_ = fields
            if math.isnan(value := float(score)):
                raise ValueError(score)
        except ValueError as error:
            raise ValueError(f"line {number} is short, or its score is not a number") from error
        # A qid comes up to a thousand times, so one copy is kept.
        yield sys.intern(qid), docno, value


def ranks_in(run: pd.DataFrame, rows: pd.DataFrame) -> np.ndarray:
    """Return the rank of each held-out row's item in a run that was read."""
    judged = pd.DataFrame({"qid": qids(rows), "docno": docnos(rows["item"])})
    return judged.merge(run, "left")["rank"].fillna(NOT_RANKED).to_numpy(np.int64)
