import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

import hypersar
from hypersar.api.model import Model
from hypersar.data.sources import load_dataset
from hypersar.data.split import TEST, TRAIN, VALID
from hypersar.models.parts.whitening import whiten
from hypersar.models.trainable import TrainableModel
from hypersar.ranking.answers import rank
from hypersar.ranking.request import Request
from hypersar.training import stopping
from hypersar.training.checkpoint import load_checkpoint
from hypersar.training.distributed import Processes
from hypersar.training.fit import select_and_fit
from hypersar.training.trainer import Trainer
from hypersar.util.errors import HypersarError
from tests.helpers import build, fitted, fitting, held_out, needs_data, random_log, settings_for

pytestmark = pytest.mark.usefixtures("_brief_reranker")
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
        (("eval=valid", "train.epochs=2", "train.select=false"), VALID),
        (("eval=test", "train.max_epochs=4"), TEST),
    ],
)
def test_held_out_rows_do_not_affect_the_model(demo, tmp_path, overrides, from_part):
    def saved(name, dataset):
        Model(fitted(fitting(dataset, "emb=fasttext", *SMALL, *overrides))).save(tmp_path / name)
        return (tmp_path / name / "model.json").read_text()

    # The manifest names each file by a digest of its contents.
    assert saved("a", demo) == saved("b", scramble(demo, from_part))
    assert saved("a", demo) != saved("c", scramble(demo, from_part - 1))


@pytest.mark.parametrize(("mode", "parts"), [("valid", TRAIN), ("test", VALID), ("none", TEST)])
def test_each_mode_fits_on_its_rows(demo, mode, parts):
    model = fitted(fitting(demo, f"eval={mode}", "train.max_epochs=2", *SMALL))
    assert model.about["rows"] == model.histories.seen.sum() == (demo.part <= parts).sum()


def test_stopping_returns_the_best_model_and_refits_for_as_long(demo, monkeypatch):
    def fit(*overrides):
        scores = iter([0.1, 0.3, 0.2, 0.25, 0.9])
        monkeypatch.setattr(stopping.Validator, "__call__", lambda *_: next(scores))
        job = fitting(
            demo,
            "model.rec_temperature=0.2",
            "train.check_every=1",
            "train.patience=2",
            "model.whitening=0",
            *SMALL,
            *overrides,
        )
        return fitted(job).scorer.items, len(job.epochs.progress.history)

    for mode, epochs in (("eval=valid", 4), ("eval=test", 6)):
        stopped, trained = fit(mode)
        assert trained == epochs
        assert np.array_equal(stopped, fit(mode, "train.epochs=2")[0])


def test_valid_chooses_the_whitening_of_the_refitted_model(demo, monkeypatch):
    def score(self, model, scorer, among=None):
        return -np.abs(scorer.users[0] - whiten(model.scorer().users[0], 0.2)).max() * 0.1

    monkeypatch.setattr(stopping.Validator, "__call__", score)
    chosen = fitted(fitting(demo, "train.max_epochs=2", *SMALL)).scorer.users
    for power in (0, 0.2):
        fixed = fitted(fitting(demo, "train.epochs=2", f"model.whitening={power}", *SMALL))
        assert np.array_equal(chosen, fixed.scorer.users) == (power == 0.2)


def test_the_saved_model_gives_the_reported_metrics(demo, cli, tmp_path):
    assert (
        cli("train", "data=demo-tastes", "emb=random", "eval=valid", *SMALL, f"out={tmp_path}").code
        == 0
    )
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["valid"] == held_out(hypersar.load(tmp_path).ranker, demo, VALID)[1]
    assert "test" not in metrics


@pytest.mark.parametrize(
    ("overrides", "stop_at"),
    [
        (("recipe=paper", "train.epochs=4"), 3),
        (("train.epochs=4",), 3),
        (("train.max_epochs=6", "train.lr=0.3", "eval=valid"), 6),
        (("train.max_epochs=4",), 4),
        (("train.max_epochs=4",), 6),
        (("train.max_epochs=4",), 10),
    ],
)
def test_a_resumed_fit_equals_an_unbroken_one(demo, tmp_path, monkeypatch, overrides, stop_at):
    whole = fitted(fitting(demo, *SMALL, *overrides))
    epoch, calls = Trainer.epoch, []

    def dying(self, *arguments):
        if not isinstance(self.model, TrainableModel):
            return epoch(self, *arguments)
        calls.append(arguments[0])
        if len(calls) == stop_at:
            raise KeyboardInterrupt
        return epoch(self, *arguments)

    monkeypatch.setattr(Trainer, "epoch", dying)
    with pytest.raises(KeyboardInterrupt):
        fitted(fitting(demo, *SMALL, *overrides, checkpoint=tmp_path / "c"))
    resumed = fitted(fitting(demo, *SMALL, *overrides, checkpoint=tmp_path / "c"))
    assert calls[stop_at] == calls[stop_at - 1] > 1
    assert np.array_equal(whole.scorer.items, resumed.scorer.items)
    request = Request("2", "jazz")
    assert rank(whole, request) == rank(resumed, request)


def test_nan_stops_the_run_and_keeps_the_last_good_checkpoint(demo, tmp_path, monkeypatch):
    epoch = Trainer.epoch

    def exploding(self, number, *rest):
        for group in self.optimiser.param_groups if number == 3 else []:
            group["lr"] = 1e30
        return epoch(self, number, *rest)

    monkeypatch.setattr(Trainer, "epoch", exploding)
    with pytest.raises(HypersarError, match="epoch 3.*train.lr"):
        fitted(fitting(demo, "recipe=paper", checkpoint=tmp_path / "c"))
    progress, tensors = load_checkpoint(tmp_path / "c")
    assert progress.epoch == 2
    assert all(torch.isfinite(tensor).all() for tensor in tensors.values())


def test_a_full_disk_leaves_the_earlier_checkpoint(demo, tmp_path, monkeypatch):
    def full(tensors, path, metadata):
        if not (tmp_path / "c").exists():
            return save_file(tensors, path, metadata)
        path.write_bytes(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr("hypersar.training.checkpoint.save_file", full)
    with pytest.raises(OSError, match="No space"):
        fitted(fitting(demo, "train.epochs=2", *SMALL, checkpoint=tmp_path / "c"))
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
    test, model = dataset.only(TEST), fitted(fitting(dataset, "emb=fasttext"))
    ranks = held_out(model, dataset)[0]["rank"].to_numpy()
    popular = np.where(model.histories.seen.toarray() > 0, -1, model.log.popularity)
    top = np.argsort(-popular, axis=1)[:, :20]
    baseline = (top[test.user] == test.item[:, None]).any(axis=1)
    for rows in (test.is_search, ~test.is_search):
        assert (ranks[rows] <= 20).mean() > 1.3 * baseline[rows].mean()


def test_refit_false_keeps_the_model_of_train(demo):
    once = fitted(fitting(demo, "refit=false", "train.max_epochs=2", *SMALL))
    on_train = fitted(fitting(demo, "eval=valid", "train.max_epochs=2", *SMALL))
    assert once.about["rows"] == (demo.part == TRAIN).sum()
    assert rank(once, Request("2", "jazz")) == rank(on_train, Request("2", "jazz"))


def test_the_weights_used_are_the_running_mean_of_the_steps():
    overrides = ("train.batch_size=30", "train.average_epochs=1.5", "model.dim=4")
    model, settings = build(random_log(), *overrides), settings_for(*overrides).train
    trainer, steps = Trainer(model, settings, Processes.alone("cpu")), []
    for epoch in (1, 2, 3):
        trainer.epoch(epoch, lambda: steps.append(model.entities.detach().numpy().copy()))
    # Four steps an epoch: a plain mean of the first six, and then each step counts for a sixth.
    shares = [(5 / 6) ** 6 / 6] * 6 + [(5 / 6) ** (5 - n) / 6 for n in range(6)]
    np.testing.assert_allclose(
        trainer.result()["entities"], np.tensordot(shares, steps, 1), atol=1e-6
    )


@pytest.mark.usefixtures("_brief_reranker")
def test_a_set_number_of_epochs_changes_only_the_epochs(demo):
    stopped, fixed = (
        fitting(demo, "model.dim=8", f"train.{one}") for one in ("max_epochs=2", "epochs=2")
    )
    (first, plan), (second, same) = select_and_fit(stopped), select_and_fit(fixed)
    assert second.rerankers.keys() == {"rec", "search"}
    assert same.as_json() == plan.as_json()
    assert np.array_equal(first.scorer.items, second.scorer.items)

    longer = fitting(demo, "model.dim=8", "train.epochs=3")
    assert select_and_fit(longer)[1].epochs == longer.epochs.progress.history[-1]["epoch"] == 3
    for bare in ("recipe=fast", "train.select=false"):
        assert not fitted(fitting(demo, "model.dim=8", "train.epochs=1", bare)).rerankers
