import numpy as np
import pytest

from hypersar import HypersarError
from hypersar.data.sources import load_dataset
from hypersar.data.sources.table import from_frame
from hypersar.util import limits as memory
from scripts.generate.log import generate, write_movielens
from tests.helpers import fitted, fitting, held_out, settings_for


def test_a_log_is_seeded_and_long_tailed():
    log = generate(20_000, 400, 2400, seed=1)
    assert log.equals(generate(20_000, 400, 2400, seed=1))
    assert not log.equals(generate(20_000, 400, 2400, seed=2))
    for column in log:
        counts = log[column][log[column] != ""].value_counts().to_numpy()
        assert counts[: len(counts) // 10].sum() > 0.3 * counts.sum()


def test_the_defaults_find_the_planted_tastes_in_2000_rows():
    dataset = from_frame(generate(2000, 60, 300), None, settings_for("data=table").data)

    def recall(*overrides):
        ranks = held_out(fitted(fitting(dataset, *overrides)), dataset)[0]
        return np.mean(ranks["rank"] <= 20)

    assert recall() > recall("model=popular")


def test_a_generated_movielens_folder_loads(tmp_path, monkeypatch):
    write_movielens(tmp_path / "ml-25m", scale=0.002)
    monkeypatch.setenv("HYPERSAR_DATA", str(tmp_path))
    log = load_dataset(settings_for("data=ml-25m").data).log
    assert 20 <= len(log.users) <= 30
    assert 1000 < log.is_search.sum() < len(log)


@pytest.mark.parametrize("model", ["ease", "hypersar"])
def test_a_job_that_cannot_fit_is_refused_with_the_estimate(monkeypatch, model):
    monkeypatch.setattr(memory, "host_memory", lambda: 10**6)
    job = fitting(load_dataset(settings_for().data), f"model={model}")
    with pytest.raises(HypersarError, match=r"needs about [\d.]+ GB"):
        fitted(job)
    assert not job.epochs.progress.history
