"""Context-item matching (CIM) and query likelihood (QL).

`cim_loss` and `ql_loss` are means. Their parts are weighted sums, so that shares of a batch add up.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd import Function

from hypersar.nn.csr import host_can_look

# Logits are made a tile at a time: in cache on a CPU, and in bounded memory anywhere.
CPU_TILE, GPU_TILE = 2**20, 2**26
SMALLEST_SHARE = 1e-37


def cim_loss(context: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
    """Return the mean of -log σ(context · positive - context · negative).

    Args:
        context: [rows, width]. In the paper, a row's user plus the keywords of its query.
        positive: [rows, width], its item.
        negative: [rows, width], another item. With [rows, K, width], it is a softmax over K + 1.
    """
    others = (context[:, None] * negative.reshape(len(context), -1, context.shape[1])).sum(2)
    return bpr((context * positive).sum(1), others.logsumexp(1)).mean()


def ql_loss(user: Tensor, item: Tensor, keywords: Tensor, bags: Tensor) -> Tensor:
    """Return the mean, over the rows with a query and then its keywords w, of
    -log p(w | user) - log p(w | item), where p(· | x) = softmax(keywords x).

    Args:
        user, item: [rows, width].
        keywords: [keywords, width].
        bags: [rows, keywords], dense or sparse, with 1 for each keyword of a row's query.
    """
    # In half precision, a running sum over many rows would stop growing.
    dtype = torch.promote_types(user.dtype, torch.float32)
    nodes, keywords, bags = (one.to(dtype) for one in (torch.cat([user, item]), keywords, bags))
    places = torch.arange(len(nodes), device=user.device).view(2, -1)
    with torch.autocast(user.device.type, enabled=False):
        sizes = bags @ keywords.new_ones(len(keywords), 1)
        means, weights = bags @ keywords / sizes.clamp(min=1), (sizes[:, 0] > 0).to(dtype)
        weights = weights / weights.sum().clamp(min=1)
        return query_likelihood(nodes, places, means, keywords, weights, dtype)


def bpr(positive: Tensor, negative: Tensor) -> Tensor:
    """Return -log σ(positive - negative) for each row."""
    return F.softplus(negative - positive)


def binary_cross_entropy(positive: Tensor, negative: Tensor) -> Tensor:
    """Return each row's mean loss over its positive and its negative."""
    return (F.softplus(-positive) + F.softplus(negative)) / 2


def sampled_softmax(
    contexts: Tensor,
    positive: Tensor,
    negatives: Tensor,
    offsets: Tensor,
    weights: Tensor,
    dtype: torch.dtype = torch.float32,
) -> Tensor:
    """Return Σ weight · [log(e^positive + Σ_k e^(context·negative_k + offset_k)) - positive].

    Rows come in G groups of R that share K negatives: `contexts` is [G, R, width], `positive`
    and `weights` [G, R], `negatives` [G, K, width] and `offsets` [G, K].
    """
    return _SampledSoftmax.apply(contexts, positive, negatives, offsets, weights, dtype)


def query_likelihood(
    nodes: Tensor,
    places: Tensor,
    query_means: Tensor,
    keywords: Tensor,
    weights: Tensor,
    dtype: torch.dtype = torch.float32,
) -> Tensor:
    """Return Σ weight · mean over the query's keywords w of -log p(w|user) - log p(w|item).

    `places` [2, rows] finds each row's user and item in `nodes`; `query_means` [rows, width]
    is the mean of its keywords. As -log p(w|x) = log Z(x) - x·w, the costly log Z is needed
    once for each distinct node.
    """
    sides = nodes.index_select(0, places.flatten()).view(2, *query_means.shape)
    matches = ((sides.sum(0) * query_means).sum(1) * weights).sum()
    weights = weights.repeat(2)
    if host_can_look(nodes):
        weights = nodes.new_zeros(len(nodes)).index_add_(0, places.flatten(), weights)
        used = weights.nonzero().squeeze(1)
        nodes, weights = nodes.index_select(0, used), weights[used]
    else:
        nodes = sides.flatten(0, 1)
    return log_partition(nodes, keywords, weights, dtype) - matches


def log_partition(x: Tensor, keywords: Tensor, weights: Tensor, dtype: torch.dtype) -> Tensor:
    """Return Σ weight · log Σ_w e^(x·w)."""
    return _LogPartition.apply(x, keywords, weights, dtype)


def sum_of_pieces(
    pieces: Sequence[Callable[..., Tensor]], tables: Sequence[Tensor], weights: Sequence[Tensor]
) -> Tensor:
    """Return Σ piece(*tables), holding the activations of one piece at a time.

    `weights` are all the other tensors that the pieces read, and that need a gradient.
    """
    if len(pieces) == 1:
        return pieces[0](*tables)
    return _SumOfPieces.apply(pieces, len(tables), *tables, *weights)


def _tiles(x: Tensor, logits_each: int) -> list[slice]:
    size = max(1, (CPU_TILE if x.is_cpu else GPU_TILE) // logits_each)
    return [slice(start, start + size) for start in range(0, len(x), size)]


class _StoredGradients(Function):
    """A loss whose forward pass works out the gradients too, while the logits are at hand."""

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return tuple(None if stored is None else stored * grad for stored in ctx.gradients)


class _SumOfPieces(_StoredGradients):
    @staticmethod
    def forward(
        ctx: Any, pieces: Sequence[Callable[..., Tensor]], tables: int, *inputs: Tensor
    ) -> Tensor:
        leaves = [table.detach().requires_grad_() for table in inputs[:tables]]
        total, sums = inputs[0].new_zeros(()), dict[int, Tensor]()
        for piece in pieces:
            with torch.enable_grad():
                loss = piece(*leaves)
            gradients = torch.autograd.grad(loss, [*leaves, *inputs[tables:]], allow_unused=True)
            total += loss
            for place, gradient in enumerate(gradients):
                if gradient is not None:
                    sums[place] = sums[place].add_(gradient) if place in sums else gradient
        ctx.gradients = None, None, *map(sums.get, range(len(inputs)))
        return total


class _SampledSoftmax(_StoredGradients):
    @staticmethod
    def forward(
        ctx: Any,
        contexts: Tensor,
        positive: Tensor,
        negatives: Tensor,
        offsets: Tensor,
        weights: Tensor,
        dtype: torch.dtype,
    ) -> Tensor:
        to_contexts, to_negatives = torch.empty_like(contexts), torch.empty_like(negatives)
        margins = torch.empty_like(positive)
        for tile in _tiles(contexts, contexts.shape[1] * negatives.shape[1]):
            rows, columns = contexts[tile].to(dtype), negatives[tile].to(dtype)
            logits = torch.baddbmm(offsets[tile, None].to(dtype), rows, columns.mT)
            shares = logits.softmax(-1)
            # log Z is read off the largest entry, to save a second exp.
            log_z = logits.amax(-1).float() - shares.amax(-1).float().log()
            margins[tile] = log_z - positive[tile]
            pull = (margins[tile].sigmoid() * weights[tile]).unsqueeze(2).to(dtype)
            to_contexts[tile] = torch.bmm(shares, columns).mul_(pull)
            to_negatives[tile] = torch.bmm(shares.mT, rows * pull)
        ctx.gradients = to_contexts, -margins.sigmoid() * weights, to_negatives, None, None, None
        return (F.softplus(margins) * weights).sum()


class _LogPartition(_StoredGradients):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, keywords: Tensor, weights: Tensor, dtype: torch.dtype
    ) -> Tensor:
        to_x, to_keywords = torch.empty_like(x), torch.zeros_like(keywords)
        total, columns = x.new_zeros(()), keywords.to(dtype)
        # Each new shape costs the CPU a freshly compiled product, so rows come in fixed tiles.
        size = 256 if x.is_cpu else max(1, GPU_TILE // max(1, len(keywords)))
        for start in range(0, len(x), size):
            tile = slice(start, start + size)
            rows, weight = x[tile].to(dtype), weights[tile, None]
            count = len(rows)
            if x.is_cpu:
                rows, weight = (F.pad(part, (0, 0, 0, size - count)) for part in (rows, weight))
            logits = rows @ columns.T
            shares = logits.softmax(1)
            # Only the reported loss needs log Z, so it is read off the commonest keyword.
            log_z = logits[:, 0].to(x.dtype) - shares[:, 0].to(x.dtype).clamp(SMALLEST_SHARE).log()
            total += log_z @ weight[:, 0]
            to_x[tile] = ((shares @ columns) * weight)[:count]
            to_keywords += shares.T @ (rows * weight).to(dtype)
        ctx.gradients = to_x, to_keywords, None, None
        return total
