import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st

from hypersar.data.log import Log
from hypersar.models.nn import csr as sparse
from hypersar.models.nn.convolution import HypergraphConvolution
from hypersar.models.nn.csr import Csr, EdgeDropout, SparseLinear
from hypersar.models.nn.hypergraph import adjacency, incidence
from hypersar.models.nn.unit import unit
from hypersar.text.vocabulary import Vocabulary
from tests.helpers import DEVICES, ROOT, frame, settings_for


def random_incidence(seed, edges=60, nodes=25):
    members = np.random.default_rng(seed).random((edges, nodes)) < 0.12
    members[:, 0], members[:, -1] = True, False
    return members.astype(np.float32)


def dense_formula(hyperedges):
    h = torch.tensor(hyperedges).T
    dv = torch.diag(torch.where(h.sum(1) > 0, h.sum(1) ** -0.5, 0))
    return dv @ h @ torch.diag(1 / h.sum(0)) @ h.T @ dv


def test_a_row_is_a_hyperedge_of_its_user_item_and_keywords():
    log = Log.from_frame(frame([("a", "a", "acid jazz"), ("a", "a", "")]))
    vocabulary = Vocabulary.from_log(log, settings_for("recipe=paper").text)
    assert incidence(log, vocabulary.bags(log.queries)).toarray().tolist() == [
        [1, 1, 1, 1],
        [1, 1, 0, 0],
    ]


@given(st.integers(0, 1000))
def test_adjacency_equals_the_dense_formula(seed):
    hyperedges = random_incidence(seed)
    built = adjacency(sp.csr_array(hyperedges)).toarray()
    np.testing.assert_allclose(built, dense_formula(hyperedges), atol=1e-6)
    assert not built[-1].any()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize("rate", [0.0, 0.4])
@pytest.mark.parametrize(("layers", "width"), [(0, 3), (1, 64), (2, 5), (3, 133)])
@pytest.mark.parametrize("rows", [None, [7, 0, 24]])
def test_layer_and_gradient_equal_the_dense_formula(
    monkeypatch, device, fused, rate, layers, width, rows
):
    if not fused:
        monkeypatch.setattr(sparse, "host_can_look", lambda tensor: False)
    hyperedges, dropout = random_incidence(1), EdgeDropout(rate, seed=5)
    weights = [0.3, 0.0, 0.5, 0.7][: layers + 1]
    layer = HypergraphConvolution(adjacency(sp.csr_array(hyperedges)), weights)
    mask = layer.adjacency.tensor(dropout).to_dense() != 0
    assert (rate == 0) == torch.equal(mask, mask.T)
    a = dense_formula(hyperedges) * mask / (1 - rate)

    torch.manual_seed(0)
    x = torch.randn(25, width, requires_grad=True)
    expected = sum(w * torch.linalg.matrix_power(a, n) @ x for n, w in enumerate(weights))
    expected = expected if rows is None else expected[rows]
    chosen = None if rows is None else torch.tensor(rows, device=device)
    got = layer.to(device)(x.to(device), chosen, dropout).cpu()
    upstream = torch.randn_like(expected)
    torch.testing.assert_close(got, expected)
    torch.testing.assert_close(*(torch.autograd.grad(y, x, upstream)[0] for y in (got, expected)))


def test_dropout_drops_each_entry_independently_at_its_rate():
    matrix = Csr(sp.csr_array(np.ones((300, 300))))
    first, second = (matrix.tensor(EdgeDropout(0.2, seed)).to_dense() == 0 for seed in (1, 2))
    assert first.float().mean() == pytest.approx(0.2, abs=0.01)
    for other in (second, first.T, first.roll(1, 0), first.roll(1, 1)):
        assert (first & other).float().mean() == pytest.approx(0.04, abs=0.005)


@given(st.integers(0, 1000), st.sampled_from([1, 64, 70, 128]))
def test_sparse_lookup_and_gradient_equal_dense_indexing(seed, width):
    torch.manual_seed(seed)
    dense = torch.randn(300, 20) * (torch.rand(300, 20) < 0.2)
    x, rows = torch.randn(20, width, requires_grad=True), torch.randint(300, (400,))
    got, expected = SparseLinear(sp.csr_array(dense.numpy())).lookup(x, rows), (dense @ x)[rows]
    torch.testing.assert_close(got, expected)
    gradients = [torch.autograd.grad(y.sin().sum(), x)[0] for y in (got, expected)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_unit_has_the_gradient_of_normalisation_and_none_at_zero():
    x = torch.randn(5, 4, dtype=torch.float64, requires_grad=True)
    length = torch.arange(1.0, 6, dtype=torch.float64)
    torch.testing.assert_close(unit(x, length), torch.nn.functional.normalize(x) * length[:, None])
    assert torch.autograd.gradcheck(lambda x: unit(x, length), x)
    zero = torch.zeros(1, 4, requires_grad=True)
    assert not torch.autograd.grad(unit(zero).sum(), zero)[0].any()


def test_training_keeps_to_the_threads_it_was_given():
    code = (
        "import torch; from tests.helpers import quick_fit, random_log;"
        "torch.set_num_threads(1); quick_fit(random_log()); print(torch.get_num_threads())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).strip() == b"1"
