"""LightGCN: MF on embeddings propagated over the user-item graph by PyG's `LGConv`."""

from dataclasses import dataclass
from typing import Any

import scipy.sparse as sp
import torch
from torch import Tensor
from torch_geometric.nn import LGConv

from hypersar.models.base import Corpus
from hypersar.models.baselines import mf
from hypersar.models.parts.sampling import Batch
from hypersar.models.trainable import EmbeddingOptions
from hypersar.nn.csr import NO_DROPOUT, Csr, EdgeDropout
from hypersar.util.settings import require_positive, require_share


@dataclass
class Options(EmbeddingOptions):
    layers: int
    edge_dropout: float

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive("model", self, "layers")
        require_share("model", self, "edge_dropout")


class Model(mf.Model):
    tag, options_type = "lightgcn", Options

    def __init__(self, corpus: Corpus, options: Options, seed: int) -> None:
        super().__init__(corpus, options, seed)
        counts = corpus.log.user_items
        graph = sp.block_array([[None, counts], [counts.T, None]], format="csr")
        scale = sp.diags_array(graph.sum(axis=1).clip(1) ** -0.5)
        self.graph, self.layer = Csr(scale @ graph @ scale), LGConv(normalize=False)

    def embeddings(self, batch: Batch | None = None) -> Tensor:
        dropout = EdgeDropout(self.options.edge_dropout, batch.seed) if batch else NO_DROPOUT
        return _Propagation.apply(self.entities, self, dropout)

    def mean_of_layers(self, x: Tensor, dropout: EdgeDropout) -> Tensor:
        graph, total = self.graph.tensor(dropout), x.clone()
        for _ in range(self.options.layers):
            x = self.layer(x, graph)
            total += x
        return total.div_(self.options.layers + 1)


class _Propagation(torch.autograd.Function):
    """Autograd would transpose the matrix at each layer; the graph's symmetry makes that free."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, model: Model, dropout: EdgeDropout) -> Tensor:
        ctx.model, ctx.dropout = model, dropout
        return model.mean_of_layers(x, dropout)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return ctx.model.mean_of_layers(grad, ctx.dropout.transpose()), None, None
