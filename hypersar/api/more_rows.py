"""Read more rows of a model's log, as its first rows were read."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from hypersar.data.readers.rows import Rows, read_rows
from hypersar.evaluation.replay import Replay
from hypersar.ranking.ranker import Ranker
from hypersar.util.errors import HypersarError
from hypersar.util.settings import ColumnNames, DataSettings, FileFormat

logger = logging.getLogger(__name__)


def reading_of(ranker: Ranker) -> DataSettings:
    usual = DataSettings()
    return DataSettings(
        **{
            name: replace(getattr(usual, name), **value) if isinstance(value, dict) else value
            for name, value in ranker.reading.items()
        }
    )


def read_more(ranker: Ranker, source: pd.DataFrame | str | Path) -> Rows:
    """The table may be laid out as the model's log was, or in the usual way."""
    settings = reading_of(ranker)
    try:
        rows = read_rows(source, settings)
    except HypersarError as error:
        try:
            rows = read_rows(source, replace(settings, columns=ColumnNames(), format=FileFormat()))
        except HypersarError:
            raise error from None
    for warning in rows.warnings:
        logger.warning("%s", warning)
    return rows


def replay_of(ranker: Ranker, source: pd.DataFrame | str | Path) -> Replay:
    rows = read_more(ranker, source)
    if rows.frame.empty:
        raise HypersarError("There are no rows to evaluate.")
    ids_alone = replace(ranker.log.take(np.arange(0)), dated=rows.dated)
    return Replay(ids_alone.extended(rows.frame))
