import numpy as np
import pandas as pd
import pytest

from hypersar.data.log import Log
from hypersar.training import memory_estimate
from hypersar.training.distributed import Processes
from hypersar.util.errors import HypersarError
from tests.helpers import settings_for


def log_of(words_a_query):
    rng = np.random.default_rng(0)
    shares = 1 / np.arange(1, 3001)
    words = rng.choice(3000, (3000, words_a_query), p=shares / shares.sum())
    queries = [" ".join(f"w{word}" for word in query) for query in words]
    ids = {name: rng.integers(50, size=3000).astype(str) for name in ("user", "item")}
    return Log.from_frame(pd.DataFrame({**ids, "query": queries}))


def test_long_queries_count_towards_the_memory_needed(monkeypatch):
    monkeypatch.setattr("hypersar.util.limits.host_memory", lambda: 20e6)
    monkeypatch.setattr(memory_estimate, "memory_in_use", lambda: 0)
    settings, alone = settings_for("model.dim=8", "blend=false"), Processes.alone("cpu")
    memory_estimate.refuse_unless_it_fits(settings, log_of(2), alone)
    with pytest.raises(HypersarError, match="queries' words"):
        memory_estimate.refuse_unless_it_fits(settings, log_of(30), alone)


def test_the_sample_of_keywords_gives_about_the_true_number_of_pairs():
    log = log_of(30)
    pairs = {(a, b) for text in log.queries for a in text.split() for b in text.split()}
    bags = memory_estimate.Vocabulary.from_log(log, settings_for().text).bags(log.queries)
    assert memory_estimate._keyword_pairs(bags) == pytest.approx(len(pairs), rel=0.1)
