import gzip
import json

import numpy as np
import pandas as pd
import pytest

from hypersar.data.sources import load_dataset
from hypersar.text.keyphrases import collect_keyphrases
from hypersar.util.settings import KeyphraseSettings
from tests.helpers import settings_for

KEYS = {
    "table": ("user", "item", "rating", "text", "time"),
    "yelp": ("user_id", "business_id", "stars", "text", "date"),
    "amazon": ("reviewerID", "asin", "overall", "reviewText", "unixReviewTime"),
    "amazon-2023": ("user_id", "parent_asin", "rating", "text", "timestamp"),
    "beer": ("review/profileName", "beer/beerId", "review/overall", "review/text", "review/time"),
}
DISHES = [
    "The fried rice was nice.",
    "We had a nice\nspicy soup &amp; noodles.",
    "Really nice<br/>coffee, coffee!",
]


def load(path, *overrides):
    return load_dataset(settings_for("data=reviews", f"data.path={path}", *overrides).data)


def write_lines(path, *records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.fixture
def reviews():
    rng = np.random.default_rng(0)
    return [
        (f"u{n % 20}", f"i{n % 3}", int(rng.integers(1, 6)), DISHES[n % 3], 10**9 + n)
        for n in range(300)
    ]


@pytest.fixture
def table(tmp_path, reviews):
    pd.DataFrame(reviews, columns=KEYS["table"]).to_csv(tmp_path / "a.csv", index=False)
    return load(tmp_path / "a.csv")


@pytest.mark.parametrize("kind", ["yelp", "amazon", "amazon-2023", "beer"])
def test_each_format_reads_as_the_table(tmp_path, reviews, table, kind):
    spell = repr if kind == "beer" else json.dumps
    records = [dict(zip(KEYS[kind], row, strict=True)) for row in reviews]
    with gzip.open(tmp_path / "a.json.gz", "wt") as file:
        file.writelines(spell(record) + "\n" for record in [*records, {}, {KEYS[kind][1]: "x"}])
    dataset = load(tmp_path / "a.json.gz")
    assert dataset.fingerprint() == table.fingerprint()
    assert list(dataset.log.reviews) == [row[3] for row in reviews if row[2] >= 3.5]


@pytest.mark.parametrize(
    ("kind", "title", "overrides"),
    [
        ("yelp", "name", []),
        ("amazon-2023", "title", []),
        ("amazon-2023", "title", ["data.columns.user=user_id", "data.columns.item=parent_asin"]),
    ],
)
def test_titles_come_from_the_formats_catalogue(tmp_path, reviews, kind, title, overrides):
    records = [dict(zip(KEYS[kind], row, strict=True)) for row in reviews]
    if kind == "amazon-2023":
        records = [record | {"title": "Five stars"} for record in records]
    listed = {KEYS[kind][1]: "i1", title: "Soup Kitchen", "hours": {"Monday": "9-5"}, "stars": 4.5}
    items = f"data.items={write_lines(tmp_path / 'items.json', listed)}"
    catalogue = load(write_lines(tmp_path / "a.json", *records), items, *overrides).log.catalogue
    assert sorted(catalogue.titles) == ["", "", "Soup Kitchen"]
    assert catalogue.attributes == {"stars": "number"}


def test_a_rating_out_of_twenty_is_put_out_of_five(tmp_path):
    rows = [("a", item, rating, "Hoppy.", 1) for item, rating in (("x", "13/20"), ("y", "14/20"))]
    records = (dict(zip(KEYS["beer"], row, strict=True)) for row in rows)
    dataset = load(write_lines(tmp_path / "a.json", *records))
    assert (list(dataset.log.items.names), list(dataset.rejected["item"])) == (["y"], ["x"])


def test_keyphrases_are_the_words_that_tell_items_apart(table):
    found = collect_keyphrases(table.log, KeyphraseSettings(count=8))
    assert set(found.names) == {
        "fried",
        "rice",
        "spicy",
        "soup",
        "noodles",
        "coffee",
        "fried rice",
        "spicy soup",
    }
    coffee = table.log.items.number("i2")
    assert found.of_item(coffee) == ["coffee"]
    assert found.by_item[coffee, found.number("coffee")] == (table.log.item == coffee).sum()


def test_a_users_own_list_is_taken_as_it_is(table, tmp_path):
    (tmp_path / "k.txt").write_text("\ufeffWas Nice\r\n\r\nabsent\r\n")
    found = collect_keyphrases(table.log, KeyphraseSettings(path=str(tmp_path / "k.txt")))
    assert found.names == ["Was Nice", "absent"]
    assert found.of_item(table.log.items.number("i0")) == ["Was Nice"]
