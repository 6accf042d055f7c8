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
    "beer": ("review/profileName", "beer/beerId", "review/overall", "review/text", "review/time"),
}
DISHES = [
    "The fried rice was nice.",
    "We had a nice\nspicy soup &amp; noodles.",
    "Really nice<br/>coffee, coffee!",
]


def load(path):
    return load_dataset(settings_for("data=reviews", f"data.path={path}").data)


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


@pytest.mark.parametrize("kind", ["yelp", "amazon", "beer"])
def test_each_format_reads_as_the_table(tmp_path, reviews, table, kind):
    spell = repr if kind == "beer" else json.dumps
    records = [dict(zip(KEYS[kind], row, strict=True)) for row in reviews]
    with gzip.open(tmp_path / "a.json.gz", "wt") as file:
        file.writelines(spell(record) + "\n" for record in [*records, {}, {KEYS[kind][1]: "x"}])
    dataset = load(tmp_path / "a.json.gz")
    assert dataset.fingerprint() == table.fingerprint()
    assert list(dataset.log.reviews) == [row[3] for row in reviews if row[2] >= 3.5]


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
