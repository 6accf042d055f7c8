from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.metrics import LinkPredNDCG, LinkPredRecall

from hypersar.data.log import Log
from hypersar.evaluation import ranks as ranks_module
from hypersar.evaluation.metrics import summarise
from hypersar.evaluation.ranks import NOT_RANKED, rank_rows
from hypersar.signals.scorers.base import Scorer
from hypersar.text.queries import Query
from hypersar.util.top import top_k
from tests.helpers import frame, random_log


@dataclass
class Fixed(Scorer):
    by_user: np.ndarray
    asked: int = 0

    def scores(self, contexts):
        self.asked += len(contexts)
        return self.by_user[[context.user for context in contexts]].astype(np.float32)


def ranks_of(scorer, rows, seen, repeats=False):
    return rank_rows(scorer, [Query()] * len(rows.queries), rows, seen, repeats)


def halves(seed):
    log = Log.from_frame(random_log(seed, rows=400, users=12, items=60))
    return log.take(np.arange(200)).user_items, log.take(np.arange(200, 400))


@given(st.integers(0, 1000))
def test_metrics_equal_pyg(seed):
    seen, rows = halves(seed)
    scores = np.random.default_rng(seed).random(seen.shape)
    summary = summarise(ranks_of(Fixed(scores), rows, seen), rows.is_search)
    best = torch.tensor(np.where(seen.toarray() > 0, -1, scores)[rows.user]).topk(20).indices
    for kind, chosen in (
        ("search", rows.is_search),
        ("rec", ~rows.is_search),
        ("all", rows.user >= 0),
    ):
        labels = torch.stack([torch.arange(chosen.sum()), torch.tensor(rows.item[chosen])])
        oracles = {f"recall@{k}": LinkPredRecall(k) for k in (1, 10, 20)} | {
            "ndcg@20": LinkPredNDCG(20)
        }
        for name, oracle in oracles.items():
            oracle.update(best[chosen][:, : oracle.k], labels)
            assert summary[kind][name] == pytest.approx(oracle.compute().item(), abs=1e-6)
        assert summary[kind]["count"] == chosen.sum()


@given(st.integers(0, 1000))
def test_ranks_with_ties_are_the_places_that_users_see(seed):
    seen, rows = halves(seed)
    scores = np.random.default_rng(seed).integers(3, size=seen.shape).astype(np.float32)
    strict, lenient = (ranks_of(Fixed(scores), rows, seen, repeats) for repeats in (False, True))
    had = seen.toarray() > 0
    for user, item, rank, with_repeats in zip(rows.user, rows.item, strict, lenient, strict=True):
        shown = scores[user] if had[user, item] else np.where(had[user], -np.inf, scores[user])
        assert with_repeats == list(top_k(shown, 100)).index(item) + 1
        assert rank == (NOT_RANKED if had[user, item] else with_repeats)


def test_equal_scores_give_chance_whatever_the_batch_size(monkeypatch):
    rng = np.random.default_rng(0)
    # Low ids are popular and come first: neither may decide a tie.
    rows = frame(
        (f"u{n % 500}", str(item), "")
        for n, item in enumerate(np.sort(rng.integers(200, size=5000)))
    )
    log = Log.from_frame(rows, pd.DataFrame({"item": np.arange(2000).astype(str), "title": ""}))
    seen, scorer = log.take(np.arange(0)).user_items, Fixed(np.zeros((500, 2000)))
    ranks = ranks_of(scorer, log, seen)
    assert scorer.asked == 500
    assert ranks.mean() == pytest.approx(1000, rel=0.15)
    assert (ranks <= 200).mean() == pytest.approx(0.1, abs=0.06)
    monkeypatch.setattr(ranks_module, "SCORES_AT_ONCE", 1)
    assert np.array_equal(ranks, ranks_of(scorer, log, seen))


def test_a_kind_with_no_rows_has_null_metrics():
    search = summarise(np.array([1, 3]), np.array([False, False]))["search"]
    assert search.pop("count") == 0
    assert set(search.values()) == {None}
