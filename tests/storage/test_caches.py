"""A saved model's text index is rebuilt when a text library has been upgraded."""

from importlib import metadata

import pandas as pd
import pytest
import Stemmer

import hypersar
from hypersar.storage import caches
from hypersar.text import analyser, languages

ITEMS = pd.DataFrame({"item": ["a", "b"], "title": ["Old Universities", "Plain Jam"]})


@pytest.mark.parametrize("library", ["pystemmer", "regex"])
def test_the_index_is_rebuilt_under_another_installed_version(tmp_path, monkeypatch, library):
    version = metadata.version
    with monkeypatch.context() as patch:
        patch.setattr(languages, "_stemmer", lambda _: Stemmer.Stemmer("italian"))
        patch.setattr(
            metadata, "version", lambda name: "0.1" if name.lower() == library else version(name)
        )
        analyser._stem.cache_clear()
        older = hypersar.fit(None, items=ITEMS)
        older.save(tmp_path)
    analyser._stem.cache_clear()
    loaded, stem = hypersar.load(tmp_path), analyser.Analyser().stem("universities")
    assert stem not in older.ranker.index.stems
    assert stem in loaded.ranker.index.stems
    answer = loaded.recommend(query="universities")
    assert (answer["item"][0], answer.attrs["matches"]) == ("a", 1)


def test_it_is_kept_under_the_same_versions(tmp_path, monkeypatch):
    hypersar.fit(None, items=ITEMS).save(tmp_path)
    monkeypatch.setattr(caches, "with_counts", lambda *_: pytest.fail("It is counted again."))
    assert hypersar.load(tmp_path).recommend(query="universities").attrs["matches"] == 1
