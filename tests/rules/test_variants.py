"""Conditions hold for one and the same variant, checked against brute force over the rows."""

import random
from collections import Counter

import pandas as pd
import pytest

import hypersar
from hypersar import HypersarError
from tests.helpers import found

SIZES, COLOURS = ["S", "M", "L", "XL"], ["red", "blue"]
CONDITIONS = {
    "size": ["M", "XL", ["S", "L"], {"not": "M"}],
    "colour": ["red", {"not": "red"}],
    "price": [{"max": 19}, {"min": 15, "max": 30}, {"not": {"min": 20}}, 10],
    "in_stock": [True, False, {"not": True}],
    "brand": ["acme", {"not": "acme"}],
    "tags": ["sale", {"not": ["sale", "new"]}],
}
SHIRTS = pd.DataFrame(
    [
        ("shirt", "Shirt", "S", 10, True),
        ("shirt", "Shirt", "M", 15, False),
        ("shirt", "Shirt", "XL", 25, True),
        ("top", "Top", "M", 12, True),
    ],
    columns=["item", "title", "size", "price", "in_stock"],
)


def random_rows(rng, items):
    rows, kinds = [], [(size, colour) for size in SIZES for colour in COLOURS]
    for item in items:
        brand = rng.choice(["acme", "zeta"])
        for size, colour in rng.sample(kinds, rng.choice([1, 2, 3, 5])):
            rows.append(
                {"item": item, "title": "Shirt", "brand": brand, "size": size, "colour": colour}
                | {"price": rng.randrange(5, 40, 5), "in_stock": rng.random() < 0.5}
                | {"tags": rng.sample(["sale", "new", "eco"], rng.randint(1, 2))}
            )
    rng.shuffle(rows)
    return rows


def values(row, name):
    cell = row[name]
    return cell if isinstance(cell, list) else [] if cell is None else [cell]


def holds(own, condition):
    if not isinstance(condition, dict):
        return bool({*own} & {*(condition if isinstance(condition, list) else [condition])})
    if "not" in condition:
        return not holds(own, condition["not"])
    return any(condition.get("min", one) <= one <= condition.get("max", one) for one in own)


def check(model, rows, rng):
    for _ in range(25):
        names = rng.sample(list(CONDITIONS), rng.randint(1, 3))
        where = {name: rng.choice(CONDITIONS[name]) for name in names}
        meet = [row for row in rows if all(holds(values(row, n), where[n]) for n in where)]
        items, sign = {row["item"] for row in meet}, rng.choice([1, -1])
        sort = "price" if sign == 1 else "-price"
        page = model.recommend(where=where, k=99, sort=sort, facets=list(CONDITIONS))
        assert set(found(page)) == items, where
        keys = [
            min(
                (sign * n for r in meet if r["item"] == item for n in values(r, "price")),
                default=99,
            )
            for item in found(page)
        ]
        assert keys == sorted(keys), where
        for name, counts in page.attrs["facets"].items():
            pairs = {(row["item"], value) for row in meet for value in values(row, name)}
            assert counts == Counter(value for _, value in pairs), (where, name)
        assert set(model.recommend(boost=[{"where": where, "by": 2}], k=99).attrs["moved"]) == items


@pytest.mark.parametrize("seed", range(4))
def test_filters_boosts_sorts_and_facets_are_the_brute_force_ones(seed, tmp_path):
    rng, ids = random.Random(seed), [f"p{n}" for n in range(30)]
    rows = [
        row | {"price": None} if rng.random() < 0.1 else row for row in random_rows(rng, ids[:20])
    ]
    model = hypersar.fit(None, items=pd.DataFrame(rows), verbose=False)
    check(model, rows, rng)

    rows = random_rows(rng, ids[5:25])
    model = model.update(catalogue=pd.DataFrame(rows))
    check(model, rows, rng)

    new = random_rows(rng, ids[20:])
    rows = [row for row in rows if row["item"] not in ids[20:]] + new
    model = model.update(items=pd.DataFrame(new))
    check(model, rows, rng)

    model.save(tmp_path)
    model = hypersar.load(tmp_path)
    check(model, rows, rng)

    restocked = rng.sample(rows, 25)
    for row in restocked:
        row["in_stock"] = not row["in_stock"]
    # An item's variants may differ in these alone, in which case such rows would replace them.
    feed = [row for row in rows if row["item"] in {one["item"] for one in restocked}]
    rng.shuffle(feed)
    model = model.update(items=pd.DataFrame(feed)[["item", "colour", "size", "in_stock"]])
    check(model, rows, rng)

    model = model.update(items=pd.DataFrame({"item": ids[8:14], "price": 10, "brand": "acme"}))
    rows = [r | {"price": 10, "brand": "acme"} if r["item"] in ids[8:14] else r for r in rows]
    check(model, rows, rng)


@pytest.fixture
def shirts():
    return hypersar.fit(None, items=SHIRTS, verbose=False)


def passing(model, **where):
    return sorted(found(model.recommend(where=where)))


def test_a_shirt_whose_m_is_sold_out_is_hidden_and_the_filters_are_named(shirts):
    assert passing(shirts, size="M", in_stock=True) == ["top"]
    assert passing(shirts, size="XL", price={"max": 20}) == []
    page = shirts.recommend(query="shirt", where={"size": "M", "in_stock": True})
    assert page.attrs["hidden_by"] == {"size": ["Shirt"], "in_stock": ["Shirt"]}


def test_a_patch_edits_the_variants_that_it_names(shirts, warned):
    patch = pd.DataFrame({"item": "shirt", "size": ["M", "L"], "in_stock": True})
    for rows in (patch[:1], patch):
        model = shirts.update(items=rows)
        assert passing(model, size="M", in_stock=True, price=15) == ["shirt"]
        assert passing(model, size="XL", price=25) == ["shirt"]
    assert passing(model, size="L", in_stock=True) == ["shirt"]
    assert passing(model, size="L", price={"min": 0}) == []
    assert not warned


def test_a_blank_leaves_a_variants_cell_and_on_request_clears_it(shirts):
    model = shirts.update(items=SHIRTS[:3].assign(price=["on request", None, "30"]))
    assert model.recommend(facets="price").attrs["facets"]["price"] == {12: 1, 15: 1, 30: 1}
    assert passing(model, size="M", price=15) == ["shirt"]


def test_whole_rows_replace_an_items_variants_with_a_warning(shirts, warned):
    assert passing(shirts.update(items=SHIRTS[:2]), size="XL") == []
    assert "fewer variants" in warned[-1]


def test_rows_that_name_no_variant_are_refused(shirts):
    with pytest.raises(HypersarError, match="several rows for 'shirt'.*size, price, in_stock"):
        shirts.update(items=pd.DataFrame({"item": "shirt", "price": [1, 2, 3]}))


def test_a_cell_on_the_first_row_alone_is_the_items_unless_its_column_varies():
    items = SHIRTS.assign(vendor=["Acme", None, None, "Zeta"], sale=[None, 9, None, None])
    model = hypersar.fit(None, items=items, verbose=False)
    assert passing(model, vendor="acme", size="XL") == ["shirt"]
    assert passing(model, sale={"max": 10}, size="XL") == []


def test_a_dropped_column_and_a_withdrawn_item_leave_the_rest_whole(shirts):
    model = shirts.update(catalogue=SHIRTS[3:].drop(columns="price"))
    model = model.update(items=pd.DataFrame({"item": ["shirt"]}))
    assert passing(model, size="M", in_stock=True) == ["top"]
    assert passing(model, size="S", in_stock=True) == ["shirt"]
