import json
from concurrent.futures import ThreadPoolExecutor, wait

import filelock
import numpy as np
import pytest

from hypersar.storage.container import MANIFEST, read_groups, write_groups
from hypersar.storage.versions import Format
from hypersar.util.errors import HypersarError
from hypersar.util.files import LOCK_FILE

FORM = Format([])


def save(folder, number):
    write_groups(folder, {"g": {"array": np.full(3, number), "texts": [str(number)]}}, FORM)


def load(folder):
    group = read_groups(folder, FORM)["g"]
    assert group["texts"] == [str(group["array"][0])]
    return group["array"][0]


def test_a_load_that_a_save_overtakes_gets_the_new_model(tmp_path, monkeypatch):
    save(tmp_path, 1)
    waiting, read_json = [2], Format.read_json

    def read_then_save(self, path):
        manifest = read_json(self, path)
        while waiting:
            save(tmp_path, waiting.pop())
        return manifest

    monkeypatch.setattr(Format, "read_json", read_then_save)
    assert load(tmp_path) == 2


def test_saves_and_loads_at_once_never_break_the_model(tmp_path):
    save(tmp_path, 0)
    with ThreadPoolExecutor(4) as pool:
        jobs = [
            pool.submit(load, tmp_path) if n % 2 else pool.submit(save, tmp_path, n)
            for n in range(120)
        ]
    assert all(job.result() % 2 == 0 for job in jobs[1::2])
    assert [job.result() for job in jobs[::2]] == [None] * 60
    assert len(list(tmp_path.glob("[!.]*"))) == 3


def test_a_save_clears_up_after_a_killed_one_and_nothing_else(tmp_path):
    save(tmp_path, 1)
    others = {"notes.txt", "arrays-mine.safetensors", ".draft-0123abcd-rankings.csv"}
    left = {".draft-0123abcd-model.json", ".draft-0123abcd-arrays-0123456789ab.safetensors"}
    for name in (*others, *left, "texts-0123456789ab.parquet"):
        (tmp_path / name).write_text("x")
    save(tmp_path, 2)
    listed = json.loads((tmp_path / MANIFEST).read_text())["files"].values()
    assert {path.name for path in tmp_path.iterdir()} == {MANIFEST, LOCK_FILE, *listed, *others}


def test_a_truncated_model_is_replaced_and_a_foreign_or_newer_one_is_not(tmp_path):
    save(tmp_path, 1)
    manifest = tmp_path / MANIFEST
    manifest.write_text(manifest.read_text()[:30])
    save(tmp_path, 2)
    assert (load(tmp_path), len(list(tmp_path.glob("[!.]*")))) == (2, 3)
    for text, cause in (('{"format_version": 9}', "newer"), ('{"layers": []}', "not written by")):
        manifest.write_text(text)
        with pytest.raises(HypersarError, match=cause):
            save(tmp_path, 3)
        assert manifest.read_text() == text


def test_a_save_waits_for_the_lock_on_a_file(tmp_path):
    """NFS shares the lock of a file between hosts, and not that of a folder."""
    with ThreadPoolExecutor(1) as pool:
        with filelock.FileLock(tmp_path / LOCK_FILE):
            job = pool.submit(save, tmp_path, 1)
            assert wait([job], timeout=0.3).not_done
        job.result()
    assert load(tmp_path) == 1
