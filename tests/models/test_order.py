import numpy as np
import pandas as pd
import pytest
import torch

from hypersar.data.sources.table import from_frame
from hypersar.models.parts.order import gated_sums
from hypersar.nn import csr
from hypersar.signals.batch import Context
from hypersar.signals.history import Histories
from hypersar.util.settings import DataSettings
from tests.helpers import DEVICES, build, random_log
from tests.models.test_hypersar import EXACT, whole_batch


@pytest.fixture
def rows():
    """Baskets, repeats, and anonymous rows."""
    log = random_log(rows=90, users=5).assign(time=np.random.default_rng(0).integers(12, size=90))
    return log.replace("u0", "")


def test_the_kernel_and_its_gradient_equal_the_formula(monkeypatch):
    torch.manual_seed(0)
    inputs = [torch.randn(size, 7, requires_grad=True) for size in (9, 4)]
    given = torch.randint(9, (20, 6)), torch.randint(4, (20, 6)), torch.randn(20, 6).relu()
    fused = gated_sums(*inputs, *given)
    monkeypatch.setattr(csr, "host_can_look", lambda tensor: False)
    plain = gated_sums(*inputs, *given)
    torch.testing.assert_close(fused, plain)
    torch.testing.assert_close(
        *(torch.autograd.grad(y.sin().sum(), inputs) for y in (fused, plain))
    )


@pytest.mark.parametrize("device", DEVICES)
def test_a_row_is_trained_on_what_its_earlier_moments_would_be_served(rows, device):
    model = build(rows, *EXACT, "model.order=true", "model.window=5", "model.dim=8").to(device)
    with torch.no_grad():
        for weight in (model.recent.gates, model.recent.offsets, model.recent.bias):
            weight.copy_(torch.randn(weight.shape, generator=torch.Generator().manual_seed(0)))
    scorer, log = model.scorer(), from_frame(rows, None, DataSettings()).log
    inputs = torch.tensor(scorer.directions, device=device) + model.recent.offsets
    window = model.recent.window(torch.arange(len(log), device=device), 0, None)
    trained = model.recent(inputs, window, torch.float32)
    for row, vector in enumerate(trained.detach().cpu()):
        earlier = Histories.of(log.take(log.time < log.time[row]))
        context = Context.of_user(earlier, log.user[row])
        np.testing.assert_allclose(vector, scorer.user_vector(context), atol=1e-4)


def test_no_user_is_in_the_graph_of_an_ordered_model(rows):
    apart, merged = (
        build(log, "model.order=true").convolution.operator.tensor().to_dense()
        for log in (rows, rows.assign(user="one"))
    )
    assert torch.equal(apart, merged)


def test_an_items_layer_zero_is_its_residual_plus_its_pooled_content(rows):
    items = pd.DataFrame({"item": ["i1", "i2"], "title": ["Acid Tea", "Tea Pot"], "colour": "Red"})
    model = build(rows, "model.order=false", items=items)
    number, words = model.corpus.log.items.number("i1"), model.corpus.vocabulary.numbers
    pooled = (
        model.keywords.residual[[words[word] for word in ("acid", "tea", "red")]].sum(0) / 3**0.5
    )
    node = model.user_count + number
    torch.testing.assert_close(model.layer_zero()[0][node], model.entities[node] + pooled)


def test_row_weights_on_a_worked_example():
    picks = [("x", "rock", 1)] * 4 + [("x", "", 1), ("y", "", 3), ("y", "pop", 0)]
    log = pd.DataFrame(picks, columns=["item", "query", "weight"]).assign(user="a")
    wanted = np.array([0.5, 0.5, 0.5, 0.5, 1.5, 4.5, 0])
    np.testing.assert_allclose(build(log).weight, wanted / wanted.mean(), rtol=1e-6)


@pytest.mark.parametrize("name", ["hypersar", "fm"])
def test_a_weight_of_two_is_the_row_twice(name):
    log = random_log(rows=40).assign(weight=[2] * 10 + [1] * 30)
    more = ("model.edge_dropout=0", "model.layers=0", "model.ql_weight=0") * (name == "hypersar")
    weighed, doubled = (
        build(given, "recipe=paper", f"model={name}", "model.init_std=0.5", *more)
        for given in (log, pd.concat([log, log[:10]]).assign(weight=1))
    )
    doubled.load_state_dict(weighed.state_dict())
    names = [model.corpus.vocabulary.names for model in (weighed, doubled)]
    keywords = [
        m.keywords.residual if name == "hypersar" else m.keywords for m in (weighed, doubled)
    ]
    keywords[1].data = keywords[0].data[[names[0].index(word) for word in names[1]]]
    (batch, generator), (twice, _) = whole_batch(weighed), whole_batch(doubled)
    twice.negatives[:] = torch.cat([batch.negatives, batch.negatives[:10]])
    torch.testing.assert_close(weighed.loss(batch, generator), doubled.loss(twice, generator))
