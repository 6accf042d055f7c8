"""A signal from outside hypersar: the sequel of what someone chose last."""

from dataclasses import dataclass

import scipy.sparse as sp

from hypersar.signals.base import Signal
from hypersar.signals.feature import Feature
from hypersar.util.sparse import count_pairs
from hypersar.util.sparse_rows import as_csr

IS_SEQUEL = Feature(
    "is the sequel",
    "whether it follows on from an item of the last basket",
    retrieves=True,
    reason="The next in the series",
)


@dataclass
class Sequels(Signal):
    """`sequel_of` is items by items, from the catalogue's column `sequel`."""

    tag = "sequels"
    features = (IS_SEQUEL,)
    sequel_of: sp.csr_array

    @classmethod
    def fit(cls, sources):
        catalogue = sources.log.catalogue
        if "sequel" not in catalogue.attributes:
            return None
        items, names = catalogue.values("sequel")
        sequels = catalogue.ids.numbers(names.to_pandas())
        return cls(as_csr(count_pairs(items, sequels, (len(catalogue), len(catalogue)))))

    def retrieve(self, batch):
        return {IS_SEQUEL: batch.last @ self.sequel_of}
