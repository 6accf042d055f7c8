"""A request's own rules, beside a brute-force reference over the plain ranking of every item."""

import json
import math
from collections import Counter
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hypersar
from hypersar import HypersarError
from hypersar.api.model import Model
from hypersar.ranking import indexed_stage, similar
from hypersar.ranking.pipeline import run_one
from hypersar.ranking.request import Request
from hypersar.rules import diversity
from hypersar.rules.conditions import parse_where
from hypersar.rules.critiques.typed import parse_critiques
from hypersar.signals import item_index
from hypersar.text.tokenise import words
from scripts.generate.shop import generate
from tests.helpers import found, quick_fit

ITEMS, LOOKAHEAD = 900, 15
LOG, STOCK = generate(ITEMS, 3000)
_rng = np.random.default_rng(0)
STOCK = STOCK.assign(
    family=[f"f{n}" if n < 200 else None for n in _rng.integers(250, size=ITEMS)],
    stars=[n if n else None for n in _rng.integers(6, size=ITEMS).tolist()],
    tags=[list(_rng.choice(list("abcdef"), n, False)) for n in _rng.integers(4, size=ITEMS)],
    added=pd.Timestamp("2024-01-01") + pd.to_timedelta(_rng.integers(2000, size=ITEMS), "h"),
    sale=_rng.random(ITEMS) < 0.3,
)
CELLS = STOCK.set_index("item").to_dict("index")
QUERIES = ["", "", "red", "black", "xqzvbnm", *LOG["query"][LOG["query"] != ""][:8]]


@pytest.fixture(scope="module")
def models(_brief_reranker):
    with pytest.MonkeyPatch.context() as patch:
        for module in (indexed_stage, similar):
            patch.setattr(module, "SCANNED", 170)
        patch.setattr(indexed_stage, "POOL_DEPTH", 160)
        patch.setattr(similar, "FROM_THE_INDEX", 20)
        patch.setattr(item_index, "NEAREST", 24)
        patch.setattr(item_index, "NOMINEES", 4)
        patch.setattr("hypersar.ranking.indexing.RECALL", 0)
        patch.setattr("hypersar.util.postings.SEARCHED_SHARE", 0.5)
        patch.setattr(diversity, "LOOKAHEAD", LOOKAHEAD)
        small = {"exact_up_to": 0, "model.dim": 16, "train.max_epochs": 2, "model.order": False}
        indexed = quick_fit(LOG, items=STOCK, epochs=None, settings=small)
        assert indexed.ranker.item_index
        assert indexed.ranker.rerankers
        exact = Model(replace(indexed.ranker, item_index=None))
        yield {"indexed": indexed, "exact": exact}


@pytest.fixture(scope="module")
def shop(models):
    return models["exact"]


def values_of(item, name):
    cell = CELLS[item][name]
    return cell if isinstance(cell, list) else [] if pd.isna(cell) else [cell]


def holds(item, name, condition):
    values = values_of(item, name)
    if not isinstance(condition, dict):
        return bool({*values} & {*(condition if isinstance(condition, list) else [condition])})
    if "not" in condition:
        return not holds(item, name, condition["not"])
    values = [f"{value:%F}" for value in values] if name == "added" else values
    return any(condition.get("min", one) <= one <= condition.get("max", one) for one in values)


def meets(item, where):
    return all(holds(item, *condition) for condition in where.items())


def varied(order, scores, matching, strength):
    bags, placed, left = {one: {*words(CELLS[one]["title"])} for one in order}, [], list(order)

    def worth(item):
        above = (bags[other] for other in placed[-diversity.WINDOW :])
        likeness = max((len(bags[item] & bag) / len(bags[item] | bag) for bag in above), default=0)
        return scores[item] - diversity.PENALTY * strength * likeness**2

    while left and len(placed) < 200:
        waiting = left[:LOOKAHEAD]
        first_match = next((n for n, one in enumerate(waiting) if one in matching), LOOKAHEAD)
        free = [one for n, one in enumerate(waiting) if n <= first_match or one in matching]
        placed.append(max(free, key=worth))
        left.remove(placed[-1])
    return placed + left


def reference(plain, matching, rules, unit=1.0):
    """Return the items, their scores, the total and the facets."""
    scores, group_by, sort = (
        dict(zip(plain["item"], plain["score"], strict=True)),
        *map(rules.get, ("group_by", "sort")),
    )
    for item in scores:
        scores[item] += sum(
            unit * math.log(b["by"]) for b in rules["boost"] if meets(item, b["where"])
        )
    order = sorted(scores, key=lambda item: -scores[item])
    order = [item for item in order if item in matching or not rules["matches_only"]]
    if sort:
        name, is_down = sort.lstrip("-"), sort.startswith("-")
        having = [item for item in order if item in matching and values_of(item, name)]
        having.sort(
            key=lambda one: (max if is_down else min)(values_of(one, name)), reverse=is_down
        )
        order = list(dict.fromkeys([*having, *(one for one in order if one in matching), *order]))
    pins = sorted((place, item) for item, place in rules["pin"].items() if item in order)

    def group(item):
        return (*(values_of(item, group_by) if group_by else ()), item)[0]

    taken, firsts = {group(item) for _, item in pins}, {}
    for item in sorted(order, key=lambda one: one not in matching):
        firsts.setdefault(group(item), item)
    order = [item for item in order if firsts[group(item)] == item and group(item) not in taken]
    if rules["diversity"] and not sort:
        order = varied(order, scores, matching, rules["diversity"] * unit)
    for place, item in pins:
        order.insert(place - 1, item)
    total = len({*map(group, matching)} - taken) + sum(item in matching for _, item in pins)
    facets = {
        name: Counter(value for item in matching for value in values_of(item, name))
        for name in rules["facets"]
    }
    return order, [scores[item] for item in order], total, facets


CONDITIONS = [
    {"colour": ["red", "blue"]},
    {"colour": {"not": "black"}, "sale": True},
    {"price": {"max": 4.0}},
    {"price": {"not": {"min": 5.0, "max": 60.0}}},
    {"tags": {"not": ["a", "b"]}},
    {"added": {"min": "2024-01-10", "max": "2024-02-01"}},
    {"family": "f7"},
    {"stars": 5},
]
BOOST = st.fixed_dictionaries(
    {"where": st.sampled_from(CONDITIONS), "by": st.sampled_from([1e-9, 0.5, 2, 30, 1e9])}
)
PINS = st.lists(
    st.tuples(st.sampled_from(list(CELLS)), st.integers(1, 40)),
    max_size=3,
    unique_by=(lambda pin: pin[0], lambda pin: pin[1]),
)
RULES = st.fixed_dictionaries(
    {
        "where": st.sampled_from([{}, {}, {}, *CONDITIONS]),
        "boost": st.lists(BOOST, max_size=3),
        "pin": PINS.map(dict),
        "group_by": st.sampled_from([None, None, "family", "colour", "tags"]),
        "diversity": st.sampled_from([0, 0, 0.3, 1]),
        "sort": st.sampled_from(
            [None] * 6 + ["price", "-price", "-stars", "tags", "-added", "sale"]
        ),
        "matches_only": st.booleans(),
        "facets": st.lists(st.sampled_from(["colour", "tags", "stars", "sale"]), max_size=2),
    }
)


def check_pages(ask, plain, matching, rules, size, unit=1.0):
    order, scores, total, facets = reference(plain, matching, rules, unit)
    pages = [ask(k=size, offset=size * n, **rules) for n in range(3)]
    assert sum(map(found, pages), []) == order[: 3 * size]
    np.testing.assert_allclose(pd.concat(pages)["score"], scores[: 3 * size], 1e-6, 1e-4)
    assert all((page.attrs["total"], page.attrs["facets"]) == (total, facets) for page in pages)
    if not rules["diversity"]:
        whole = ask(k=ITEMS, **rules)
        assert (found(whole), whole.attrs["matches"]) == (order, total)


@pytest.mark.parametrize("retrieval", ["exact", "indexed"])
@settings(max_examples=80)
@given(
    rules=RULES,
    user=st.sampled_from([None, "1", "2", "3"]),
    query=st.sampled_from(QUERIES),
    size=st.sampled_from([1, 7, 60]),
)
def test_any_mix_of_rules_and_pages_is_the_brute_force_one(
    models, retrieval, rules, user, query, size
):
    model, where = models[retrieval], rules["where"]
    plain = model.recommend(user, query, k=ITEMS, where=where)
    unfiltered = found(model.recommend(user, query, k=ITEMS))
    assert {*found(plain)} == {item for item in unfiltered if meets(item, where)}
    # This asks each item, where `total` and `matches_only` read the postings.
    numbers = model.items.known(plain["item"])[None]
    is_match = run_one(model.ranker, Request(user, query)).matches.at(numbers)[0]
    assert is_match.sum() == plain.attrs["matches"] == plain.attrs["total"]
    matching = {*plain["item"][is_match]}
    check_pages(lambda **more: model.recommend(user, query, **more), plain, matching, rules, size)


@pytest.mark.parametrize("retrieval", ["exact", "indexed"])
@given(rules=RULES, item=st.sampled_from(["p0", "p1", "p500"]), size=st.sampled_from([3, 40]))
def test_similar_takes_the_same_rules(models, retrieval, rules, item, size):
    model = models[retrieval]
    plain = model.similar(item, ITEMS, where=rules["where"])
    unit = similar.COSINE_PER_LOG_ODDS
    check_pages(
        lambda **more: model.similar(item, **more), plain, {*found(plain)}, rules, size, unit
    )


@given(rules=RULES, query=st.sampled_from(QUERIES))
def test_batches_conversations_and_critiques_take_the_same_rules(models, rules, query):
    model, users = models["indexed"], ["1", "2", "nobody"]
    many = model.recommend_many(pd.DataFrame({"user": users, "query": query}), total=True, **rules)
    for user in users:
        one, own = model.recommend(user, query, **rules), many[many["user"] == user]
        assert (found(own), own["score"].tolist()) == (found(one), one["score"].tolist())
        assert (own["total"] == one.attrs["total"]).all()
        assert all(text == json.dumps(one.attrs["facets"]) for text in own.get("facets", []))
    disliked = model.ranker.keyphrases.names[0]
    talk = model.converse("1", query, **rules).dislike(disliked)
    plain = model.recommend("1", query, k=ITEMS, where=rules["where"], dislike=[disliked])
    matching = {
        *found(model.recommend("1", query, k=ITEMS, where=rules["where"], matches_only=True))
    }
    assert found(talk) == reference(plain, matching, rules)[0][:10]
    assert found(talk) == found(model.recommend("1", query, dislike=[disliked], **rules))


def test_a_boost_or_a_pin_reaches_the_last_item_and_a_filter_beats_both(models):
    for model in models.values():
        last = found(model.recommend("1", k=ITEMS))[-1]
        for rule, said in (
            ({"boost": [{"items": [last], "by": 1e30}]}, "Lifted by a boost of ×1e+30"),
            ({"pin": {last: 1, "gone": 2}}, "Pinned to place 1"),
        ):
            page = model.recommend("1", **rule)
            assert (found(page)[0], page.attrs["moved"]) == (last, {last: [said]})
            assert last not in found(model.recommend("1", deny=[last], **rule))
        assert page.attrs["unknown_items"] == ["gone"]


def test_diversity_parts_the_lunch_bags_and_keeps_matches_first():
    titles = [f"Lunch bag {design} design" for design in ("red", "blue", "cars", "dolly", "suki")]
    titles += ["Lunch box with cutlery", "Picnic lunch hamper basket", "Garden hose"]
    items = pd.DataFrame({"item": titles, "title": titles})
    log = pd.DataFrame(
        [(n, title) for place, title in enumerate(titles) for n in range(20 - 2 * place)],
        columns=["user", "item"],
    )
    model = hypersar.fit(log, items=items, model="counts", verbose=False)
    assert found(model.recommend(query="lunch", k=3)) == titles[:3]
    page = model.recommend(query="lunch", diversity=1)
    assert {*found(page)[:3]} == {titles[0], *titles[5:7]}
    assert found(page)[-1] == "Garden hose"
    assert page.attrs["moved"][titles[1]] == ["Moved down for diversity"]


@pytest.mark.parametrize(
    "spelling",
    [lambda times: times, "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%b %d, %Y %H:%M", "%Y%m%d%H"],
)
def test_dates_filter_and_sort_however_they_are_spelt(spelling):
    times = pd.Series(pd.to_datetime(["2024-02-01 00:00", "2023-12-31 10:00", "2024-01-31 18:00"]))
    cells = spelling(times) if callable(spelling) else times.dt.strftime(spelling)
    items = pd.DataFrame({"item": list("cabz"), "title": "Lamp"}).assign(out=cells)
    model = hypersar.fit(None, items=items, verbose=False)
    assert found(model.recommend(sort="out")) == list("abcz")
    assert found(model.recommend(sort="-out")) == list("cbaz")
    for where, wanted in (
        ({"out": {"max": "2024-01-31"}}, "ab"),
        ({"out": {"min": date(2024, 1, 1), "max": pd.Timestamp("2024-01-31 19:00+02:00")}}, ""),
        ({"out": "2024-01-31"}, "b"),
        ({"out": {"max": pd.Timestamp("2024-01-31")}}, "a"),
        ({"out": {"not": date(2024, 1, 31)}}, "acz"),
        (parse_where(["out>2024-01-31"]), "c"),
        (parse_where(["out<2024-02-01", "out>=2023-12-31T10:00", "out<=2025-01-01"]), "ab"),
    ):
        assert sorted(found(model.recommend(where=where))) == list(wanted)


def test_dates_of_two_readings_are_refused():
    items = pd.DataFrame({"item": ["a", "b"], "title": "Lamp", "out": ["01/02/2024", "03/01/2024"]})
    model = hypersar.fit(None, items=items, verbose=False)
    assert found(model.recommend(where={"out": "01/02/2024"})) == ["a"]
    with pytest.raises(HypersarError, match="either order"):
        model.recommend(sort="out")


@pytest.mark.parametrize("place", range(4))
def test_a_stray_value_does_not_decide_whether_a_column_has_dates(place):
    days, titles = [f"2024-01-{n}" for n in (21, 22, 23)], ["b", "c", "d"]
    days.insert(place, "2025")
    titles.insert(place, "5-10-10 fertiliser")
    items = pd.DataFrame({"item": list("wxyz"), "title": titles, "out": days})
    model = hypersar.fit(None, items=items, verbose=False)
    assert list(model.recommend(sort="title")["title"]) == sorted(titles)
    for where, wanted in (
        ({"min": "2024-01-22", "max": "2024-12-31"}, ["c", "d"]),
        ({"min": "2024-01-22"}, ["5-10-10 fertiliser", "c", "d"]),
    ):
        assert sorted(model.recommend(where={"out": where})["title"]) == wanted


def test_a_pin_holds_in_similar_for_an_item_that_is_like_no_other(shop):
    newer = shop.update(items=pd.DataFrame({"item": ["new"]}))
    assert "new" not in found(newer.similar("p0", ITEMS + 1))
    assert found(newer.similar("p0", pin={"new": 1}))[0] == "new"


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("less pop and acoustic", [("pop", False), ("acoustic", False)]),
        ("more drum and bass, but not pop", [("drum and bass", True), ("pop", False)]),
        ("not bad", [("not bad", None)]),
        ("pop; LESS", [("pop", None), ("", False)]),
    ],
)
def test_typed_critiques(text, wanted):
    assert (
        parse_critiques(text, {"pop", "acoustic", "drum and bass", "not bad"}.__contains__)
        == wanted
    )


def test_a_filter_that_hides_what_is_sought_is_named(shop):
    title, colour = STOCK.loc[0, ["title", "colour"]]
    where = {"colour": {"not": colour}, "price": {"min": 0}}
    assert shop.recommend(query=title, where=where).attrs["hidden_by"] == {"colour": [title]}
    assert shop.recommend(query="red", where={"colour": "red"}).attrs["hidden_by"] == {}
    filler = {found(shop.recommend(query="red", k=ITEMS, where={"colour": "red"}))[-1]: 1}
    assert not shop.recommend(
        query="black", k=1, pin=filler, where={"colour": ["red", "black"]}, total=False
    ).attrs["hidden_by"]
    assert [*shop.recommend(query="red", where={"price": -1}).attrs["hidden_by"]] == ["price"]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"boost": [{"where": {"sale": True}, "by": 0}]}, "over 0"),
        ({"boost": [{"where": {"sale": True}, "by": math.nan}]}, "over 0"),
        ({"boost": [{"by": 2}]}, 'needs "where"'),
        ({"boost": [{"sale": True, "by": 2}]}, "dict such as"),
        ({"boost": [{"items": ["p1"], "by": 2}] * 21}, "limit is 20"),
        ({"pin": ["p1"]}, "dict of items"),
        ({"pin": {"p1": 0}}, "from 1 to"),
        ({"pin": {"p1": 2, "p2": 2}}, "both pinned"),
        ({"pin": {n: n for n in range(1, 1002)}}, "limit is 1,000"),
        ({"facets": list(range(21))}, "limit is 20"),
        ({"facets": ["size"]}, "no attribute 'size'"),
        ({"sort": ["price", "stars"]}, "one attribute"),
        ({"group_by": "size"}, "no attribute 'size'"),
        ({"diversity": 1.5}, "from 0 to 1"),
        ({"diversity": 0.5, "k": 25_000}, "limit of offset"),
        ({"where": {"added": {"min": "31/01/2024"}}}, "Write 2024-01-31"),
        ({"where": {"price": {"min": "2024-01-31"}}}, "not dates"),
        ({"where": {"colour": {"no": "red"}}}, "min, max or both, or not"),
    ],
)
def test_a_mistake_or_a_limit_is_named(shop, rules, message):
    with pytest.raises(HypersarError, match=message):
        shop.recommend(**rules)


def test_the_command_takes_the_same_rules(shop, cli, tmp_path):
    shop.save(tmp_path / "shop")
    flags = "--query red --where brand!=Acme --where added<2024-03-01 --boost 9 sale=yes stars>=2"
    flags += " --pin p3=2 --group-by family --diversity 0.3 --sort -price --facets colour -k 5"
    wanted = shop.recommend(
        query="red",
        where={"added": {"max": "2024-02-29"}},
        boost=[{"where": {"sale": True, "stars": {"min": 2}}, "by": 9}],
        pin={"p3": 2},
        group_by="family",
        sort="-price",
        facets="colour",
        k=5,
    )
    answer = json.loads(cli("recommend", tmp_path / "shop", *flags.split(), "--json").out)
    assert pd.DataFrame(answer.pop("items")).equals(wanted)
    assert answer == wanted.attrs
    printed = cli("recommend", tmp_path / "shop", *flags.split())
    assert f"{wanted.attrs['total']} matching in all" in printed.err
    for mistake in ("--pin p3", "--boost 2", "--boost much sale=yes"):
        assert "takes" in str(cli("recommend", tmp_path / "shop", *mistake.split()))
