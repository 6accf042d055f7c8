"""Ways to take a step that must equal the plain one: lazily, in pieces, and from a CUDA graph."""

import numpy as np
import pandas as pd
import pytest
import torch

from hypersar.models import hypersar as hypersar_model
from hypersar.models.parts import sampling
from hypersar.nn import csr
from hypersar.training import lazy_adam
from hypersar.training.distributed import Processes
from hypersar.training.trainer import Trainer
from tests.helpers import build, needs_cuda, random_log, settings_for
from tests.models.test_hypersar import EXACT, assert_same_loss, whole_batch

NO_DRAWS = (*EXACT, "model.item_dropout=0", "model.residual_dropout=0", "model.history_dropout=0")
SMALL = ("model.dim=8", "model.window=4", "model.negatives=3", "model.group_size=4")


def timed(searches, items=150):
    log = random_log(rows=300, users=40, items=items).assign(time=np.arange(300))
    return log if searches else log.assign(query="")


def ordered_model():
    titles = [f"word{n % 40} kind{n % 3}" for n in range(150)]
    items = pd.DataFrame({"item": [f"i{n}" for n in range(150)], "title": titles})
    return build(timed(searches=False), "model.order=true", *NO_DRAWS, *SMALL, items=items)


def trained(model, *overrides, device="cpu"):
    trainer = Trainer(model, settings_for(*overrides).train, Processes.alone(device))
    return [trainer.epoch(number) for number in (1, 2)], trainer.state()


def test_a_step_with_no_graph_reads_only_its_items_and_has_the_whole_models_gradient(monkeypatch):
    model, read = ordered_model(), []
    batch = model.batch(torch.arange(8), generator := torch.Generator().manual_seed(0), 1)
    monkeypatch.setattr(model, "read", lambda table, rows: read.append(len(rows)) or table[rows])
    own = model.loss(batch, generator)
    assert 0 < max(read) < model.item_count / 2
    monkeypatch.setattr(csr, "host_can_look", lambda tensor: False)
    assert_same_loss(model, own, model.loss(batch, generator))


@pytest.mark.parametrize(("average", "most_behind"), [(3, 1024), (0, 7)])
def test_lazy_updates_end_where_dense_ones_do(monkeypatch, average, most_behind):
    monkeypatch.setattr(lazy_adam, "MOST_BEHIND", most_behind)
    overrides = "train.batch_size=12", f"train.average_epochs={average}"
    start, lazy = ordered_model().entities.detach(), trained(ordered_model(), *overrides)
    monkeypatch.setattr(hypersar_model.Model, "sparse_tables", lambda self: [])
    dense = trained(ordered_model(), *overrides)
    assert (dense[1]["weights/entities"] - start).abs().mean() > 0.1
    torch.testing.assert_close(lazy, dense, atol=5e-3, rtol=1e-3)


@pytest.mark.parametrize("model", ["recipe=paper", "model.order=false", "model.order=true"])
def test_a_batch_in_pieces_has_the_same_loss_and_gradient(monkeypatch, model):
    model = build(timed(True, items=14), model, *NO_DRAWS, *SMALL, "model.ql_weight=0.3")
    whole = model.loss(*whole_batch(model))
    monkeypatch.setattr(sampling, "PIECE_ROWS", 70)
    assert len(whole_batch(model)[0].pieces(70)) == 5
    assert_same_loss(model, model.loss(*whole_batch(model)), whole)


@needs_cuda
@pytest.mark.parametrize("model", ["recipe=paper", "model.order=false", "model.order=true"])
def test_a_cuda_graph_trains_as_plain_steps_do(monkeypatch, model):
    overrides = model, "model.precision=float32", "train.batch_size=64", "train.lr=0.003"
    recorded = trained(build(timed(True), *overrides), *overrides, device="cuda")
    monkeypatch.setattr(hypersar_model.Model, "is_recordable", False)
    plain = trained(build(timed(True), *overrides), *overrides, device="cuda")
    torch.testing.assert_close(recorded, plain, atol=1e-3, rtol=1e-3)
