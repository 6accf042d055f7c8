"""All that another system needs to be tested on a run's split, and the run's own rankings."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from hypersar.api.hydra_config import to_settings
from hypersar.data.events import NO_SESSION
from hypersar.data.log import Log
from hypersar.data.split import PARTS
from hypersar.evaluation.held_out import times_of
from hypersar.evaluation.replay import Replay
from hypersar.experiments import trec
from hypersar.experiments.folder import RunFolder
from hypersar.experiments.run import held_out_rows, read_dataset
from hypersar.ranking.answers import rank_many
from hypersar.ranking.ranker import Ranker
from hypersar.storage.model_folder import load_ranker
from hypersar.training.fitting import SCORED_PART, last_fitted_part
from hypersar.util.errors import HypersarError
from hypersar.util.terminal import progress_bar

LINES_AT_ONCE = 500_000


def export_trec(run: RunFolder, folder: Path, depth: int) -> int:
    """Fill a folder, and return the number of requests. The run's data must be as it was."""
    if not (run.is_finished and run.ranks.is_file()):
        raise HypersarError(f"--trec needs a finished run with held-out rows. {run.path} is none.")
    if "request" not in run.read_ranks():
        raise HypersarError(
            f"{run.path} was evaluated by an earlier release, whose requests cannot be made again. "
            "Train it anew to export it."
        )
    settings, ranker = to_settings(run.read_config()), load_ranker(run.path)
    if ranker.about != run.read_metrics()["about"]:
        raise HypersarError(f"The model in {run.path} has been updated since it was evaluated.")
    dataset, scored = read_dataset(settings), SCORED_PART[settings.eval]
    run.refuse_if_changed(dataset, "exported")
    replay = held_out_rows(dataset, last_fitted_part(settings), scored)
    rows = _spelt(replay.rows).assign(is_search=replay.rows.is_search, request=replay.request)
    qid = trec.qids(rows)
    trec.write_qrels(folder / "qrels.txt", rows)
    _write_run(folder / "run.txt", ranker, replay, qid.groupby(replay.request).first(), depth)
    for name, part in PARTS.items():
        own = _spelt(log := dataset.only(part))
        own["docno"] = trec.docnos(own["item"])
        if part == scored:
            own["qid"] = qid.set_axis(np.flatnonzero(log.is_target))
        own.to_parquet(folder / f"{name}.parquet")
    return len(replay)


def _write_run(path: Path, ranker: Ranker, replay: Replay, qid: pd.Series, depth: int) -> None:
    parts = np.array_split(np.arange(len(replay)), len(replay) * depth // LINES_AT_ONCE + 1)
    with progress_bar("ranking", len(replay), True) as advance:
        for numbers in parts:
            replay.prepare(ranker, numbers)
            found = rank_many(ranker, [replace(one, k=depth) for one in replay.requests(numbers)])
            trec.append_rankings(path, qid.to_numpy()[numbers], [one.items for one in found], depth)
            advance(len(numbers))


def _spelt(log: Log) -> pd.DataFrame:
    """Return rows in the user's own ids, with those further columns that the log has."""
    columns = {"user": log.users.spelt(log.user), "item": log.items.names[log.item]}
    rows = pd.DataFrame(columns | {"query": log.queries[log.query]}, dtype=str)
    further = {
        "time": log.is_timed and times_of(log),
        "weight": bool((log.weight != 1).any()) and log.weight,
        "event": bool(log.events.names) and log.events.spelt(log.event),
        "session": bool(log.has_sessions)
        and pd.Series(log.session, dtype=str).mask(log.session == NO_SESSION),
    }
    return rows.assign(**{name: own for name, own in further.items() if np.ndim(own)})
