import pytest

from hypersar.experiments import run
from hypersar.experiments.folder import RunFolder
from hypersar.util.errors import HypersarError
from tests.helpers import random_log


@pytest.mark.parametrize("resume", ["false", "true"])
def test_a_run_that_finishes_while_another_job_reads_is_not_overwritten(
    cli, tmp_path, monkeypatch, resume
):
    random_log().to_csv(tmp_path / "a.csv")
    job = ("train", "data=table", f"data.path={tmp_path}/a.csv", "model=popular")
    assert cli(*job, f"out={tmp_path}/first").code == 0
    metrics, load = (tmp_path / "first" / "metrics.json").read_text(), run.load_dataset

    def load_slowly(settings):
        (tmp_path / "first").rename(tmp_path / "run")
        return load(settings)

    monkeypatch.setattr(run, "load_dataset", load_slowly)
    done = cli(*job, "data.seed=1", f"out={tmp_path}/run", f"resume={resume}")
    assert (done.code, "finished run" in done.err) == (1, True)
    assert (tmp_path / "run" / "metrics.json").read_text() == metrics


def test_a_second_job_is_kept_out_of_a_folder_in_use(tmp_path):
    with RunFolder(tmp_path).locked(), pytest.raises(HypersarError, match="Another job"):
        RunFolder(tmp_path).locked().__enter__()
