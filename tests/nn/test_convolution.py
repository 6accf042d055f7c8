import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.loader import DataLoader
from torch_geometric.nn import Sequential

from hypersar.models.parts.unit import unit
from hypersar.nn import HypergraphData, HyperSaRConv, to_pyg
from hypersar.nn import csr as sparse
from hypersar.nn.csr import Csr, EdgeDropout, SparseLinear
from tests.helpers import DEVICES, ROOT, frame, random_log


def random_incidence(seed, edges=60, nodes=25):
    members = np.random.default_rng(seed).random((edges, nodes)) < 0.12
    members[:, 0], members[:, -1] = True, False
    return members.astype(np.float32)


def index_of(hyperedges):
    return torch.tensor(hyperedges).T.nonzero().T


def dense_formula(hyperedges, weights=None):
    h = torch.tensor(hyperedges, dtype=torch.float32 if weights is None else weights.dtype).T
    w = torch.diag(torch.ones(h.shape[1]) if weights is None else weights)
    degrees = (h @ w).sum(1)
    dv = torch.diag((degrees > 0) / (degrees + (degrees == 0)).sqrt())
    return dv @ h @ w @ torch.diag(1 / h.sum(0)) @ h.T @ dv


def mean_of_layers(a, x, layers=2):
    return sum(torch.linalg.matrix_power(a, n) @ x for n in range(layers + 1)) / (layers + 1)


def test_a_row_is_a_hyperedge_of_its_user_item_and_keywords():
    data = to_pyg(frame([("a", "a", "acid jazz"), ("a", "a", ""), (None, "b", "jazz")]))
    names = [f"user {name}" for name in data.user_ids] + data.item_ids + data.keywords
    members = [{names[n] for n, edge in data.hyperedge_index.T if edge == row} for row in range(3)]
    assert members == [{"user a", "a", "acid", "jazz"}, {"user a", "a"}, {"b", "jazz"}]
    assert (data.user.tolist(), [data.item_ids[n] for n in data.item]) == ([0, 0, -1], list("aab"))
    assert data.bags.to_dense().tolist() == [[1, 1], [0, 0], [1, 0]]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("cached", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("weighted", ["no", "fixed", "learned"])
def test_the_layer_and_its_gradients_equal_the_dense_formula(device, cached, dtype, weighted):
    layer = HyperSaRConv(cached=cached)
    # One layer is given one hypergraph after another, which a cache must notice.
    for seed in (0, 0, 1):
        torch.manual_seed(seed)
        hyperedges, x = random_incidence(seed), torch.randn(25, 7, dtype=dtype, requires_grad=True)
        w = torch.ones(60, dtype=dtype) if weighted == "no" else torch.rand(60, dtype=dtype)
        leaves = [x, w.requires_grad_()] if weighted == "learned" else [x]
        given = None if weighted == "no" else w.to(device)
        got = layer(x.to(device), index_of(hyperedges).to(device), given).cpu()
        expected = mean_of_layers(dense_formula(hyperedges, w), x)
        torch.testing.assert_close(got, expected)
        gradients = (torch.autograd.grad(y.sin().sum(), leaves) for y in (got, expected))
        torch.testing.assert_close(*gradients)
    assert (layer.operator is not None) == (cached and dtype == torch.float32 and len(leaves) == 1)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize("rate", [0.0, 0.4])
@pytest.mark.parametrize(("layers", "width"), [(0, 3), (1, 64), (3, 133)])
@pytest.mark.parametrize("rows", [None, [0, 7, 24], [7, -1, 7]])
def test_so_does_the_cached_operator_with_dropout_and_for_some_rows(
    monkeypatch, device, fused, rate, layers, width, rows
):
    if not fused:
        monkeypatch.setattr(sparse, "host_can_look", lambda tensor: False)
    hyperedges, weights = random_incidence(1), [0.3, 0.0, 0.5, 0.7][: layers + 1]
    layer = HyperSaRConv(layers, weights, rate).cache(index_of(hyperedges), 25)
    mask = layer.operator.tensor(EdgeDropout(rate, seed=5)).to_dense() != 0
    assert (rate == 0) == torch.equal(mask, mask.T)
    a = dense_formula(hyperedges) * mask / (1 - rate)

    torch.manual_seed(0)
    x = torch.randn(25, width, requires_grad=True)
    expected = sum(w * torch.linalg.matrix_power(a, n) @ x for n, w in enumerate(weights))
    expected = expected if rows is None else expected[rows]
    chosen = None if rows is None else torch.tensor(rows, device=device)
    got = layer.to(device)(x.to(device), rows=chosen, seed=5).cpu()
    upstream = torch.randn_like(expected)
    torch.testing.assert_close(got, expected)
    torch.testing.assert_close(*(torch.autograd.grad(y, x, upstream)[0] for y in (got, expected)))


@pytest.mark.parametrize("device", DEVICES)
def test_dropout_is_drawn_anew_and_only_in_training(device):
    hyperedges, x = random_incidence(2), torch.eye(25, device=device)
    layer, index = HyperSaRConv(dropout=0.5), index_of(hyperedges).to(device)
    assert not torch.allclose(layer(x, index), layer(x, index))
    expected = mean_of_layers(dense_formula(hyperedges), x.cpu())
    torch.testing.assert_close(layer.eval()(x, index).cpu(), expected)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_cached_layer_is_cast_with_its_model(device, dtype):
    hyperedges, x = random_incidence(2), torch.eye(25)
    layer = HyperSaRConv().cache(index_of(hyperedges), 25).to(device, dtype)
    expected = mean_of_layers(dense_formula(hyperedges), x)
    torch.testing.assert_close(layer(x.to(device, dtype)).cpu(), expected.to(dtype))
    torch.testing.assert_close(layer.float()(x.to(device)).cpu(), expected)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("way", ["messages", "learned", "fused", "addmm"])
@pytest.mark.parametrize("half", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize(("is_cast", "autocast"), [(True, False), (True, True), (False, True)])
def test_a_node_in_3000_hyperedges_is_summed_in_float32(
    monkeypatch, device, way, half, is_cast, autocast
):
    if way == "addmm":
        monkeypatch.setattr(sparse, "host_can_look", lambda tensor: False)
    hyperedges = np.zeros((3000, 101), np.float32)
    hyperedges[:, 0] = hyperedges[np.arange(3000), np.arange(3000) % 100 + 1] = 1
    h, dtype = torch.tensor(hyperedges).T, half if is_cast else torch.float32
    scaled, exact = h / h.sum(1, keepdim=True).sqrt(), torch.ones(101, 2, requires_grad=True)
    expected = mean_of_layers(scaled / h.sum(0) @ scaled.T, exact)

    x = torch.ones(101, 2, dtype=dtype, requires_grad=True)
    weights = torch.ones(3000, dtype=dtype, device=device, requires_grad=way == "learned")
    with torch.autocast(device, half, enabled=autocast):
        layer = HyperSaRConv(cached=way != "messages")
        got = layer(x.to(device), index_of(hyperedges).to(device), weights).cpu()
        (gradient,) = torch.autograd.grad(got.sum(), x)
    tolerance = {} if is_cast else {"rtol": 1e-4, "atol": 0}
    torch.testing.assert_close(got, expected.to(dtype), **tolerance)
    (wanted,) = torch.autograd.grad(expected.sum(), exact)
    torch.testing.assert_close(gradient, wanted.to(dtype), **tolerance)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64])
def test_a_sparse_product_keeps_the_dtype_of_its_input(dtype):
    x = torch.ones(3000, 64, dtype=dtype, requires_grad=True)
    got = SparseLinear(sp.csr_array(np.ones((1, 3000))))(x)
    torch.testing.assert_close(got, torch.full((1, 64), 3000, dtype=dtype))
    torch.testing.assert_close(torch.autograd.grad(got.sum(), x)[0], torch.ones_like(x))


COMPILED = """
import torch
from hypersar.nn import HyperSaRConv
from tests.nn.test_convolution import index_of, random_incidence

index, x = index_of(random_incidence(0)), torch.randn(25, 4, requires_grad=True)
for options in ({"cached": True}, {"dropout": 0.3}, {}):
    def step(layer):
        out = layer(x.sin(), index, rows=torch.tensor([0, 7]), seed=5)
        return out, torch.autograd.grad(out.square().sum(), x)[0]

    got = torch.compile(step, backend="aot_eager")(HyperSaRConv(**options))
    torch.testing.assert_close(got, step(HyperSaRConv(**options)))
    torch.compile(HyperSaRConv(**options), backend="aot_eager")(x, index).sum().backward()
"""


def test_a_compiled_layer_gives_the_eager_results_and_gradients():
    # The process is new because tracing fails on Numba's first call, which loads the kernel.
    done = subprocess.run([sys.executable, "-c", COMPILED], cwd=ROOT, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("cached", [False, True])
def test_it_works_in_pygs_sequential_on_a_batch_of_hypergraphs(cached):
    step = (HyperSaRConv(cached=cached), "x, hyperedge_index -> x")
    model = Sequential(
        "x, hyperedge_index", [(torch.nn.Linear(3, 4), "x -> x"), step, torch.nn.ReLU()]
    )
    graphs = [to_pyg(random_log(seed, rows=20 + seed)) for seed in range(3)]
    for graph in graphs:
        graph.x = torch.randn(graph.num_nodes, 3)
    (batch,) = DataLoader(graphs, batch_size=3)
    assert torch.equal(batch[2].hyperedge_index, graphs[2].hyperedge_index)
    apart = [model(graph.x, graph.hyperedge_index) for graph in graphs]
    torch.testing.assert_close(model(batch.x, batch.hyperedge_index), torch.cat(apart))
    assert torch.equal(
        batch.bags.to_dense(), torch.block_diag(*(g.bags.to_dense() for g in graphs))
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_the_manuals_data_class_keeps_the_hyperedges_of_a_batch_apart(weighted):
    assert "HypergraphData(" in (ROOT / "docs" / "pyg.md").read_text(encoding="utf-8")
    torch.manual_seed(0)
    graphs, expected = [], []
    # More hyperedges than nodes, as many, and fewer. Each graph's last node is isolated.
    for edges in (60, 25, 4, 60):
        hyperedges, x = random_incidence(edges, edges), torch.randn(25, 3)
        graphs.append(HypergraphData(x=x, hyperedge_index=index_of(hyperedges)))
        weights = torch.rand(edges + 1) if weighted else torch.ones(edges + 1)
        # The last weight is that of an empty hyperedge.
        graphs[-1].hyperedge_weight = weights if weighted else None
        expected.append(mean_of_layers(dense_formula(hyperedges, weights[:-1]), x))
    (batch,) = DataLoader(graphs, batch_size=4)
    got = HyperSaRConv()(batch.x, batch.hyperedge_index, batch.get("hyperedge_weight"))
    torch.testing.assert_close(got, torch.cat(expected))


def test_mistakes_with_the_layer_are_named():
    x, index, weights = torch.eye(25), index_of(random_incidence(0)), torch.ones(60)
    for call, cause in (
        (lambda: HyperSaRConv(2, [1, 1]), "take 3 layer_weights"),
        (lambda: HyperSaRConv()(x), "Give a hyperedge_index"),
        (lambda: HyperSaRConv()(x, index, weights[:5]), "60 hyperedges"),
        (lambda: HyperSaRConv()(x[0], index), "nodes, width"),
        (lambda: HyperSaRConv()(x, index, -weights), "negative"),
        (lambda: HyperSaRConv().cache(index, 25)(x, None, weights), "need their"),
        (lambda: HyperSaRConv(dropout=0.1)(x, index, weights.requires_grad_()), "fixed"),
    ):
        with pytest.raises(ValueError, match=cause):
            call()
    with pytest.raises(IndexError):
        HyperSaRConv(cached=True)(x, index, rows=torch.tensor([24, 25]))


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
