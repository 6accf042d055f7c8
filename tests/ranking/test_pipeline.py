"""The stages, each against a plain reference."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

import hypersar
from hypersar.api.model import Model
from hypersar.data.demo import generate_purchases, generate_tastes
from hypersar.ranking.answers import rank_many
from hypersar.ranking.batching import ask_one
from hypersar.ranking.features import Inputs
from hypersar.ranking.pipeline import run_one
from hypersar.ranking.request import Request
from hypersar.ranking.reranker import Reranker
from hypersar.ranking.retrieval import FIRST_STAGE_PLACES, HEAD_SIZE, retrieve
from hypersar.signals.candidates import Candidates
from hypersar.signals.text import BM25
from tests.helpers import checkerboard, found, quick_fit

pytestmark = pytest.mark.usefixtures("_brief_reranker")
LOG, ITEMS = generate_purchases()
QUERIES = st.sampled_from(["", "jazz", "amber", "The Amber Anchors", "xqzvbnm"])
USERS = st.sampled_from([None, "2", "7", "300"])


@pytest.fixture(scope="module")
def shop():
    return quick_fit(
        LOG, items=ITEMS, epochs=None, settings={"train.max_epochs": 2, "model.dim": 32}
    )


def first_stage_scores(ranker, request):
    """The model's dense product, plus each feature times its prior."""
    batch, every = ask_one(ranker, request).batch, np.arange(len(ranker.items))[None]
    values = {feature: rows.at(every) for feature, rows in ranker.signals.retrieve(batch).items()}
    values |= ranker.signals.compute(batch, every)
    scores = ranker.scorer.item_vectors() @ ranker.scorer.context_vector(batch.contexts[0])
    scores += sum(ranker.priors.get(feature.name, 0) * own[0] for feature, own in values.items())
    return scores + ranker.new_item_boost * (not batch.is_search)


@given(QUERIES)
def test_the_head_has_the_first_stages_best_and_each_signals(shop, query):
    request = Request("2", query, deny=["band-0"])
    head, scores = (
        retrieve(shop.ranker, ask_one(shop.ranker, request))[0],
        first_stage_scores(shop.ranker, request),
    )
    items, denied = head.items[0], shop.items.number("band-0")
    assert len(set(items) - {denied}) == HEAD_SIZE
    np.testing.assert_allclose(head.scores[0], scores[items], atol=1e-4)
    scores[denied] = -np.inf
    assert set(np.argsort(-scores)[: FIRST_STAGE_PLACES - 1]) <= set(items)
    for feature in (one for one in head.hits if one.retrieves):
        assert set(head.hits[feature].top(3)[0][0]) - {denied, -1} <= set(items)
    assert (BM25 in head.hits) == bool(query)


def test_the_rerankers_output_is_the_score_and_the_tail_follows_in_first_stage_order(shop):
    one, plain = np.ones(1, np.float32), shop.ranker.alone()
    reversing = Reranker(
        ["first score"], -99 * one, 99 * one, -2 * one, 0 * one[None], one, 0 * one
    )
    reranked = replace(plain, rerankers={"rec": reversing})
    before, after = (Model(ranker).recommend("2", k=300) for ranker in (plain, reranked))
    assert found(after) == found(before)[:HEAD_SIZE][::-1] + found(before)[HEAD_SIZE:]
    first = before["score"][:HEAD_SIZE].to_numpy()
    np.testing.assert_allclose(after["score"][:HEAD_SIZE], (2 * first[0] - first)[::-1], atol=1e-4)
    assert after["score"].is_monotonic_decreasing


@given(USERS, QUERIES, st.integers(1, 150))
def test_pages_join_up_and_a_counted_rank_is_the_served_one(shop, user, query, k):
    whole = found(shop.recommend(user, query, k=999))
    pages = [
        shop.recommend(user, query, k=k, offset=n) for n in range(0, min(len(whole), 5 * k), k)
    ]
    assert found(pd.concat(pages)) == whole[: 5 * k]
    assert sorted(whole) == sorted(ITEMS["item"])
    ranks = run_one(shop.ranker, Request(user, query)).ranks(
        np.zeros(len(whole), int), shop.items.known(whole)
    )
    assert list(ranks) == list(range(1, len(whole) + 1))


@given(st.lists(st.tuples(USERS, QUERIES), min_size=2, max_size=40))
def test_an_answer_is_the_same_to_the_bit_in_any_batch(shop, asked):
    requests = [Request(user, query, k=200) for user, query in asked]
    assert rank_many(shop.ranker, requests) == [shop.rank(request) for request in requests]


def test_near_ties_fall_the_same_way_in_any_batch(shop):
    """The items differ by less than BLAS's rounding, which differs between one request and many."""
    scorer, rng = shop.ranker.scorer, np.random.default_rng(0)
    items = scorer.items[0] + 1e-7 * rng.standard_normal(scorer.items.shape, np.float32)
    alike = replace(scorer, items=items, popularity=np.ones_like(scorer.popularity))
    ranker = replace(shop.ranker.alone(), scorer=alike)
    requests = [Request(str(user), k=150) for user in range(1, 60)]
    assert rank_many(ranker, requests) == [Model(ranker).rank(request) for request in requests]


@pytest.mark.parametrize("options", [{"settings": {"model.order": True}}, {"model": "counts"}])
def test_a_basket_given_as_history_is_one_basket_as_when_stored(options):
    log = LOG.assign(time=LOG["time"].dt.floor("D"))
    model = quick_fit(log, items=ITEMS, **options)
    for user, rows in list(log[log["user"] != ""].groupby("user"))[:10]:
        stored, entries = model.recommend(user), rows[["item", "time"]].to_dict("records")
        assert model.recommend(history=entries).equals(stored)
        assert not model.recommend(history=rows["item"]).equals(stored)


@pytest.mark.parametrize("entry", [{"id": "band-1"}, {"item": "band-1", "time": "soon"}])
def test_a_bad_entry_of_a_history_is_refused(shop, entry):
    with pytest.raises(hypersar.HypersarError, match="history"):
        shop.recommend(history=[entry])


def test_a_low_rating_holds_for_an_item_that_only_a_later_update_brings(tmp_path):
    low = pd.DataFrame([{"user": "u2", "item": "later", "rating": 1}])
    rows = pd.concat([checkerboard().assign(rating=5), low])
    quick_fit(rows, settings={"data.min_rating": 3}).save(tmp_path)
    model = hypersar.load(tmp_path).update(low.assign(user="u4", rating=5))
    assert "later" in found(model.recommend("u6", k=99))
    assert "later" not in found(model.recommend("u2", k=99))


def test_three_picked_items_make_a_search_about_as_personal_as_a_stored_user_does():
    log, items = generate_tastes()
    model = quick_fit(log, items=items, epochs=8, settings={"model.dim": 32})
    plain, shared = set(found(model.recommend(query="mellow"))), []
    for user, own in list(log.groupby("user")["item"])[:100]:
        picked = model.recommend(query="mellow", history=own[:3], include_seen=True)
        stored = model.recommend(user, "mellow", include_seen=True)
        shared.append([len(plain & set(found(one))) for one in (picked, stored)])
    by_picks, by_user = np.mean(shared, axis=0)
    assert by_picks < min(by_user + 2, 5)


def test_a_shrunk_reranker_mixes_its_probabilities_with_the_first_stages():
    first, one = np.array([[2, 1, 0, -np.inf]], np.float32), np.ones(1, np.float32)
    reranker = Reranker(["x"], -99 * one, 99 * one, one, 0 * one[None], one, 0 * one, 0.25)
    x = np.array([[[-50, 0, 3, 0]]], np.float32)
    scores = reranker(Candidates(np.array([[0, 1, 2, -1]]), first, {}), Inputs(["x"], x)).scores
    wanted = 0.8 * softmax(first + x[0]) + 0.2 * softmax(first)
    np.testing.assert_allclose(softmax(scores), wanted, atol=1e-6)
