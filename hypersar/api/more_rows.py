"""Read more rows of a model's log as its first rows were read, and tell which of them it holds."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from hypersar.data.events import session_keys
from hypersar.data.log import Log
from hypersar.data.readers.frames import Source
from hypersar.data.readers.rows import Rows, read_rows
from hypersar.data.readers.targets import check_later_types
from hypersar.ranking.ranker import Ranker

logger = logging.getLogger(__name__)


def read_more(ranker: Ranker, source: Source) -> Rows:
    """Read later rows by the model's settings, and report what was dropped or altered."""
    rows = read_rows(source, ranker.reading.settings, earlier=ranker.reading.log)
    for role in unread_roles(ranker):
        if rows.layout.roles.pop(role, None):
            rows.warnings.append(f"The {role} column is not used: the model was fitted with none.")
    check_later_types(rows, ranker.log.events, ranker.reading.settings)
    rows = spelt_for(ranker, rows)
    rows.leave_out(ranker.histories.forgotten)
    for warning in rows.warnings:
        logger.warning("%s", warning)
    return rows


def spelt_for(ranker: Ranker, rows: Rows) -> Rows:
    """Return the rows with their ids spelt as the model holds them: 17, or 17.0."""
    if ranker.reading.settings.exact_ids:
        return rows
    return rows.respelt(
        user=ranker.users.has,
        item=ranker.items.has,
        session=lambda ids: pd.Series(session_keys(ids)).isin(ranker.log.session).to_numpy(),
    )


def unread_roles(ranker: Ranker) -> list[str]:
    """Return the roles that later rows may have, but that the model's own log lacks."""
    roles = ranker.reading.log.roles
    return [role for role in ("event", "session") if len(ranker.log) and role not in roles]


def frame_for(ranker: Ranker, rows: Rows) -> pd.DataFrame:
    return rows.frame.drop(columns=unread_roles(ranker), errors="ignore")


def new_rows(ranker: Ranker, rows: Rows) -> tuple[np.ndarray, list[str]]:
    """Return which rows the model lacks, and the batch's digest if it needs one.

    The n-th copy of a line is new if the log has fewer. A row with no user and no time looks just
    like someone else's, so those are known only as a whole batch, or as the whole log again.
    """
    held, batches = len(ranker.log), ranker.histories.batches
    whole = replace(ranker.log, catalogue=ranker.catalogue.ids_alone()).extended(
        frame_for(ranker, rows)
    )
    compared = _compared(ranker, rows)
    keys = pd.DataFrame({name: getattr(whole, name) for name in compared})
    line = keys.groupby(compared, sort=False, dropna=False).ngroup().to_numpy()
    had, given = (np.bincount(part, minlength=len(line)) for part in np.split(line, [held]))
    copy = pd.Series(line[held:]).groupby(line[held:]).cumcount().to_numpy()
    is_new, is_bare = copy >= had[line[held:]], whole.is_anonymous[held:] & ("time" not in compared)
    if not is_bare.any():
        return is_new, []
    spelt = pd.DataFrame({"item": whole.item[held:], "query": whole.queries[whole.query[held:]]})
    digest = str(pd.util.hash_pandas_object(spelt[is_bare], index=False).to_numpy().sum())
    if digest in batches or not (given >= had).all():
        is_new[is_bare] = digest not in batches
    return is_new, [] if digest in batches else [digest]


def has_times(log: Log) -> bool:
    return not np.isnan(log.time).all()


def _compared(ranker: Ranker, rows: Rows) -> list[str]:
    """Return the fields that tell lines apart: those that both the log and the rows have."""
    log = ranker.log
    in_log = {
        "time": has_times(log) or not len(log),
    } | {role: role in ranker.reading.log.roles for role in ("weight", "event", "session")}
    return [
        "user",
        "item",
        "query",
        *(name for name in in_log if in_log[name] and name in rows.frame),
    ]
