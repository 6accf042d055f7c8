from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.metrics import LinkPredMRR, LinkPredNDCG, LinkPredRecall

from hypersar import HypersarError
from hypersar.data.items import Items
from hypersar.data.log import Log
from hypersar.evaluation.held_out import evaluate
from hypersar.evaluation.metrics import METRICS, NOT_RANKED, per_row
from hypersar.evaluation.replay import Replay
from hypersar.ranking import batching
from hypersar.ranking.ranker import Ranker
from hypersar.signals.history import Histories
from hypersar.signals.scorers.base import Scorer
from hypersar.text.queries import QueryReader
from hypersar.text.vocabulary import Vocabulary
from tests.helpers import frame, random_log

ORACLES = {"recall": LinkPredRecall, "ndcg": LinkPredNDCG, "mrr": LinkPredMRR}


@dataclass
class Fixed(Scorer):
    by_user: np.ndarray
    asked: int = 0

    def is_personal(self, context):
        return True

    def scores(self, contexts):
        self.asked += len(contexts)
        return self.by_user[[context.user for context in contexts]].astype(np.float32)


def evaluated(scorer, fitted, rows, shows_seen=False):
    reader = QueryReader(Vocabulary.empty())
    return evaluate(Ranker(Histories.of(fitted), scorer, reader, shows_seen), Replay(rows))


def halves(seed):
    log = Log.from_frame(random_log(seed, rows=400, users=12, items=60))
    return log.take(np.arange(200)), log.take(np.arange(200, 400))


@given(st.integers(0, 1000))
def test_metrics_equal_pyg(seed):
    fitted, rows = halves(seed)
    seen = fitted.user_items.toarray() > 0
    scores = np.random.default_rng(seed).random(seen.shape)
    summary = evaluated(Fixed(scores), fitted, rows)[1]
    best = torch.tensor(np.where(seen, -1, scores)[rows.user]).topk(20).indices
    kinds = {"search": rows.is_search, "rec": ~rows.is_search, "all": rows.user >= 0}
    for kind, chosen in kinds.items():
        labels = torch.stack([torch.arange(chosen.sum()), torch.tensor(rows.item[chosen])])
        oracles = {name: ORACLES[name.split("@")[0]](int(name.split("@")[1])) for name in METRICS}
        covered = len(best[chosen][:, :20].unique()) / seen.shape[1]
        assert summary[kind]["coverage@20"] == pytest.approx(covered)
        for name, oracle in oracles.items():
            oracle.update(best[chosen][:, : oracle.k], labels)
            assert summary[kind][name] == pytest.approx(oracle.compute().item(), abs=1e-6)
        assert summary[kind]["count"] == chosen.sum()


@given(st.integers(0, 1000), st.booleans())
def test_one_policy_masks_every_row_and_ties_go_to_the_lower_number(seed, shows_seen):
    fitted, rows = halves(seed)
    had = fitted.user_items.toarray() > 0
    scores = np.random.default_rng(seed).integers(3, size=had.shape)
    ranks, summary = evaluated(Fixed(scores), fitted, rows, shows_seen)
    for user, item, rank in zip(rows.user, rows.item, ranks["rank"], strict=True):
        shown = [
            i for i in np.argsort(-scores[user], kind="stable") if shows_seen or not had[user, i]
        ]
        assert rank == (shown.index(item) + 1 if item in shown else NOT_RANKED)
    assert summary["slices"]["repeat"]["count"] == had[rows.user, rows.item].sum()


def test_equal_scores_give_chance_whatever_the_batch_size(monkeypatch):
    rng = np.random.default_rng(0)
    # Low ids are popular and come first: neither may decide a tie.
    picks = enumerate(np.sort(rng.integers(200, size=5000)))
    rows = frame((f"u{n % 500}", str(item), "") for n, item in picks)
    log = Log.from_frame(
        rows, Items(pa.table({"item": np.arange(2000).astype(str).astype(object)}))
    )
    nothing, scorer = log.take(np.arange(0)), Fixed(np.zeros((500, 2000)))
    ranks = evaluated(scorer, nothing, log)[0]["rank"]
    assert scorer.asked == 500
    assert ranks.mean() == pytest.approx(1000, rel=0.15)
    assert (ranks <= 200).mean() == pytest.approx(0.1, abs=0.06)
    monkeypatch.setattr(batching, "BATCH_SIZES", (1, 1))
    assert np.array_equal(ranks, evaluated(scorer, nothing, log)[0]["rank"])


def test_slices_and_the_mean_over_users_on_a_worked_example():
    fitted = [("a", "x", "rock"), ("b", "y", "")]
    later = [("a", "x", "ROCK"), ("a", "y", "jazz"), ("a", "z", ""), ("c", "y", ""), ("", "y", "")]
    log = Log.from_frame(frame(fitted + later))
    scores = np.tile(pd.Series({"y": 3, "x": 2, "z": 1})[log.items.names], (3, 1))
    parts = log.take(np.arange(2)), log.take(np.arange(2, 7))
    summary = evaluated(Fixed(scores), *parts, shows_seen=True)[1]
    found = {name: (part["count"], part["mrr@5"]) for name, part in summary["slices"].items()}
    assert found == {
        "new_user": (2, 1),
        "new_query": (1, 1),
        "new_item": (1, 1 / 3),
        "repeat": (1, 0.5),
    }
    assert summary["by_user"]["recall@1"] == pytest.approx((1 / 3 + 1 + 1) / 3)
    assert summary["by_user"]["largest_share"] == 0.6


def test_a_kind_with_no_rows_has_null_metrics():
    fitted, rows = halves(0)
    scorer = Fixed(np.zeros(fitted.user_items.shape))
    search = evaluated(scorer, fitted, rows.take(~rows.is_search))[1]["search"]
    assert search.pop("count") == 0
    assert set(search.pop("by_query").values()) == {None, 0}
    assert set(search.values()) == {None}


@pytest.mark.parametrize("name", ["map@5", "recall", "recall@0", "ndcg@-1"])
def test_an_unknown_metric_is_refused(name):
    with pytest.raises(HypersarError, match="is no metric"):
        per_row(name, np.ones(1))
