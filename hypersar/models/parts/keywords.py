"""Layer 0 of the keywords."""

import torch
from torch import Tensor, nn

from hypersar.models.trainable import TrainableModel, keep_mask


class KeywordEmbedding(nn.Module):
    """A residual for each keyword, plus a learned projection of the embedder's vector.

    Dropping residuals in training keeps a keyword close to what its text alone implies, which
    is all there is to go on for an unseen word.
    """

    vectors: Tensor

    def __init__(self, model: TrainableModel, residual_dropout: float) -> None:
        super().__init__()
        self.features, self.residual_dropout = model.corpus.features, residual_dropout
        self.residual = model.normal(len(model.corpus.vocabulary), model.options.dim)
        if self.features is not None:
            self.register_buffer("vectors", torch.tensor(self.features.values), persistent=False)
            # Features have length 1, so projected vectors start as large as the residuals.
            self.projection = model.normal(self.features.values.shape[1], model.options.dim)

    def forward(
        self, generator: torch.Generator | None = None, some: tuple[Tensor, Tensor] | None = None
    ) -> Tensor:
        """Return [keywords, width]. Without a generator nothing is dropped.

        `some` has the numbers of the only keywords that are wanted, and their residuals.
        """
        numbers, residual = some or (slice(None), self.residual)
        if self.features is None:
            return residual
        if generator is not None and self.residual_dropout:
            residual = residual * keep_mask((len(residual), 1), self.residual_dropout, generator)
        return torch.addmm(residual, self.vectors[numbers], self.projection)
