import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

import hypersar
from hypersar.data.demo import generate
from hypersar.storage.caches import cache_groups
from hypersar.storage.groups import to_groups
from tests.helpers import quick_fit, random_log

pytestmark = pytest.mark.usefixtures("_brief_reranker")


def test_a_moved_model_ranks_as_the_fitted_one(tmp_path):
    model = quick_fit(random_log(), emb="fasttext")
    model.save(tmp_path / "a")
    loaded = hypersar.load(shutil.move(tmp_path / "a", tmp_path / "b"))
    assert {path.suffix for path in (tmp_path / "b").glob("[!.]*")} == {
        ".json",
        ".parquet",
        ".safetensors",
    }
    for request in ({"user": "u1", "query": "acid jazzing"}, {"history": ["i1"]}):
        pd.testing.assert_frame_equal(model.recommend(**request), loaded.recommend(**request))


@pytest.mark.parametrize("writes_before_failure", [0, 1, 2])
def test_a_failed_save_leaves_the_earlier_model(
    demo_model, tmp_path, monkeypatch, writes_before_failure
):
    demo_model.save(tmp_path)
    newer, allowed = quick_fit(random_log()), iter(range(writes_before_failure))

    def filling(descriptor):
        if next(allowed, None) is None:
            raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", filling)
        with pytest.raises(OSError, match="No space"):
            newer.save(tmp_path)
    assert hypersar.load(tmp_path).recommend("1").equals(demo_model.recommend("1"))
    newer.save(tmp_path)
    assert len(hypersar.load(tmp_path).users) == 9
    assert len(list(tmp_path.glob("[!.]*"))) == 3


@pytest.mark.parametrize("pattern", ["*.json", "*.parquet", "*.safetensors"])
def test_a_truncated_file_is_named(demo_model, tmp_path, pattern):
    demo_model.save(tmp_path)
    path = next(tmp_path.glob(pattern))
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(hypersar.HypersarError, match=f"{path.name} is truncated"):
        hypersar.load(tmp_path)


def test_a_newer_format_is_named(demo_model, tmp_path):
    demo_model.save(tmp_path)
    manifest = tmp_path / "model.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    with pytest.raises(hypersar.HypersarError, match="newer format"):
        hypersar.load(tmp_path)


def test_saving_spares_files_that_are_not_ours(demo_model, tmp_path):
    (tmp_path / "model.json").write_text("{}")
    with pytest.raises(hypersar.HypersarError, match="not written by hypersar"):
        demo_model.save(tmp_path)
    assert (tmp_path / "model.json").read_text() == "{}"


def test_what_is_versioned_keeps_its_names():
    """A name that changes here needs a step in `storage/migrations.py`."""
    log, items = generate()
    scorers = {}
    for order in (True, False):
        small = {"model.order": order, "model.dim": 4, "train.max_epochs": 1}
        model = quick_fit(
            log, items=items, emb="fasttext", epochs=None, settings=small | {"emb.semantic": True}
        )
        groups = to_groups(model.ranker)
        scorers[model.ranker.scorer.tag] = list(groups.pop("scorer"))
    kept = {name: list(groups[name]) for name in groups.keys() - cache_groups(model.ranker).keys()}
    features = sorted(feature.name for feature in model.ranker.signals.owners)
    wanted = json.loads((Path(__file__).parent / "format4.json").read_text(encoding="utf-8"))
    assert {"groups": kept, "scorers": scorers, "features": features} == wanted
