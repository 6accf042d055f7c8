from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hypersar
from hypersar.api.model import Model
from hypersar.data.demo import generate_tastes
from tests.data.test_table import AWKWARD_IDS
from tests.helpers import frame, quick_fit, random_log

ROWS, BANDS = generate_tastes()
BANDS = BANDS.set_index("item")
some_bands = st.lists(st.sampled_from(list(BANDS.index[:30])), max_size=20)


def share(ranking, column, value):
    return (BANDS.loc[ranking["item"], column] == value).mean()


@given(
    allow=some_bands,
    deny=some_bands,
    history=some_bands,
    query=st.sampled_from(["", "jazz", "The Amber Anchors"]),
)
def test_a_large_k_gives_exactly_the_eligible_items(demo_model, allow, deny, history, query):
    had = demo_model.ranker.histories.of_user(demo_model.users.number("1")).items
    seen, filters = set(demo_model.items.names[had]), {"allow": allow, "deny": deny}
    found = demo_model.recommend("1", query, history=history, **filters, k=1000, include_seen=False)
    assert sorted(found["item"]) == sorted(set(allow) - set(deny) - set(history) - seen)
    assert found["score"].is_monotonic_decreasing
    assert np.isfinite(found["score"].astype(float)).all()


def test_awkward_ids_survive_fitting_saving_and_ranking(tmp_path):
    quick_fit(frame((name, name, "") for name in AWKWARD_IDS)).save(tmp_path)
    model = hypersar.load(tmp_path)
    for name in AWKWARD_IDS:
        assert set(model.recommend(name, k=99)["item"]) == set(AWKWARD_IDS) - {name}


def test_awkward_queries_are_searchable():
    queries = ["none", "null", "1984", "r&b", "Björk", "ROCK", "アニメ"]
    model = quick_fit(
        frame((f"u{n}", query, query) for query in queries for n in range(9)), epochs=30
    )
    for item, typed in zip(
        queries, ["NONE", "Null", "１９８４", "R&B", "BJO\u0308RK", "rock", "ｱﾆﾒ"], strict=True
    ):
        found = model.recommend(query=typed, k=1)
        assert (found["item"][0], found.attrs["unknown_words"]) == (item, [])


def test_a_user_who_has_every_item_gets_an_empty_list():
    model = quick_fit(frame([("a", "x", ""), ("a", "y", "rock"), ("b", "x", "")]))
    assert model.recommend("a").empty
    assert len(model.recommend("a", include_seen=True)) == 2


@pytest.mark.parametrize("query", ["", "rock"])
def test_a_log_of_one_kind_answers_both_kinds(query):
    model = quick_fit(random_log().assign(query=query), emb="fasttext")
    for asked in ("", "rock"):
        assert np.isfinite(model.recommend("u1", asked, include_seen=True)["score"]).sum() == 10


def test_unknown_words_are_reported_and_the_rest_used(demo_model):
    found = demo_model.recommend("1", "zzqxv metal")
    assert found.attrs["unknown_words"] == ["zzqxv"]
    assert share(found, "genre", "metal") >= 0.8
    assert len(demo_model.recommend("1", "zzqxv")) == 10


@pytest.mark.parametrize("typo", ["acuostic", "acustic", "acousstic", "akoustic"])
def test_a_typo_is_read_as_its_word(demo_model, typo):
    found = demo_model.recommend("1", typo)
    assert found.attrs["corrections"] == {typo: "acoustic"}
    assert list(found["item"]) == list(demo_model.recommend("1", "acoustic")["item"])


def test_newcomers_are_ranked_from_what_there_is(demo_model):
    folk = BANDS.index[BANDS["genre"] == "folk"][:8]
    by_history = demo_model.recommend("stranger", history=[*folk, "no-such-item"])
    assert (by_history.attrs["source"], by_history.attrs["unknown_user"]) == ("history", True)
    assert by_history.attrs["unknown_items"] == ["no-such-item"]
    assert share(by_history, "genre", "folk") >= 0.8

    by_query = demo_model.recommend(query="metal")
    assert (by_query.attrs["source"], share(by_query, "genre", "metal")) == ("query", 1)

    by_nothing = demo_model.recommend("stranger")
    assert by_nothing.attrs["source"] == "popularity"
    # The reranker may swap items that are about as popular.
    popular, plain = (
        ROWS["item"].value_counts().index,
        Model(replace(demo_model.ranker, rerankers={})),
    )
    assert set(by_nothing["item"][:3]) <= set(popular[:8])
    assert plain.recommend()["item"][0] in popular[:3]


def test_similar_items_share_the_planted_genre(demo_model):
    item = ROWS["item"].mode()[0]
    found = demo_model.similar(item)
    assert item not in set(found["item"])
    assert share(found, "genre", BANDS.loc[item, "genre"]) >= 0.8


def test_titles_are_searchable_without_drowning_descriptions():
    titles = {"new": "Matrix, The (1999)", "kid": "Kid Jazz", "same": "Jazz", "jp": "東京事変"}
    items = pd.DataFrame({"item": titles.keys(), "title": titles.values()})
    model = quick_fit(ROWS, items=items)
    for query in ("The Matrix", "matrix", "MATRIX 1999"):
        found = model.recommend("1", query)
        assert (found["item"][0], found.attrs["unknown_words"]) == ("new", [])
    assert model.recommend("1", "東京")["item"][0] == "jp"
    assert model.recommend("1", "kid jazz")["item"][0] == "kid"
    described = list(model.recommend("1", "jazz")["item"])
    assert described.index("same") == 2
    assert "kid" not in described


def test_many_requests_equal_single_ones(demo_model):
    many = demo_model.recommend_many(pd.DataFrame({"user": [1, 2], "query": ["jazz", None]}), k=4)
    singles = pd.concat([demo_model.recommend(1, "jazz", k=4), demo_model.recommend("2", k=4)])
    assert list(many["item"]) == list(singles["item"])


def test_fit_refuses_a_misspelt_setting():
    with pytest.raises(hypersar.HypersarError, match="dimm"):
        quick_fit(random_log(), settings={"model.dimm": 3})
