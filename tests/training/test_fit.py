import json
from dataclasses import replace

import numpy as np
import pytest
import torch

import hypersar
from hypersar.data.sources import load_dataset
from hypersar.data.split import TEST, TRAIN, VALID
from hypersar.evaluation.held_out import evaluate
from hypersar.evaluation.metrics import summarise
from hypersar.training import stopping as stages
from hypersar.training.checkpoint import load_checkpoint
from hypersar.training.distributed import Processes
from hypersar.training.trainer import Trainer
from hypersar.util.errors import HypersarError
from tests.helpers import build, fitting, needs_data, random_log, settings_for

SMALL = ("model.dim=16", "train.steps_per_epoch=4")


@pytest.fixture(scope="module")
def demo():
    return load_dataset(settings_for().data)


def scramble(dataset, from_part):
    """Give the held-out rows other items, and a query that training never had."""
    log, held = dataset.log, dataset.part >= from_part
    return replace(
        dataset,
        log=replace(
            log,
            item=np.where(held, log.item[::-1], log.item),
            query=np.where(held, len(log.queries), log.query),
            queries=np.append(log.queries, "zydeco revival"),
        ),
    )


@pytest.mark.parametrize(
    ("overrides", "from_part"),
    [
        (("eval=valid", "recipe=paper", "train.epochs=2"), VALID),
        (("eval=valid", "train.epochs=2"), VALID),
        (("eval=test", "train.max_epochs=4"), TEST),
    ],
)
def test_held_out_rows_do_not_affect_the_model(demo, tmp_path, overrides, from_part):
    def saved(name, dataset):
        fitting("emb=fasttext", *SMALL, *overrides).fit(dataset).save(tmp_path / name)
        return (tmp_path / name / "model.json").read_text()

    # The manifest names each file by a digest of its contents.
    assert saved("a", demo) == saved("b", scramble(demo, from_part))
    assert saved("a", demo) != saved("c", scramble(demo, from_part - 1))


@pytest.mark.parametrize(("mode", "parts"), [("valid", TRAIN), ("test", VALID), ("none", TEST)])
def test_each_mode_fits_on_its_rows(demo, mode, parts):
    model = fitting(f"eval={mode}", "train.max_epochs=2", *SMALL).fit(demo)
    assert model.about["rows"] == model.seen.sum() == (demo.part <= parts).sum()


def test_stopping_returns_the_best_model_and_refits_for_as_long(demo, monkeypatch):
    def fit(*overrides):
        scores = iter([0.1, 0.3, 0.2, 0.25, 0.9])
        monkeypatch.setattr(stages.Validator, "__call__", lambda self: next(scores))
        job = fitting(
            "train.check_every=1", "train.patience=2", "model.whitening=0", *SMALL, *overrides
        )
        return job.fit(demo).scorer.items, len(job.stages.progress.history)

    for mode, epochs in (("eval=valid", 4), ("eval=test", 6)):
        stopped, trained = fit(mode)
        assert trained == epochs
        assert np.array_equal(stopped, fit(mode, "train.epochs=2")[0])


def test_valid_chooses_the_whitening_of_the_refitted_model(demo, monkeypatch):
    def score(self):
        return -abs((self.model.options.whitening or 0) - 0.2)

    monkeypatch.setattr(stages.Validator, "__call__", score)
    chosen = fitting("train.max_epochs=2", *SMALL).fit(demo).scorer.users
    for power in (0, 0.2):
        fixed = fitting("train.epochs=2", f"model.whitening={power}", *SMALL).fit(demo)
        assert np.array_equal(chosen, fixed.scorer.users) == (power == 0.2)


def test_the_saved_model_gives_the_reported_metrics(demo, cli, tmp_path):
    assert (
        cli("train", "data=demo-tastes", "emb=random", "eval=valid", *SMALL, f"out={tmp_path}").code
        == 0
    )
    ranks = evaluate(hypersar.load(tmp_path), demo.only(VALID), repeats=False)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["valid"] == summarise(ranks["rank"].to_numpy(), ranks["is_search"].to_numpy())
    assert "test" not in metrics


@pytest.mark.parametrize(
    ("overrides", "stop_at"),
    [
        (("recipe=paper", "train.epochs=4"), 3),
        (("train.epochs=4",), 3),
        (("train.max_epochs=6", "train.lr=0.3", "eval=valid"), 6),
        (("train.max_epochs=4",), 4),
        (("train.max_epochs=4",), 6),
    ],
)
def test_a_resumed_fit_equals_an_unbroken_one(demo, tmp_path, monkeypatch, overrides, stop_at):
    whole = fitting(*SMALL, *overrides).fit(demo)
    epoch, calls = Trainer.epoch, []

    def dying(self, *arguments):
        calls.append(arguments[0])
        if len(calls) == stop_at:
            raise KeyboardInterrupt
        return epoch(self, *arguments)

    monkeypatch.setattr(Trainer, "epoch", dying)
    with pytest.raises(KeyboardInterrupt):
        fitting(*SMALL, *overrides, checkpoint=tmp_path / "c").fit(demo)
    resumed = fitting(*SMALL, *overrides, checkpoint=tmp_path / "c").fit(demo)
    assert calls[stop_at] == calls[stop_at - 1] > 1
    assert np.array_equal(whole.scorer.items, resumed.scorer.items)


def test_nan_stops_the_run_and_keeps_the_last_good_checkpoint(demo, tmp_path, monkeypatch):
    epoch = Trainer.epoch

    def exploding(self, number, *rest):
        for group in self.optimiser.param_groups if number == 3 else []:
            group["lr"] = 1e30
        return epoch(self, number, *rest)

    monkeypatch.setattr(Trainer, "epoch", exploding)
    with pytest.raises(HypersarError, match="epoch 3.*train.lr"):
        fitting("recipe=paper", checkpoint=tmp_path / "c").fit(demo)
    progress, tensors = load_checkpoint(tmp_path / "c")
    assert progress.epoch == 2
    assert all(torch.isfinite(tensor).all() for tensor in tensors.values())


def test_a_full_disk_leaves_the_earlier_checkpoint(demo, tmp_path, monkeypatch):
    fitting("train.epochs=1", *SMALL, checkpoint=tmp_path / "c").fit(demo)

    def full(tensors, path, metadata):
        path.write_bytes(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr("hypersar.training.checkpoint.save_file", full)
    with pytest.raises(OSError, match="No space"):
        fitting("train.epochs=2", *SMALL, checkpoint=tmp_path / "c").fit(demo)
    assert load_checkpoint(tmp_path / "c")[0].epoch == 1
    assert [path.name for path in tmp_path.iterdir()] == ["c"]


def test_steps_in_an_epoch_do_not_grow_with_the_log():
    settings = settings_for().train
    for rows in (2_000, 40_000):
        trainer = Trainer(build(random_log(rows=rows)), settings, Processes.alone("cpu"))
        assert trainer.steps == settings.steps_per_epoch


@needs_data("lastfm")
def test_smoke_lastfm_small_beats_popularity():
    dataset = load_dataset(settings_for("data=lastfm-small").data)
    test, model = dataset.only(TEST), fitting("emb=fasttext").fit(dataset)
    ranks = evaluate(model, test, repeats=False)["rank"].to_numpy()
    popular = np.where(model.seen.toarray() > 0, -1, model.popularity)
    top = np.argsort(-popular, axis=1)[:, :20]
    baseline = (top[test.user] == test.item[:, None]).any(axis=1)
    for rows in (test.is_search, ~test.is_search):
        assert (ranks[rows] <= 20).mean() > 1.3 * baseline[rows].mean()
