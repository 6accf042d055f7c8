import numpy as np
import pandas as pd
import pytest

from hypersar.data.sources import load_dataset
from hypersar.data.split import TEST
from hypersar.util.errors import HypersarError
from hypersar.util.settings import DataSettings
from tests.helpers import SHARED, needs_data, settings_for


def load(*overrides):
    return load_dataset(settings_for(*overrides).data)


@pytest.mark.parametrize(
    ("overrides", "key"),
    [
        (["data=lastfm", "data.path=mine.csv"], "path. To read a file of your own, add data=table"),
        (["data=ml-latest-small", "data.min_rating=3"], "min_rating"),
        (["data=splits", "data.path=x", "data.columns.user=who"], "columns.user"),
        (["data=table", "data.path=x", "+data.users=3"], "users"),
        (["data=demo", "data.items=x.csv"], "items"),
        (["data=lastfm", "data.format.encoding=cp1252"], "format.encoding"),
    ],
)
def test_an_option_that_the_source_would_ignore_is_refused(overrides, key):
    with pytest.raises(HypersarError, match=f"does not use data.{key}"):
        load(*overrides)


def test_the_configs_defaults_are_those_of_the_settings():
    assert settings_for("data=table").data == DataSettings()


@needs_data("lastfm")
def test_lastfm_has_its_published_size():
    dataset = load("data=lastfm")
    log = dataset.log
    assert (len(log.users), len(log.items), len(log)) == (1892, 18022, 279_313)
    assert (log.catalogue.titles == "").sum() == 390
    assert "none" in log.queries
    assert dataset.fingerprint() != load("data=lastfm", "data.seed=1").fingerprint()


@needs_data("lastfm-paper-split")
def test_the_papers_split_has_lastfms_raw_ids():
    dataset = load("data=splits", f"data.path={SHARED / 'lastfm-paper-split'}")
    log = dataset.log
    assert np.bincount(dataset.part).tolist() == [169_707, 54_858, 54_748]
    assert log.is_search.sum() == 186_479
    assert (log.users.names[log.user[0]], log.queries[log.query[0]]) == ("2", "acid jazz")


def test_splits_without_dictionaries_use_the_numbers_as_ids(tmp_path):
    (tmp_path / "data_size.txt").write_text("2\t4\n")
    for name, row in (
        ("train", '0\t1\t9\t"-"'),
        ("valid", '1\t2\t9\t"a b"'),
        ("test", '1\t0\t9\t"null"'),
    ):
        (tmp_path / f"{name}.txt").write_text(f"user_id\titem_id\tother\tquery\n{row}\n\t\t\t\n\n")
    log = load("data=splits", f"data.path={tmp_path}").log
    assert sorted(log.items.names) == ["0", "1", "2", "3"]
    assert list(log.queries[log.query]) == ["", "a b", "null"]
    (tmp_path / "names.csv").write_text("id,name\n2,Two\n9,Nine\n")
    names = (
        f"data.items={tmp_path / 'names.csv'}",
        "data.columns.item=id",
        "data.columns.title=name",
    )
    log = load("data=splits", f"data.path={tmp_path}", *names).log
    assert list(log.catalogue.titles[log.item]) == ["", "Two", ""]
    (tmp_path / "data_size.txt").write_text("2\t2\n")
    with pytest.raises(HypersarError, match="item_id '2'"):
        load("data=splits", f"data.path={tmp_path}")


@pytest.mark.parametrize("name", ["ml-25m", "ml-latest-small"])
def test_movielens_follows_the_protocol(tmp_path, monkeypatch, name):
    monkeypatch.setenv("HYPERSAR_DATA", str(tmp_path))
    (folder := tmp_path / name).mkdir()
    # User 12 has no tag, user 13 too few rows, film 20 low ratings and film 21 too few rows.
    ratings = [(user, film, 4.0, film) for user in range(13) for film in range(10)]
    ratings += [(user, 20, 3.5, 0) for user in range(12)] + [(0, 21, 5.0, 0), (13, 1, 5.0, 0)]
    tags = [(user, 0, "NA", 99) for user in [*range(12), 13]]
    for file, rows, column in (("ratings", ratings, "rating"), ("tags", tags, "tag")):
        table = pd.DataFrame(rows, columns=["userId", "movieId", column, "timestamp"])
        table.to_csv(folder / f"{file}.csv", index=False)
    (folder / "movies.csv").write_text('movieId,title,genres\n0,"Zero, The (1999)",x\n20,Low,x\n')
    dataset = load(f"data={name}")
    assert (len(dataset.log.users), len(dataset.log.items), len(dataset.log)) == (12, 10, 132)
    test = dataset.only(TEST)
    assert set(zip(test.items.names[test.item], test.queries[test.query], strict=True)) == {
        ("9", ""),
        ("0", "NA"),
    }
    assert "Zero, The (1999)" in dataset.log.catalogue.titles
    assert settings_for(f"data={name}", "recipe=paper").model_options.layers == 3
