"""Retrieval from an index, beside exact retrieval. Its bounds are cut down to a small shop's."""

import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hypersar
from hypersar.api.model import Model
from hypersar.ranking import indexed_stage, indexing, similar
from hypersar.ranking.answers import rank_many
from hypersar.ranking.batching import ask_one
from hypersar.ranking.completion import Completer
from hypersar.ranking.pipeline import run
from hypersar.ranking.request import Request
from hypersar.signals import item_index
from hypersar.storage import caches
from hypersar.util import postings, vector_index
from scripts.generate.shop import generate
from tests.helpers import found, full_fit, quick_fit

ITEMS, DEPTH = 4000, 200
LOG, CATALOGUE = generate(ITEMS, 6000)
SMALL = {"exact_up_to": ITEMS - 1, "model.dim": 16}


@pytest.fixture(scope="module", autouse=True)
def _small_bounds():
    with pytest.MonkeyPatch.context() as patch:
        for module in (indexed_stage, similar):
            patch.setattr(module, "SCANNED", 250)
        patch.setattr(indexed_stage, "POOL_DEPTH", DEPTH)
        patch.setattr(item_index, "NOMINEES", 64)
        patch.setattr(item_index, "PROBES", 2)
        patch.setattr(item_index, "NEAREST", 110)
        patch.setattr(postings, "MOST_POSTINGS", 4000)
        patch.setattr(indexing, "SAMPLED_REQUESTS", 40)
        yield


@pytest.fixture(scope="module")
def shop(_small_bounds):
    return full_fit(LOG, items=CATALOGUE, settings=SMALL)


def exact(model):
    return Model(replace(model.ranker, item_index=None))


def requests(count=60):
    rows = LOG.sample(count, random_state=1)
    return [Request(str(row.user), row.query) for row in rows.itertuples()]


def agreement(first, second):
    return np.mean(
        [len({*one} & {*other}) / len(one) for one, other in zip(first, second, strict=True)]
    )


def test_only_a_large_catalogue_with_signals_is_indexed(shop):
    assert shop.ranker.item_index.recall.keys() == {"rec", "search", "similar"}
    for options in (
        {"settings": SMALL | {"exact_up_to": ITEMS}},
        {"recipe": "paper", "settings": SMALL},
    ):
        assert quick_fit(LOG, items=CATALOGUE, epochs=1, **options).ranker.item_index is None


@pytest.mark.parametrize("kind", ["reranked", "hypersar", "counts", "meaning"])
def test_a_small_pool_has_nearly_all_of_the_exact_top_ten_with_their_scores(shop, kind):
    if kind == "hypersar":
        shop = Model(replace(shop.ranker, rerankers={}))
    elif kind == "counts":
        shop = hypersar.fit(LOG, items=CATALOGUE, model="counts", settings={"exact_up_to": 0})
    elif kind == "meaning":
        settings = {"exact_up_to": 0, "emb.semantic": True}
        shop = hypersar.fit(None, items=CATALOGUE, emb="fasttext", settings=settings)
        assert shop.ranker.item_index.meanings
    asked = requests()
    got, wanted = (rank_many(model.ranker, asked) for model in (shop, exact(shop)))
    assert agreement(*([one.items for one in answers] for answers in (wanted, got))) > 0.95
    assert got == [shop.rank(request) for request in asked]
    pool = run(shop.ranker, ask_one(shop.ranker, asked[0])).rest.pool
    assert (pool >= 0).sum() < ITEMS / 3
    for one, other in zip(got, wanted, strict=True):
        if one.items == other.items and kind != "meaning":
            assert one.matches == other.matches
            # A reranker's inputs are relative to the other candidates, of which a few differ.
            tolerance = 0.2 if kind == "reranked" else 1e-4
            np.testing.assert_allclose(one.scores, other.scores, atol=tolerance)


def test_similar_items_and_completions_are_nearly_the_exact_ones(shop):
    rows = LOG[LOG["query"] != ""].sample(40, random_state=0)
    models = exact(shop), shop
    assert (
        agreement(*([found(one.similar(item)) for item in rows["item"]] for one in models)) > 0.95
    )
    completers = [Completer.of_items(one.ranker) for one in models]
    typed = [text[:-1] for text in rows["query"] if completers[0](text[:-1])]
    assert agreement(*(list(map(complete, typed)) for complete in completers)) > 0.95


@given(st.sampled_from(requests(8)), st.sampled_from([1.5, 3.0, 30.0, 1e9]), st.integers(90, 400))
def test_pages_join_up_and_a_filter_loses_nothing(shop, request, price, size):
    where, cheap = {"price": {"max": price}}, CATALOGUE["item"][CATALOGUE["price"] <= price]
    request = replace(request, where=where, include_seen=True)
    whole = shop.rank(replace(request, k=ITEMS))
    assert sorted(whole.items) == sorted(cheap)
    assert (np.diff(whole.scores) <= 0).all()
    pages = [shop.rank(replace(request, k=size, offset=size * n)).items for n in range(3)]
    assert sum(pages, []) == whole.items[: 3 * size]
    alike = found(shop.similar("p0", ITEMS, where=where))
    assert sorted(alike) == sorted(found(exact(shop).similar("p0", ITEMS, where=where)))
    assert found(shop.similar("p0", 70, where=where, offset=60)) == alike[60:130]


def test_a_held_out_rows_rank_is_its_place_on_the_pages(shop):
    request, ranker = requests(1)[0], shop.ranker
    items = ranker.items.known(shop.rank(replace(request, k=DEPTH + 50)).items)
    ranks = run(ranker, ask_one(ranker, request)).ranks(items * 0, items)
    assert ranks.tolist() == [*range(1, DEPTH + 1), *[0] * 50]


def test_an_update_keeps_the_index_and_its_new_items_are_found(shop, tmp_path, monkeypatch):
    untrained = CATALOGUE[~CATALOGUE["item"].isin(LOG["item"])]
    twin = untrained[:1].assign(item="twin")
    shop.update(items=twin).save(tmp_path)
    newer = hypersar.load(tmp_path)
    assert np.array_equal(
        newer.ranker.item_index.vectors.packed, shop.ranker.item_index.vectors.packed
    )
    assert "twin" in found(newer.similar(untrained["item"].iloc[0], 200)[:100])
    assert "twin" in found(newer.recommend(query=twin["title"].iloc[0]))
    monkeypatch.setattr(indexing, "MOST_CHANGED", 1)
    assert not len(newer.update(items=twin.assign(item="third")).ranker.item_index.changed)


def test_items_that_an_update_changed_do_not_crowd_out_a_filters_nearest(shop):
    kinds = CATALOGUE["category"]
    far = CATALOGUE[kinds == kinds[kinds != kinds[0]].iloc[0]]
    newer = shop.update(items=far[-20:].assign(item=far["item"][-20:] + "b"))
    where = {"category": far["category"].iloc[0]}
    assert newer.similar("p0", where=where).equals(exact(newer).similar("p0", where=where))


def test_a_price_change_shares_the_text_index_and_a_title_change_gives_a_fresh_ones(shop):
    price = shop.update(items=pd.DataFrame({"item": ["p7"], "price": [0.5]})).ranker
    assert price.index.has is shop.ranker.index.has
    assert price.index.catalogue is price.catalogue
    changes = pd.DataFrame({"item": ["p7", "new"], "title": ["Quokka lamp", "Quokkas"]})
    ranker = shop.update(items=changes, remove=["p8"]).ranker
    fresh = type(ranker.index).of(ranker.catalogue, ranker.analyser)
    for name in ("stems", "names", "documents"):
        assert getattr(ranker.index, name) == getattr(fresh, name)
    assert not (ranker.index.bm25 != fresh.bm25).nnz


@pytest.mark.parametrize("built_by", ["fit", "update"])
def test_an_index_that_misses_its_recall_is_discarded_and_not_built_again(
    shop, built_by, tmp_path, monkeypatch, warned
):
    twin = CATALOGUE[:1].assign(item="twin")
    with monkeypatch.context() as patch:
        patch.setattr(item_index, "PROBES", 1)
        patch.setattr(indexing, "MOST_DOUBLINGS", 0)
        patch.setattr(indexing, "MOST_CHANGED", 0)
        if built_by == "fit":
            model = quick_fit(LOG, items=CATALOGUE, epochs=1, settings=SMALL)
        else:
            model = shop.update(items=twin)
    assert model.ranker.item_index is None
    assert any("Retrieval stays exact" in message for message in warned)

    monkeypatch.setattr(indexing, "_of_vectors", lambda _: pytest.fail("It is built again."))
    model.update(items=twin.assign(item="third")).save(tmp_path)
    assert hypersar.load(tmp_path).update(remove=["p1"]).ranker.item_index is None
    monkeypatch.setattr(caches, "VERSION", caches.VERSION + 1)
    assert hypersar.load(tmp_path).ranker.item_index is None


def test_macos_never_loads_faiss_and_ranks_a_model_indexed_elsewhere(shop, tmp_path, monkeypatch):
    shop.save(tmp_path)
    monkeypatch.setattr(vector_index, "sys", SimpleNamespace(platform="darwin"))
    # Any import of it now fails.
    monkeypatch.setitem(sys.modules, "faiss", None)
    loaded, asked = hypersar.load(tmp_path), requests(10)
    assert rank_many(loaded.ranker, asked) == rank_many(exact(shop).ranker, asked)
    assert loaded.similar("p0").equals(exact(shop).similar("p0"))
    updated = loaded.update(items=CATALOGUE[:1].assign(item="twin"))
    fitted = quick_fit(LOG, items=CATALOGUE, epochs=1, settings=SMALL)
    monkeypatch.setattr(caches, "VERSION", caches.VERSION + 1)
    for model in (updated, fitted, hypersar.load(tmp_path)):
        assert model.ranker.item_index is None
        assert len(model.recommend()) == 10
