"""Refuse a fit that would not fit in memory, before it starts."""

import numpy as np
import scipy.sparse as sp
import torch

from hypersar.data.log import Log
from hypersar.models.base import MODELS
from hypersar.models.parts.sampling import piece_rows
from hypersar.text.vocabulary import Vocabulary
from hypersar.training.distributed import Processes
from hypersar.training.reranker import MOST_REQUESTS
from hypersar.training.trainer import batch_size
from hypersar.util.limits import refuse_unless_fits
from hypersar.util.memory import memory_in_use
from hypersar.util.settings import Settings

# Fitted to the peaks that scripts/speed/long_logs.py and scripts/speed/large_catalogue.py measure.
NODE_COPIES, PIECE_COPIES, BYTES_A_ROW = 17, 10, 300
BYTES_AN_ITEM, BYTES_A_CHARACTER, BYTES_AN_EXAMPLE = 500, 16, 20_000
# Fitted to logs of 8 to 30 words a query. BYTES_A_ROW covers the first words of each.
BYTES_A_QUERY_WORD, BYTES_A_GRAPH_ENTRY, WORDS_COVERED = 330, 25, 2
SAMPLED_KEYWORDS = 200


def refuse_unless_it_fits(settings: Settings, log: Log, processes: Processes) -> None:
    job = f"Training on {len(log):,} rows with {len(log.users) + len(log.items):,} users and items"
    fix = "Lower model.dim, or leave out rare users and items."
    vocabulary = Vocabulary.from_log(log, settings.text)
    vectors, words = _vector_bytes(settings, log, len(vocabulary)), _keyword_bytes(log, vocabulary)
    if words > vectors + BYTES_A_ROW * len(log):
        fix = "Most of that is for the queries' words: shorten them, or lower text.max_keywords."
    if processes.device.type == "cuda":
        available = torch.cuda.get_device_properties(processes.device).total_memory
        refuse_unless_fits(vectors, f"{job} on this GPU", fix, available)
        vectors = 0
    # Training's memory is free again before the ranker is put together.
    peak = BYTES_A_ROW * len(log) + max(vectors + words, _ranker_bytes(settings, log))
    # Each process on this machine holds a copy of its own.
    refuse_unless_fits((memory_in_use() + peak) * processes.local_size, job, fix)


def _vector_bytes(settings: Settings, log: Log, keywords: int) -> float:
    """A model that reads content does not train the items that have no rows."""
    items = len(log.items)
    if MODELS[settings.model_name].reads_content(settings.model_options):
        items = len(np.unique(log.item))
        keywords = min(
            keywords + items // 4 * bool(log.catalogue.columns), settings.text.max_keywords
        )
    piece = min(len(log), batch_size(settings.train, len(log)), piece_rows(len(log.users) + items))
    copies = NODE_COPIES * (len(log.users) + items + keywords) + PIECE_COPIES * piece
    return 4 * settings.model_options.dim * copies


def _ranker_bytes(settings: Settings, log: Log) -> float:
    """The vectors and their index; then the text index, the signals and the reranker's examples."""
    vectors = 5 * settings.model_options.dim * len(log.items)
    if not settings.signals:
        return vectors
    text = sum(column.nbytes for column in log.catalogue.columns.values())
    examples = min(len(log) // 5, 2 * MOST_REQUESTS) * settings.blend
    return (
        vectors
        + BYTES_AN_ITEM * len(log.items)
        + BYTES_A_CHARACTER * text
        + BYTES_AN_EXAMPLE * examples
    )


def _keyword_bytes(log: Log, vocabulary: Vocabulary) -> float:
    """A query joins each of its keywords to the others, and to its rows' users and items."""
    bags = vocabulary.bags(log.queries)
    further = (np.diff(bags.indptr) - WORDS_COVERED).clip(0)
    pairs = bags.shape[1] * (len(log.users) + len(log.items))
    entries = _keyword_pairs(bags) + 2 * min(2 * int(further[log.query].sum()), pairs)
    return BYTES_A_QUERY_WORD * bags.nnz + BYTES_A_GRAPH_ENTRY * entries


def _keyword_pairs(bags: sp.csr_array) -> float:
    """Count the keywords that share a query with each of a sample, spread from common to rare."""
    step = max(1, bags.shape[1] // SAMPLED_KEYWORDS)
    return step * (bags[:, step // 2 :: step].T @ bags).nnz
