"""Take new rows and items into a model, and take items and people out, with no training."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from hypersar.api.forgetting import forget_users
from hypersar.api.more_rows import read_more, reading_of
from hypersar.data.log import Log
from hypersar.data.readers.frames import Source
from hypersar.data.readers.items import read_catalogue
from hypersar.data.readers.rows import Rows
from hypersar.data.timeline import people_come_back
from hypersar.ranking.counting import with_items_placed, with_signals
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import UnknownIdError
from hypersar.text.index import TextIndex
from hypersar.util.errors import HypersarError

logger = logging.getLogger(__name__)
# A full fit is due when this share of the rows, or of the chosen items, is new to the weights.
STALE_SHARE = 0.2


def update(
    ranker: Ranker, rows: Source | None, items: Source | None, remove: list[str], forget: list[str]
) -> Ranker:
    old = ranker.log
    table = read_catalogue(items, reading_of(ranker))
    read = Rows.empty() if rows is None else read_more(ranker, rows)
    batches = ranker.histories.batches
    log, digest = _appended(old, read, table, batches)
    log = _without_items(log, remove)
    trained = np.pad(ranker.histories.trained, (0, len(log) - len(old)))
    histories = replace(
        ranker.histories, log=log, trained=trained, batches=batches + digest
    ).rejecting(read.rejected)
    new = replace(
        ranker,
        histories=histories,
        # Trained weights and the blend hold to the policy that they were fitted under.
        returns=ranker.returns if ranker.scorer is not None else people_come_back(log),
        scorer=ranker.scorer and ranker.scorer.grown(len(log.items)),
        keyphrases=ranker.keyphrases.extended(log.take(np.arange(len(old), len(log)))),
    )
    new = forget_users(new, forget) if forget else new
    index = ranker.index
    if log.catalogue is not old.catalogue:
        index = index and TextIndex.of(log.catalogue)
    changed = np.arange(len(old.items), len(log.items))
    if table is not None:
        changed = np.union1d(changed, log.items.numbers(table["item"].to_pandas()))
    # An item that was trained keeps its vector, even if its rows have since been forgotten.
    new = with_items_placed(new, np.setdiff1d(changed, old.item[ranker.histories.trained]))
    new = with_signals(new, ranker.signals, index)
    return replace(new, about=ranker.about | _staleness(new))


def _appended(
    log: Log, read: Rows, items: pa.Table | None, batches: list[str]
) -> tuple[Log, list[str]]:
    """Append the rows that the log does not have yet."""
    frame, has_times = read.frame, len(log) > 0 and not np.isnan(log.time).all()
    if len(frame) and has_times and ("time" not in frame or read.dated != log.dated):
        kind = "dates" if log.dated else "plain numbers"
        raise HypersarError(f"The model's log has {kind} as times, so new rows need the same.")
    if len(log) and not has_times:
        frame = frame.drop(columns="time", errors="ignore")
    start = log if len(log) else replace(log, dated=read.dated)
    whole = start.extended(frame, items).with_missing_titles(read.titles())
    is_new, digest = _new_rows(whole, len(log), batches)
    if repeated := (~is_new).sum():
        logger.info("The model has %d of these %d rows already.", repeated, len(is_new))
    return whole.take(np.append(np.ones(len(log), bool), is_new)), digest


def _new_rows(whole: Log, held: int, batches: list[str]) -> tuple[np.ndarray, list[str]]:
    """Return which rows after the `held` ones are new, and the batch's digest if it needs one.

    The n-th copy of a line is new if the log has fewer. A row with no user and no time looks just
    like someone else's, so those are known only as a whole batch, or as the whole log again.
    """
    keys = pd.DataFrame({name: getattr(whole, name) for name in ("user", "item", "query", "time")})
    line = keys.groupby(list(keys), sort=False, dropna=False).ngroup().to_numpy()
    had, given = (np.bincount(part, minlength=len(line)) for part in np.split(line, [held]))
    copy = pd.Series(line[held:]).groupby(line[held:]).cumcount().to_numpy()
    is_new, is_bare = copy >= had[line[held:]], (whole.is_anonymous & np.isnan(whole.time))[held:]
    if not is_bare.any():
        return is_new, []
    spelt = pd.DataFrame({"item": whole.item[held:], "query": whole.queries[whole.query[held:]]})
    digest = str(pd.util.hash_pandas_object(spelt[is_bare], index=False).to_numpy().sum())
    if digest in batches or not (given >= had).all():
        is_new[is_bare] = digest not in batches
    return is_new, [] if digest in batches else [digest]


def _without_items(log: Log, names: list[str]) -> Log:
    if unknown := [name for name in names if log.items.number(name) < 0]:
        raise UnknownIdError(f"The model has no item {unknown[0]!r} to remove.")
    return replace(log, catalogue=log.catalogue.without(log.items.known(names))) if names else log


def _staleness(ranker: Ranker) -> dict[str, object]:
    log, trained = ranker.log, ranker.histories.trained
    chosen = np.unique(log.item)
    new_items = len(np.setdiff1d(chosen, log.item[trained])) / max(len(chosen), 1)
    new_rows = float((~trained).sum() / max(len(log), 1))
    is_due = ranker.about["model"] != "counts" and max(new_items, new_rows) >= STALE_SHARE
    if is_due:
        logger.warning(
            "A full fit is due: %.0f%% of the rows and %.0f%% of the chosen items are newer.",
            100 * new_rows,
            100 * new_items,
        )
    return {"rows": len(log), "rows_since_fit": int((~trained).sum()), "fit_is_due": is_due}
