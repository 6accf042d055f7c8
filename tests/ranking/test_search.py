"""What people type into a search box, against a small made-up shop and against real ones."""

import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import hypersar
from hypersar.data.demo import generate_tastes
from hypersar.ranking.answers import rankings
from hypersar.ranking.completion import Completer
from hypersar.ranking.pipeline import run_one
from hypersar.ranking.reasons import reasons
from hypersar.ranking.request import Request
from tests.helpers import SHARED, found, frame, needs_data, quick_fit

TITLES = {
    "motor": "Motörhead",
    "royk": "Röyksopp",
    "amelie": "Amelie",
    "brutal": "Brütal Legend",
    "spider": "Spider-Man",
    "xmen": "X-Men",
    "soul": "Soul Calibur V",
    "list": "Schindler's List (1993)",
    "radio": "Radiohead",
    "radio2": "Radio Days",
    "cold": "Coldplay",
    "sky": "The Elder Scrolls V: Skyrim",
    "sky2": "Sky Force",
    "fifa": "FIFA Soccer 12",
    "gor": "Gorillaz",
    "matrix": "Matrix, The (1999)",
    "kettle": "Steel Kettle",
    "toy1": "Toy Story (1995)",
    "toy2": "Toy Story 2 (1999)",
    "toy3": "Toy Story 3 (2010)",
    "halo": "Halo",
    "halo4": "Halo 4",
    "SKU-77x": "Plain Thing",
    "cat": "猫の本",
    "heart": "❤ Mug",
    "term": "Terminator: Rise of the Machines",
    "cute": "Cute Overload",
}


@pytest.fixture(scope="module", params=["learnt", "starting", "counts", "catalogue alone"])
def shop(request):
    """User "owner" has every titled item. The log's queries are descriptions, and never names."""
    log, bands = generate_tastes()
    items = pd.concat([bands, pd.DataFrame({"item": TITLES.keys(), "title": TITLES.values()})])
    log = pd.concat([log, frame(("owner", item, "") for item in TITLES)])
    if request.param == "catalogue alone":
        return hypersar.fit(None, items=items, verbose=False)
    options = {
        "learnt": {"epochs": None, "settings": {"train.max_epochs": 4, "model.dim": 32}},
        "starting": {},
        "counts": {"model": "counts"},
    }
    return quick_fit(log, items=items, **options[request.param])


@pytest.mark.parametrize(
    ("typed", "item"),
    [
        ("motorhead", "motor"),
        ("royksopp", "royk"),
        ("amélie", "amelie"),
        ("brutal legend", "brutal"),
        ("spiderman", "spider"),
        ("xmen", "xmen"),
        ("soulcalibur 5", "soul"),
        ("schindlers list", "list"),
        ("radio head", "radio"),
        ("radioh", "radio"),
        ("coldpl", "cold"),
        ("skyr", "sky"),
        ("fif", "fifa"),
        ("gorillz", "gor"),
        ("matirx", "matrix"),
        ("the matrix", "matrix"),
        ("kettles", "kettle"),
        ("cute overloads", "cute"),
        ("soulcalibr v", "soul"),
        ("radiodais", "radio2"),
        ("halo4", "halo4"),
        ("SKU-77x", "SKU-77x"),
        ("sku-77X", "SKU-77x"),
        ("猫", "cat"),
        ("❤\ufe0f", "heart"),
    ],
)
def test_a_name_finds_its_item_whoever_asks(shop, typed, item):
    for user in (None, "2", "owner"):
        answer = shop.recommend(user, typed)
        assert (answer["item"][0], answer.attrs["matches"] > 0) == (item, True), user
    assert shop.items.names[Completer.of_items(shop.ranker)(typed)[0]] == item


def test_sequels_follow_the_first_film(shop):
    assert sorted(found(shop.recommend("2", "toy story", k=3))) == ["toy1", "toy2", "toy3"]


@pytest.mark.parametrize("typed", ["punk", "lute", "halo4", "radioh", "skyr", "kettles", "1984"])
def test_what_may_be_meant_is_not_corrected(shop, typed):
    assert shop.recommend(query=typed).attrs["corrections"] == {}


@pytest.mark.parametrize("typed", ["xqzvbnm", "washing machine"])
def test_nonsense_has_no_matches(shop, typed):
    for user in (None, "2"):
        answer = shop.recommend(user, typed)
        assert (len(answer), answer.attrs["matches"]) == (10, 0)


def test_include_seen_overrides_the_policy_and_a_description_keeps_seen_items_out(demo_model):
    past = demo_model.ranker.histories.of_user(demo_model.users.number("2"))
    own, title = (
        demo_model.items.names[past.items],
        demo_model.ranker.catalogue.titles[past.items[0]],
    )
    assert found(demo_model.recommend("2", title))[0] == own[0]
    assert own[0] not in found(demo_model.recommend("2", title, include_seen=False, k=999))
    for query in ("", "dark", "jazz"):
        assert not set(own) & set(found(demo_model.recommend("2", query, k=999)))
    assert set(own) <= set(found(demo_model.recommend("2", include_seen=True, k=999)))


def test_a_query_leads_a_short_history_as_it_leads_a_trained_user(demo_model):
    log, bands = generate_tastes()
    genre, fits = bands.set_index("item")["genre"], {"user": [], "history": []}
    for user, own in list(log.groupby("user")["item"])[:60]:
        if (genre[own] == "folk").mean() < 0.1:
            for name, who in (("user", user), ("history", list(own[:3]))):
                answer = demo_model.recommend(query="acoustic", **{name: who})
                fits[name].append((genre[answer["item"]] == "folk").mean())
    assert np.mean(fits["history"]) >= np.mean(fits["user"]) - 0.02 > 0.7


@pytest.mark.parametrize("emb", ["random", "fasttext"])
def test_a_word_new_to_the_log_does_not_drown_the_person(emb):
    """Three items happen to have "indie" in their titles, and two searches were for "lofis"."""
    log, items = generate_tastes()
    items.loc[:2, "title"] += " Indie"
    stray = frame([("1", items["item"][3], "lofis"), ("1", items["item"][4], "lofis")])
    model = quick_fit(pd.concat([log, stray]), items=items, emb=emb, epochs=6)
    for word in ("indie", "lofi"):
        kept = [
            np.isin(found(model.recommend(n)), found(model.recommend(n, word, k=20)))
            for n in range(2, 60)
        ]
        assert np.mean(kept) > 0.8, word


def test_a_new_word_has_the_intent_of_those_searched_for_once():
    items = pd.DataFrame({"item": [*"abcde"], "title": ["Ash", "Birch", "Cedar", "Deal", "Elm"]})
    searches = [("a", "ash"), ("a", "birch"), ("a", "cedar"), ("b", "oak"), *[("d", "deal")] * 2]
    model = quick_fit(
        frame((f"u{n}", *row) for n, row in enumerate(searches)), items=items, model="counts"
    )
    # One hit in three, and one in one to start from.
    assert model.ranker.signals.by_tag["text"].new_stem_intent == 0.5


def test_of_many_items_with_one_title_the_chosen_ones_come_first():
    items = pd.DataFrame({"item": [f"s{n}" for n in range(2000)], "title": "Red Shoes"})
    rng = np.random.default_rng(0)
    log = frame((f"u{n % 90}", f"s{rng.integers(10)}", "") for n in range(300))
    answer = quick_fit(log, items=items).recommend(query="red shoes")
    assert set(found(answer)) == {f"s{n}" for n in range(10)}


@pytest.fixture(scope="module")
def stocked():
    log, items = generate_tastes()
    new = {"item": "fresh", "title": "Zither Club", "genre": "jazz", "mood": "dark"}
    items = pd.concat([items, pd.DataFrame([new | {"description": "Recorded in a lighthouse."}])])
    items = items.assign(price=np.arange(len(items)), in_stock=np.arange(len(items)) % 3 > 0)
    items["formats"] = [["LP", "CD", "CD"][: (0, 1, 3)[n % 3]] for n in range(len(items))]
    return quick_fit(log, items=items, epochs=6), items.set_index("item")


def test_an_item_with_no_rows_is_like_any_other(stocked):
    model, items = stocked
    assert found(model.recommend(query="lighthouse"))[0] == "fresh"
    by_history = model.recommend(history=["fresh"])
    assert by_history.attrs["source"] == "history"
    for answer in (by_history, model.similar("fresh")):
        assert (items["genre"][answer["item"]] == "jazz").mean() >= 0.8
    alike = items.index[(items["genre"] == "jazz") & (items["mood"] == "dark")][:6]
    assert "fresh" in found(model.recommend(history=alike, k=20))


@pytest.mark.parametrize(
    ("where", "holds"),
    [
        ({"genre": "Jazz"}, "genre == 'jazz'"),
        ({"genre": ["jazz", "folk"], "in_stock": True}, "genre in ['jazz', 'folk'] and in_stock"),
        ({"price": {"min": 10, "max": 40}}, "10 <= price <= 40"),
        ({"price": [3, "4"], "in_stock": "false"}, "price == 3"),
        ({"formats": "cd"}, "price % 3 == 2"),
        ({"genre": []}, "price < 0"),
    ],
)
def test_where_keeps_exactly_the_items_that_hold(stocked, where, holds):
    model, items = stocked
    wanted, asked = set(items.query(holds).index), pd.DataFrame({"query": ["rock"]})
    assert set(found(model.recommend(query="rock", where=where, k=999))) == wanted
    assert set(found(model.similar("band-0", where=where, k=999))) == wanted - {"band-0"}
    assert set(found(model.converse(where=where, k=999).dislike("pop"))) == wanted
    assert set(found(model.recommend_many(asked, where=where, k=999))) == wanted


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ({"colour": "red"}, "known ones are: genre, mood, price, in_stock, formats"),
        ({"price": {"under": 4}}, "min, max or both"),
        ({"price": "cheap"}, "is a number"),
        ({"genre": {"max": 4}}, "takes no range"),
        ({"in_stock": "maybe"}, "true or false"),
        ("price<4", "is a dict"),
    ],
)
def test_a_bad_where_names_its_cause(stocked, where, cause):
    with pytest.raises(hypersar.HypersarError, match=cause):
        stocked[0].recommend(where=where)


def test_pages_join_up_to_the_whole_ranking(stocked):
    pages = [stocked[0].recommend("2", "jazz", k=70, offset=70 * n) for n in range(8)]
    whole = stocked[0].recommend("2", "jazz", k=999)
    assert found(pd.concat(pages)) == found(whole)
    assert sum(page.attrs["matches"] for page in pages) == whole.attrs["matches"]


def test_the_command_takes_where_and_offset(cli, stocked, tmp_path):
    stocked[0].save(tmp_path)
    flags = ["--where=genre=jazz", "--where=genre=folk", "--where=price<40", "--offset=2"]
    wanted = stocked[0].recommend(where={"genre": ["jazz", "folk"], "price": {"max": 39}}, offset=2)
    answer = json.loads(cli("recommend", tmp_path, *flags, "--json").out)
    assert answer["items"] == wanted.to_dict("records")
    cli("recommend", tmp_path, *flags, "--all-users", "--output", tmp_path / "all.csv")
    batch = pd.read_csv(tmp_path / "all.csv")
    assert (batch["user"].nunique(), batch["rank"].min()) == (400, 3)
    assert (stocked[1]["price"][batch["item"]] < 40).all()


def test_attributes_are_the_keyphrases_of_a_log_with_no_queries():
    log, items = generate_tastes()
    model = quick_fit(log.assign(query=""), items=items)
    assert set(model.keyphrases_of("band-0")) == set(items.loc[0, ["genre", "mood"]])
    less = model.recommend("2", dislike=["dark"])
    assert "dark" not in set(items.set_index("item")["mood"][less["item"]])


def test_reasons_are_true(stocked):
    model, items = stocked
    request = Request(query="the metal", history=list(items.index[items["genre"] == "pop"][:2]))
    ranking = model.rank(request)
    for item, why in zip(
        ranking.items, reasons(run_one(model.ranker, request), ranking), strict=True
    ):
        assert why["matches"] == (["metal"] if items["genre"][item] == "metal" else [])
        assert all(items["genre"][near["item"]] == items["genre"][item] for near in why["near"])


def test_items_with_no_rows_are_not_trained_and_leave_the_others_alone():
    log, items = generate_tastes()
    more = items.sample(20_000, replace=True, random_state=0)
    more = pd.concat([items, more.assign(item=[f"x{n}" for n in range(len(more))])])
    small, large = (quick_fit(log, items=catalogue) for catalogue in (items, more))
    chosen = log["item"].unique()
    vectors = [model.item_vectors()[model.items.known(chosen)] for model in (small, large)]
    assert np.array_equal(*vectors)
    kept = [np.isin(found(small.recommend(n)), found(large.recommend(n))) for n in range(1, 50)]
    assert np.mean(kept) > 0.95


@needs_data("bestbuy")
def test_a_returning_visitor_finds_what_they_clicked_before():
    log, items = (
        pd.read_parquet(SHARED / "bestbuy" / f"{name}.parquet") for name in ("log", "items")
    )
    model, game = (
        quick_fit(log, items=items, epochs=2),
        items["item"][items["title"] == "Dead Island"],
    )
    visitor = log["user"][log["item"].isin(game)].iloc[0]
    assert model.recommend(visitor, "dead island")["title"][0] == "Dead Island"
    assert model.recommend(visitor, "washing machine").attrs["matches"] == 0


def test_a_saved_frames_index_is_no_attribute(tmp_path):
    generate_tastes()[1].sample(9, random_state=0).to_parquet(tmp_path / "items.parquet")
    model = hypersar.fit(None, settings={"data.items": tmp_path / "items.parquet"})
    assert list(model.ranker.catalogue.attributes) == ["genre", "mood"]


def test_explaining_takes_memory_in_step_with_a_descriptions_length():
    def peak(words):
        items = pd.DataFrame(
            {"item": ["a"], "title": "Kettle", "description": "steel lid " * words}
        )
        ranker = hypersar.fit(None, items=items).ranker
        ranked = run_one(ranker, Request(query="stee"))
        ranking = rankings(ranked)[0]
        tracemalloc.start()
        assert reasons(ranked, ranking)[0]["matches"] == ["stee"]
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    assert peak(5000) < 20 * peak(500)
