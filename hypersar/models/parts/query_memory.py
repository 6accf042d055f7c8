"""What each user has reached before by the same query: the hyperedges that have both."""

import numpy as np
import torch
from torch import Tensor

from hypersar.models.base import Corpus
from hypersar.nn.csr import SparseLinear
from hypersar.text.tokenise import phrase
from hypersar.util.sparse import count_pairs


class QueryMemory(torch.nn.Module):
    """Sums the items of a slot, over √count.

    Slot u holds user u's rec items. After those comes a slot for each of `keys`: a user and a
    query that is one keyword. The last slot is empty, for the other rows.
    """

    slot: Tensor
    scale: Tensor

    def __init__(self, corpus: Corpus) -> None:
        super().__init__()
        log, vocabulary = corpus.log, corpus.vocabulary
        users = len(log.users)
        whole = np.array([vocabulary.numbers.get(phrase(text), -1) for text in log.queries])
        keyed = (whole[log.query] >= 0) & ~log.is_anonymous
        keys = log.user[keyed] * len(vocabulary) + whole[log.query[keyed]]
        self.keys, key_of_row = np.unique(keys, return_inverse=True)
        slot = np.where(log.is_search | log.is_anonymous, users + len(self.keys), log.user)
        slot[keyed] = users + key_of_row
        kept = keyed | ~(log.is_search | log.is_anonymous)
        shape = (users + len(self.keys) + 1, len(log.items))
        members = count_pairs(slot[kept], log.item[kept], shape).sign()
        self.rec_items, self.search_items = members[:users], members[users:-1]
        self.sums = SparseLinear(members)
        others = np.diff(members.indptr)[slot] - 1
        scale = (others > 0) / np.sqrt(others.clip(1), dtype=np.float32)
        self.register_buffer("slot", torch.tensor(slot), persistent=False)
        self.register_buffer("scale", torch.tensor(scale), persistent=False)

    def forward(self, items: Tensor, rows: Tensor, own_items: Tensor) -> Tensor:
        """Leave each row's own item out, as it will be absent when the row is a real request."""
        return (self.sums.lookup(items, self.slot[rows]) - own_items) * self.scale[rows, None]
