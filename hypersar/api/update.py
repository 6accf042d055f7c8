"""Take new rows and items into a model, and take items and people out, with no training."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hypersar.api.forgetting import forget_users, warn_of_unknown
from hypersar.api.more_rows import frame_for, has_times, new_rows, read_more
from hypersar.data.catalogue import TEXT_COLUMNS, Catalogue
from hypersar.data.forgotten import Forgotten
from hypersar.data.influence import describe_bounds
from hypersar.data.items import Items
from hypersar.data.log import Log
from hypersar.data.readers.float_ids import spelt_as_known
from hypersar.data.readers.frames import Source
from hypersar.data.readers.items import read_catalogue
from hypersar.data.readers.rows import Rows
from hypersar.data.rejections import without_overruled
from hypersar.data.timeline import people_come_back
from hypersar.ranking.counting import with_cold_start, with_counts
from hypersar.ranking.indexing import with_item_index
from hypersar.ranking.ranker import Ranker
from hypersar.signals.scorers.dot import DotScorer
from hypersar.util.errors import HypersarError

logger = logging.getLogger(__name__)
# A full fit is due when this share of the rows, or of the chosen items, is new to the weights.
STALE_SHARE = 0.2


def update(
    old: Ranker,
    rows: Source | None = None,
    items: Source | None = None,
    catalogue: Source | None = None,
    remove: Sequence[str] = (),
    forget: Sequence[str] = (),
) -> Ranker:
    """Apply the changes in the order of `rows`, `catalogue`, `items`, `remove` and `forget`."""
    new = old if rows is None else _with_rows(old, read := read_more(old, rows))
    new = new if catalogue is None else _with_whole_catalogue(new, catalogue)
    new = new if items is None else _with_patch(new, items)
    if rows is not None:
        new = _with_catalogue(new, new.log.with_missing_titles(read.titles()).catalogue)
        _warn_of_unlisted(old, new)
    if remove:
        warn_of_unknown(list(remove), list(new.items.names), "item", "remove")
    new = _withdrawing(
        replace(new, removed=new.removed | set(remove).intersection(new.items.names))
    )
    if forget:
        asked = [name for name in forget if name not in new.histories.forgotten]
        others = pd.concat([new.histories.rejected["user"], new.histories.sign_ins["user"]])
        known = [*new.users.names, *others.unique()]
        warn_of_unknown(asked, known, "user", "forget")
        new = forget_users(new, Forgotten.of(forget))
    new = _recounted(old, new)
    if new.about["fit_is_due"]:
        logger.warning(
            "A full fit is due: over a fifth of the rows, or of the chosen items, are newer."
        )
    return new


def _warn_of_unlisted(old: Ranker, new: Ranker) -> None:
    """Warn of new items that are shown with no title, in a model whose items have titles."""
    added = np.arange(len(old.items), len(new.items))
    added = added[new.catalogue.listed[added]]
    if "title" in old.catalogue.columns and (bare := (new.catalogue.titles_of(added) == "").sum()):
        logger.warning("%d new items are shown with no title until a catalogue has them.", bare)


def with_read_rows(ranker: Ranker, read: Rows) -> Ranker:
    """As `update`, for rows that have been read already."""
    return _recounted(ranker, _withdrawing(_with_rows(ranker, read)))


def without_people(ranker: Ranker, forgotten: Forgotten) -> Ranker:
    """Make a model forget those whom another has."""
    if forgotten <= ranker.histories.forgotten:
        return ranker
    return _recounted(ranker, forget_users(ranker, forgotten))


def without_items(ranker: Ranker, items: Iterable[str]) -> Ranker:
    """Withdraw some items. Those that the model does not list are ignored."""
    numbers = ranker.items.known(items)
    if not ranker.catalogue.listed[numbers].any():
        return ranker
    return _recounted(ranker, _with_catalogue(ranker, ranker.catalogue.without(numbers)))


def _withdrawing(ranker: Ranker) -> Ranker:
    """Withdraw the removed items, which new rows may have brought in again."""
    return _with_catalogue(ranker, ranker.catalogue.without(ranker.items.known(ranker.removed)))


def _with_rows(ranker: Ranker, read: Rows) -> Ranker:
    """Append the rows that the log does not have yet, and take in their rejections."""
    if not read.forgotten <= ranker.histories.forgotten:
        # A forgotten person has signed in during a session whose earlier rows may be held.
        ranker = forget_users(ranker, read.forgotten)
    log, histories = ranker.log, ranker.histories
    if len(read.frame) and has_times(log) and ("time" not in read.frame or read.dated != log.dated):
        kind = "dates" if log.dated else "plain numbers"
        raise HypersarError(f"The model's log has {kind} as times, so new rows need the same.")
    is_new, digest = new_rows(ranker, read)
    if repeated := (~is_new).sum():
        logger.info("The model has %d of these %d rows already.", repeated, len(is_new))
    frame = frame_for(ranker, read)[is_new]
    if len(log) and not has_times(log):
        frame = frame.drop(columns="time", errors="ignore")
    whole = (log if len(log) else replace(log, dated=read.dated)).extended(frame)
    for warning in describe_bounds(whole, np.arange(len(whole)) >= len(log)):
        logger.warning("%s", warning)
    trained = np.pad(histories.trained, (0, len(frame)))
    rejected = without_overruled(histories.rejected, _target_rows(whole, frame_for(ranker, read)))
    sign_ins = pd.concat([histories.sign_ins, read.sign_ins]).drop_duplicates()
    histories = replace(
        histories,
        log=whole,
        trained=trained,
        rejected=rejected,
        batches=histories.batches + digest,
        sign_ins=sign_ins,
    ).rejecting(read.rejected)
    reading = replace(ranker.reading, log=ranker.reading.log.completed_by(read.layout))
    return replace(ranker, histories=histories, reading=reading)


def _target_rows(log: Log, frame: pd.DataFrame) -> pd.DataFrame:
    is_target = {name: log.events.is_target[n] for name, n in log.events.numbers.items()}
    return frame[frame["event"].map(is_target).astype(bool)] if "event" in frame else frame


def _with_whole_catalogue(ranker: Ranker, source: Source) -> Ranker:
    # Titles that the log gave are not the catalogue's to clear.
    kept = set(TEXT_COLUMNS) - ranker.reading.catalogue.roles.keys()
    ranker, read = _read_items(ranker, source)
    if not read.table:
        raise HypersarError("The catalogue lists no item, and would withdraw them all.")
    ranker = replace(ranker, reading=ranker.reading.with_catalogue(read.layout, read.names))
    return _with_catalogue(ranker, ranker.catalogue.replaced_by(read, kept))


def _with_patch(ranker: Ranker, source: Source) -> Ranker:
    ranker, read = _read_items(ranker, source)
    return _with_catalogue(ranker, ranker.catalogue.with_items(read, pd.Series(dtype=str)))


def _read_items(ranker: Ranker, source: Source) -> tuple[Ranker, Items]:
    """Read a table of items as the model's own was. Those that it lists are no longer removed."""
    reading = ranker.reading
    read = read_catalogue(source, reading.settings, (), reading.catalogue, ranker.catalogue)
    if not reading.settings.exact_ids:
        read = read.respelt(lambda ids: spelt_as_known(ids, ranker.items.has))
    removed = ranker.removed.difference(read.names) if ranker.removed else ranker.removed
    return replace(ranker, reading=replace(reading, catalogue=read.layout), removed=removed), read


def _with_catalogue(ranker: Ranker, catalogue: Catalogue) -> Ranker:
    log = replace(ranker.log, catalogue=catalogue)
    return replace(ranker, histories=replace(ranker.histories, log=log))


def _recounted(old: Ranker, new: Ranker) -> Ranker:
    """Bring all that is counted, and not trained, up to date with the new rows and catalogue."""
    histories = new.histories
    keyphrases = old.keyphrases.recounted(old.histories.votes, histories.votes)
    if histories.forgotten != old.histories.forgotten:
        keyphrases = keyphrases.gated(histories.votes)
    new = replace(
        new,
        # Trained weights and the reranker hold to the policy that they were fitted under.
        shows_seen=old.shows_seen
        if old.scorer is not None
        else people_come_back(histories.counted),
        scorer=new.scorer and new.scorer.grown(len(new.items)),
        keyphrases=keyphrases,
    )
    changed = new.catalogue.changed_since(old.catalogue)
    if new.encodings is not None:
        encodings = new.encodings.updated(old.catalogue, new.catalogue, changed, new.analyser)
        new = replace(new, encodings=encodings)
    # An item that was trained keeps its vector, even if its rows have since been forgotten.
    added = len(new.items) - len(old.items)
    is_trained = np.pad(old.histories.has_trained_rows, (0, added))
    new = with_cold_start(new, changed[~is_trained[changed]], in_place=added > 0)
    new = with_counts(new, old.index and old.index.updated(new.catalogue, changed))
    new = with_item_index(new, _with_new_vectors(old, new, changed))
    return replace(new, about=old.about | _staleness(new))


def _with_new_vectors(old: Ranker, new: Ranker, changed: np.ndarray) -> np.ndarray:
    """Return those of the changed items that the model or the encoder places otherwise."""
    held = changed[changed < len(old.items)]
    differs = np.zeros(len(held), bool)
    if isinstance(old.scorer, DotScorer) and isinstance(new.scorer, DotScorer):
        differs |= (old.scorer.items[held] != new.scorer.items[held]).any(axis=1)
    if old.encodings is not None and new.encodings is not None:
        differs |= old.encodings.scales[held] != new.encodings.scales[held]
    return np.setdiff1d(changed, held[~differs])


def _staleness(ranker: Ranker) -> dict[str, object]:
    log, histories = ranker.log, ranker.histories
    chosen, since = np.unique(histories.counted.item), len(histories.since_fit)
    new_items = len(np.setdiff1d(chosen, log.item[histories.trained])) / max(len(chosen), 1)
    newer = max(new_items, since / max(len(histories.counted), 1))
    is_due = ranker.can_be_trained and newer >= STALE_SHARE
    return {"rows": len(log), "rows_since_fit": since, "fit_is_due": is_due}
