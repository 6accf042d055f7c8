"""hypersar as a guest: in an application's process, and on other people's machines."""

import multiprocessing
import os
import pickle
import subprocess
import sys

import pytest

from hypersar.util import compiled
from tests.helpers import ROOT, command, quick_fit, random_log

APPLICATION = """
import csv, ctypes, logging, os, random, sys
import numpy as np, pandas as pd, torch
import rich.style  # It draws a random number as it loads.

logging.basicConfig(stream=sys.stdout, format="app %(levelname)s %(message)s")

class Watched(ctypes.CDLL):
    def __getattr__(self, name):
        assert name != "mallopt"
        return super().__getattr__(name)

ctypes.CDLL = Watched

def state():
    logger = logging.getLogger("hypersar")
    return [
        logger.level, logger.propagate, list(logger.handlers), logging.root.level,
        list(logging.root.handlers), csv.field_size_limit(), torch.get_num_threads(),
        random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist(),
        torch.is_grad_enabled(), np.geterr(), os.getcwd(), sys.stdout.errors,
    ]

before = state()
import hypersar
from tests.helpers import random_log

log = random_log()
log.loc[0, "item"] = ""
model = hypersar.fit(log, epochs=1)
for number in range(1000):
    model.recommend(f"stranger {number}")
assert state() == before
"""


def test_fit_leaves_the_process_as_it_was_and_warns_through_its_logging():
    done = subprocess.run(
        [sys.executable, "-c", APPLICATION], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    first, second = done.stdout.splitlines()
    assert first.startswith("app WARNING Dropped 1 rows with no item")
    assert second.startswith("app WARNING User 'stranger 0'")
    assert "Read 120 rows" in done.stderr
    assert "Dropped" not in done.stderr


def test_a_model_goes_to_a_spawned_worker_after_a_critique():
    model = quick_fit(random_log(), emb="fasttext")
    asked = {"user": "u1", "query": "jazzy", "dislike": ["rock"]}
    found = model.recommend(**asked)
    assert pickle.loads(pickle.dumps(model)).recommend(**asked).equals(found)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(model.recommend, kwds=asked).equals(found)


def test_output_that_is_redirected_under_a_windows_code_page(tmp_path):
    rows = random_log().assign(title="猫 é")
    quick_fit(rows, model="popular").save(tmp_path)
    done = subprocess.run(
        command("recommend", tmp_path),
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
    assert r"\u732b é" in done.stdout.decode("cp1252")


def test_kernels_compile_where_no_folder_can_hold_their_cache(monkeypatch):
    def refuse(self):
        raise PermissionError("Read-only file system")

    def double(number):
        return 2 * number

    monkeypatch.setattr("numba.core.caching._CacheLocator.ensure_cache_path", refuse)
    with pytest.raises(RuntimeError, match="cannot cache"):
        compiled.numba.njit(cache=True)(double)
    assert compiled.compiled()(double)(4) == 8


def test_kernels_run_where_the_disk_is_too_full_for_their_cache(monkeypatch, tmp_path):
    attempts = []

    def refuse(self, path):
        attempts.append(path)
        raise OSError("No space left on device")

    def triple(number):
        return 3 * number

    monkeypatch.setattr("numba.core.config.CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile._open_for_write", refuse)
    assert compiled.compiled()(triple)(4) == 12
    assert attempts
