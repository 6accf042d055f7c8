"""Work out the tables of a `TextIndex` from its items' documents."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from hypersar.data.catalogue import Catalogue, flattened
from hypersar.text.analyser import Analyser
from hypersar.text.codes import item_codes
from hypersar.text.terms import UMLAUTS, fold
from hypersar.text.trigrams import index_trigrams
from hypersar.util.memory import release_memory
from hypersar.util.sparse import count_pairs, idf, scale_rows
from hypersar.util.sparse_rows import as_csr

K1, B = 1.2, 0.75
# What a word outside the title counts for, in BM25 and in covering a query.
ELSEWHERE, ELSEWHERE_COVERS = 0.3, 0.8
CODE_MARK = "\0"


def index_tables(
    documents: pa.StructArray, catalogue: Catalogue, analyser: Analyser
) -> dict[str, Any]:
    """Return the index's fields by name."""
    tables = _by_words(documents, analyser)
    release_memory(len(catalogue))
    titles = documents.field("compact").to_numpy(zero_copy_only=False)
    tables["trigrams"], tables["has_trigram"] = index_trigrams(titles)
    del titles
    tables["names"], tables["named_item"] = _names(documents, catalogue)
    return tables


def _by_words(documents: pa.StructArray, analyser: Analyser) -> dict[str, Any]:
    fields = documents.field("title"), documents.field("others")
    coded = pa.chunked_array([one.flatten() for one in fields]).dictionary_encode().combine_chunks()
    written, term = coded.dictionary.to_pylist(), coded.indices.to_numpy()
    counted = Counter(dict(zip(written, np.bincount(term).tolist(), strict=True)))
    uses, stem_of = _spellings(counted, analyser)
    spellings, stems = sorted(uses), sorted(set(stem_of.values()))
    of_stem = {name: number for number, name in enumerate(stems)}
    stem = np.array([of_stem[stem_of[fold(one)]] for one in written], np.int32)[term]
    shape, ends = (len(documents), len(stems)), [np.array(one.offsets) for one in fields]
    in_title, elsewhere = (
        sp.csr_array((np.ones(len(own), np.float32), own, starts), shape)
        for own, starts in zip(np.split(stem, ends[0][-1:]), ends, strict=True)
    )
    pairs, has_pair = _pairs(in_title)
    for matrix in (in_title, elsewhere):
        matrix.sum_duplicates()
    counts = in_title + ELSEWHERE * elsewhere
    stem_idf = idf(np.bincount(counts.indices, minlength=len(stems)), len(documents))
    return {
        "stems": stems,
        "idf": stem_idf,
        "bm25": as_csr(_saturated(counts).T),
        "has": as_csr(in_title.sign().maximum(ELSEWHERE_COVERS * elsewhere.sign()).T),
        "of_title": as_csr(scale_rows(sp.csr_array(in_title.sign() * stem_idf)).T),
        "pairs": pairs,
        "has_pair": has_pair,
        "spellings": spellings,
        "spelling_uses": np.array([uses[term] for term in spellings], np.int64),
        "spelling_stems": np.array([of_stem[stem_of[term]] for term in spellings], np.int32),
    }


def _spellings(written: Counter[str], analyser: Analyser) -> tuple[Counter[str], dict[str, str]]:
    """Return how often each folded term is used, and the stem of its commonest written form."""
    uses, stems = Counter[str](), dict[str, str]()
    for term, count in written.most_common():
        uses[fold(term)] += count
        stems.setdefault(fold(term), analyser.stem(term))
    # "Öl" is "oel" on a keyboard with no umlauts.
    for term in (term for term in written if not term.isascii()):
        if (typed := fold(term.translate(UMLAUTS))) not in stems:
            uses[typed], stems[typed] = 0, stems[fold(term)]
    return uses, stems


def _names(documents: pa.StructArray, catalogue: Catalogue) -> tuple[list[str], np.ndarray]:
    """Return all names and codes, sorted, and the item of each."""
    items, names = flattened(documents.field("names"))
    codes = list(item_codes(catalogue))
    names = pa.concat_arrays(
        [names, pa.array([CODE_MARK + name for name, _ in codes], pa.string())]
    )
    items = np.append(items, [item for _, item in codes]).astype(np.int32)
    named = pa.table({"name": names, "item": items}).sort_by(
        [("name", "ascending"), ("item", "ascending")]
    )
    return named["name"].to_numpy().tolist(), named["item"].to_numpy().copy()


def _pairs(in_order: sp.csr_array) -> tuple[np.ndarray, sp.csr_array]:
    count, stems = in_order.shape
    item, numbers = np.repeat(np.arange(count), np.diff(in_order.indptr)), in_order.indices
    beside = item[1:] == item[:-1]
    keys = (numbers[:-1].astype(np.int64) * stems + numbers[1:])[beside]
    pairs, pair = np.unique(keys, return_inverse=True)
    return pairs, as_csr(count_pairs(pair, item[1:][beside], (len(pairs), count)).sign())


def _saturated(counts: sp.csr_array) -> sp.csr_array:
    lengths = counts.sum(axis=1)
    usual = lengths[lengths > 0].mean() if lengths.any() else 1
    relative = np.repeat(lengths / usual, np.diff(counts.indptr))
    weights = counts.copy()
    weights.data = counts.data / (counts.data + K1 * (1 - B + B * relative))
    return weights
