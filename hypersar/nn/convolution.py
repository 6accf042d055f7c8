"""Hypergraph convolution as a PyG layer."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch_geometric.nn import MessagePassing

from hypersar.nn.csr import NO_DROPOUT, Csr, EdgeDropout
from hypersar.nn.operator import degree_scales, operator, polynomial


class HyperSaRConv(MessagePassing):
    r"""The convolution of Thonet et al., "Joint Personalized Search and Recommendation with
    Hypergraph Convolutional Networks". It has no parameters.

        X' = Σ_l α_l Aˡ X,    A = Dv^-1/2 H W De^-1 Hᵀ Dv^-1/2

    H is nodes by hyperedges, and W has the hyperedges' weights. De has their sizes, and Dv the sums
    of the weights of each node's hyperedges. A node in none has a zero row in A.
    PyG's own `HypergraphConv` is another operator: it normalises one side, and has weights.

    Degrees and sums are computed in at least float32, and the result has the dtype of the input.

    Args:
        layers: The number of hops, L.
        layer_weights: α_0 to α_L. By default each is 1 / (L + 1).
        dropout: In training, the share of A's entries that is dropped, alike at every hop.
        cached: Whether to build A once and keep it for as long as the same hypergraph is passed.
            A hop is then one fused product in float32, but a hyperedge of n nodes takes n² entries.
            Otherwise messages pass from nodes to hyperedges and back.

    >>> x, hyperedge_index = torch.eye(3), torch.tensor([[0, 1, 1, 2], [0, 0, 1, 1]])
    >>> HyperSaRConv(layers=1)(x, hyperedge_index)[0]
    tensor([0.7500, 0.1768, 0.0000])
    """

    def __init__(
        self,
        layers: int = 2,
        layer_weights: Sequence[float] | None = None,
        dropout: float = 0.0,
        cached: bool = False,
    ) -> None:
        super().__init__(aggr="add", node_dim=0)
        if layers < 0 or not 0 <= dropout < 1:
            raise ValueError("layers must be at least 0, and dropout at least 0 and under 1.")
        if layer_weights is None:
            layer_weights = [1 / (layers + 1)] * (layers + 1)
        if len(layer_weights) != layers + 1:
            raise ValueError(
                f"{layers} layers take {layers + 1} layer_weights, from the input's on."
            )
        self.layer_weights, self.dropout, self.cached = (
            tuple(map(float, layer_weights)),
            dropout,
            cached,
        )
        self.operator: Csr | None = None
        self._built_from: list[Tensor] = []

    def __repr__(self) -> str:
        return f"{type(self).__name__}(layers={len(self.layer_weights) - 1})"

    @torch.compiler.disable
    def cache(
        self, hyperedge_index: Tensor, num_nodes: int, hyperedge_weight: Tensor | None = None
    ) -> "HyperSaRConv":
        """Build A now, so that `forward` needs no hypergraph. Return the layer."""
        if hyperedge_weight is not None and hyperedge_weight.requires_grad:
            raise ValueError("A cache, and so dropout, needs hyperedge weights that are fixed.")
        self.operator = operator(hyperedge_index, num_nodes, hyperedge_weight)
        self._built_from = []
        return self

    def forward(
        self,
        x: Tensor,
        hyperedge_index: Tensor | None = None,
        hyperedge_weight: Tensor | None = None,
        rows: Tensor | None = None,
        seed: int | Tensor | None = None,
    ) -> Tensor:
        """Return the nodes' new features, [nodes, width].

        Args:
            x: [nodes, width].
            hyperedge_index: [2, memberships]. Row 0 has nodes, and row 1 their hyperedges. With
                None, it is the hypergraph that was cached.
            hyperedge_weight: [hyperedges], none negative. With no dropout, they may be learned.
            rows: The only nodes that are wanted. If they rise, that shortens a cached last hop.
            seed: What fixes the dropout. By default it is drawn from torch's generator.
        """
        if x.dim() != 2 or (hyperedge_index is None and hyperedge_weight is not None):
            raise ValueError("x must be [nodes, width], and weights need their hyperedge_index.")
        dropout = NO_DROPOUT
        if self.training and self.dropout:
            dropout = EdgeDropout(self.dropout, torch.randint(2**31, ()) if seed is None else seed)
        # In bfloat16 a sum of ones stops growing at 256, and in float16 at 2,048.
        dtype, x = torch.result_type(x, 1.0), x.to(torch.promote_types(x.dtype, torch.float32))
        if hyperedge_index is not None:
            is_learned = hyperedge_weight is not None and hyperedge_weight.requires_grad
            if not dropout.rate and (is_learned or not self.cached or x.dtype != torch.float32):
                out = self._by_messages(x, hyperedge_index, hyperedge_weight)
                return (out if rows is None else out[rows]).to(dtype)
            self._keep(hyperedge_index, len(x), hyperedge_weight)
        if self.operator is None or self.operator.shape[0] != len(x):
            raise ValueError(f"Give a hyperedge_index, or cache one of {len(x)} nodes first.")
        return polynomial(self.operator, self.layer_weights, x.float(), rows, dropout).to(dtype)

    def _by_messages(self, x: Tensor, hyperedge_index: Tensor, weight: Tensor | None) -> Tensor:
        of_node, of_edge = degree_scales(hyperedge_index, len(x), weight, x.dtype)
        size, total = (len(of_node), len(of_edge)), self.layer_weights[0] * x
        for share in self.layer_weights[1:]:
            # propagate_type: (x: Tensor)
            edges = self.propagate(hyperedge_index, x=x * of_node[:, None], size=size)
            x = self.propagate(hyperedge_index.flip(0), x=edges * of_edge[:, None], size=size[::-1])
            x = x * of_node[:, None]
            total = total + share * x
        return total

    @torch.compiler.disable
    def _keep(self, hyperedge_index: Tensor, num_nodes: int, weight: Tensor | None) -> None:
        """Build A, unless the cached one was built from this same hypergraph."""
        given = [hyperedge_index, torch.tensor(num_nodes), *([] if weight is None else [weight])]
        is_same = len(given) == len(self._built_from) and all(
            new.device == old.device and torch.equal(new, old)
            for new, old in zip(given, self._built_from, strict=True)
        )
        if not is_same or (weight is not None and weight.requires_grad):
            self.cache(hyperedge_index, num_nodes, weight)
            self._built_from = [tensor.clone() for tensor in given]
