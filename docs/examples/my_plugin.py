"""A model and an embedder from outside hypersar. docs/extending.md says how to use them."""

import string
from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import svds

from hypersar.models.base import BaseModel
from hypersar.signals.scorers.dot import DotScorer
from hypersar.text.embedders import Embedder


@dataclass
class Options:
    rank: int = 8


class PureSvd(BaseModel):
    tag, options_type = "pure-svd", Options

    def scorer(self):
        seen = self.corpus.seen
        items = svds(seen, self.options.rank, rng=np.random.default_rng(self.seed))[2].T
        return DotScorer(items, users=(seen @ items)[None], keywords=items[:0])


class Letters(Embedder):
    tag, description = "letters", "how often each letter occurs"

    @classmethod
    def build(cls, settings, log, seed):
        return cls()

    @classmethod
    def restore(cls, state):
        return cls()

    def embed(self, texts):
        counts = [[text.count(letter) for letter in string.ascii_lowercase] for text in texts]
        return np.array(counts, np.float32)
