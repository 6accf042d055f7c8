import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from hypersar.models.parts.sampling import NegativeSampler
from hypersar.nn import cim_loss, losses, ql_loss


def assert_same_value_and_gradients(got, expected, inputs, tolerance=1e-4):
    close = {"atol": tolerance, "rtol": tolerance}
    torch.testing.assert_close(got, expected, **close)
    torch.testing.assert_close(
        *(torch.autograd.grad(3 * y, inputs) for y in (got, expected)), **close
    )


def test_bpr_worked_example():
    # σ(ln 3) = 3/4 and σ(0) = 1/2.
    loss = losses.bpr(torch.tensor([math.log(3) + 1, 2.0]), torch.tensor([1.0, 2.0]))
    assert loss.tolist() == pytest.approx([math.log(4 / 3), math.log(2)])


def test_query_likelihood_worked_example():
    # The user gives the keywords (1/4, 1/4, 1/2), the item (3/5, 1/5, 1/5). The query has two.
    nodes = torch.tensor([[1.0, 1, 2], [3, 1, 1]]).log()
    mean = torch.tensor([[0.5, 0, 0.5]])
    loss = losses.query_likelihood(
        nodes, torch.tensor([[0], [1]]), mean, torch.eye(3), torch.ones(1)
    )
    assert loss.item() == pytest.approx(-math.log(1 / 4 * 1 / 2 * 3 / 5 * 1 / 5) / 2)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.03)])
def test_sampled_softmax_equals_cross_entropy(monkeypatch, dtype, tolerance):
    monkeypatch.setattr(losses, "CPU_TILE", 70)
    torch.manual_seed(0)
    shapes = [(3, 5, 4), (3, 5), (3, 7, 4)]
    contexts, positive, negatives = inputs = [torch.randn(s, requires_grad=True) for s in shapes]
    offsets, weights = torch.randn(3, 7), torch.rand(3, 5) / 5
    logits = torch.cat([positive[..., None], contexts @ negatives.mT + offsets[:, None]], dim=2)
    expected = (-logits.log_softmax(2)[..., 0] * weights).sum()
    got = losses.sampled_softmax(contexts, positive, negatives, offsets, weights, dtype)
    assert_same_value_and_gradients(got, expected, inputs, tolerance)


@pytest.mark.parametrize("distinct", [True, False])
def test_query_likelihood_equals_cross_entropy(monkeypatch, distinct):
    monkeypatch.setattr(losses, "host_can_look", lambda tensor: distinct)
    torch.manual_seed(0)
    nodes, keywords = inputs = [torch.randn(n, 4, requires_grad=True) for n in (500, 6)]
    places, weights = torch.randint(500, (2, 400)), (torch.rand(400) < 0.8) / 400
    target = F.normalize((torch.rand(400, 6) < 0.4) + torch.eye(6)[0], p=1)
    expected = sum(
        F.cross_entropy(nodes[side] @ keywords.T, target, reduction="none") @ weights
        for side in places
    )
    got = losses.query_likelihood(nodes, places, target @ keywords, keywords, weights)
    assert_same_value_and_gradients(got, expected, inputs)


@pytest.mark.parametrize(("power", "count"), [(0.0, 1), (0.75, 8)])
def test_negatives_follow_their_stated_odds(power, count):
    popularity = np.array([0, 1, 5, 40])
    sampler = NegativeSampler(popularity, power, count)
    drawn = sampler(torch.arange(20_000), torch.Generator().manual_seed(0), 0).negatives
    shares = (popularity + 1.0) ** power / ((popularity + 1.0) ** power).sum()
    np.testing.assert_allclose(drawn.flatten().bincount() / drawn.numel(), shares, atol=0.01)
    np.testing.assert_allclose(sampler.log_expected.exp(), shares * count, rtol=1e-5)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("layout", [torch.Tensor.to_dense, torch.Tensor.to_sparse])
def test_the_public_losses_and_their_gradients_are_the_papers(dtype, layout):
    torch.manual_seed(0)
    leaves = [torch.randn(9, 4, dtype=dtype, requires_grad=True) for _ in range(4)]
    user, item, other, keywords = leaves
    bags = (torch.rand(9, 9) < 0.2).to(dtype)
    bags[0] = 0
    asked = bags.any(1)
    assert 0 < asked.sum() < 9
    each = -sum((x @ keywords.T).log_softmax(1) for x in (user, item))
    many = torch.stack([other, keywords], 1)
    logits = torch.einsum("rw,rkw->rk", user, torch.cat([item[:, None], many], 1))
    for got, wanted in (
        (cim_loss(user, item, other), -(user * (item - other)).sum(1).sigmoid().log().mean()),
        (cim_loss(user, item, many), -logits.log_softmax(1)[:, 0].mean()),
        (
            ql_loss(user, item, keywords, layout(bags)),
            ((each * bags).sum(1)[asked] / bags.sum(1)[asked]).mean(),
        ),
    ):
        torch.testing.assert_close(got, wanted)
        torch.testing.assert_close(
            *(torch.autograd.grad(y, leaves, materialize_grads=True) for y in (got, wanted))
        )


@pytest.mark.parametrize("half", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("autocast", [False, True])
def test_query_likelihood_of_half_precision_inputs_is_summed_in_float32(half, autocast):
    torch.manual_seed(0)
    user, item, keywords = (torch.randn(rows, 4).to(half) for rows in (3000, 3000, 9))
    word = torch.randint(9, (3000,))
    logits = (side.float() @ keywords.float().T for side in (user, item))
    expected = sum(F.cross_entropy(one, word) for one in logits)
    with torch.autocast("cpu", half, enabled=autocast):
        got = ql_loss(user, item, keywords, torch.eye(9)[word].to_sparse())
    torch.testing.assert_close(got, expected)
