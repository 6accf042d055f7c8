"""Large values have files of their own. Here, a few kilobytes count as large."""

import mmap

import numpy as np
import pandas as pd
import pytest

import hypersar
from hypersar.data.demo import generate_tastes
from hypersar.storage import data_files
from hypersar.storage.container import read_manifest
from hypersar.util.errors import HypersarError
from tests.helpers import quick_fit, readable

LOG, ITEMS = generate_tastes()
NEW = pd.DataFrame({"item": ["fresh"], "title": [ITEMS["title"][0]]})


@pytest.fixture(scope="module")
def model():
    return quick_fit(LOG, items=ITEMS, epochs=1)


@pytest.fixture
def saved(model, tmp_path, monkeypatch):
    monkeypatch.setattr(data_files, "LARGE_BYTES", 2000)
    model.save(tmp_path)
    return tmp_path


def file_of(folder, key):
    return folder / read_manifest(folder)["files"][key]


def assert_same(first, second):
    assert np.array_equal(first.item_vectors(), second.item_vectors())
    assert first.recommend("2", "jazz", k=50).equals(second.recommend("2", "jazz", k=50))


def test_large_values_are_mapped_and_a_write_to_one_leaves_its_file(model, saved):
    assert_same(loaded := hypersar.load(saved), model)
    assert isinstance(loaded.ranker.scorer.items.base.base, mmap.mmap)
    assert not file_of(saved, "scorer.items").stat().st_mode & 0o222
    loaded.ranker.scorer.items[:] = 0
    assert_same(hypersar.load(saved), model)


def test_where_files_cannot_be_mapped_they_are_read(model, saved, monkeypatch):
    monkeypatch.setattr(data_files, "CAN_MAP", False)
    assert_same(loaded := hypersar.load(saved), model)
    assert not isinstance(loaded.ranker.scorer.items.base.base, mmap.mmap)


def test_an_update_writes_only_what_changed_and_can_be_rolled_back(model, saved, cli):
    before = {key: file_of(saved, key).stat().st_ino for key in ("scorer.items", "scorer.users")}
    newer = hypersar.load(saved).update(LOG[:20].assign(user="newcomer"), items=NEW)
    newer.save(saved)
    for folder in (saved, saved / ".previous"):
        assert {key: file_of(folder, key).stat().st_ino for key in before} == before
    assert newer.item_vectors()[-1, :-1].any()
    assert_same(hypersar.load(saved), newer)
    assert cli("rollback", saved).code == 0
    assert_same(hypersar.load(saved), model)


def test_a_table_that_outgrows_its_file_gets_another(saved):
    old = file_of(saved, "scorer.items")
    newer = hypersar.load(saved).update(items=ITEMS.assign(item=ITEMS["item"] + "b"))
    newer.save(saved)
    assert not old.exists()
    assert_same(hypersar.load(saved), newer)


def test_no_file_keeps_the_vector_of_someone_forgotten(model, saved):
    vector = (
        model.ranker.scorer.users[0, model.ranker.users.number("2")].tobytes().decode("latin-1")
    )
    assert vector in readable(saved)
    hypersar.load(saved).update(forget=["2"]).save(saved)
    assert vector not in readable(saved)


@pytest.mark.parametrize("key", ["scorer.items", "index.names"])
@pytest.mark.parametrize("kept", [0, -1, None])
def test_a_damaged_large_file_is_refused_and_a_save_mends_it(model, saved, key, kept):
    content = bytearray((path := file_of(saved, key)).read_bytes())
    content[len(content) // 2] ^= 1
    path.unlink()
    path.write_bytes(content[:kept])
    with pytest.raises(HypersarError, match="truncated or damaged"):
        hypersar.load(saved)
    model.save(saved)
    assert_same(hypersar.load(saved), model)
