"""Refuse a fit that would not fit in memory, before it starts."""

import numpy as np
import scipy.sparse as sp
import torch

from hypersar.data.log import Log
from hypersar.models.base import MODELS
from hypersar.text.vocabulary import Vocabulary
from hypersar.training.distributed import Processes
from hypersar.training.trainer import batch_size
from hypersar.util.limits import refuse_unless_fits
from hypersar.util.settings import Settings, TextSettings

# Fitted to the peaks that scripts/scaling.py measures.
VECTOR_COPIES, BYTES_A_ROW = 24, 300
# Fitted to logs of 8 to 30 words a query. BYTES_A_ROW covers the first words of each.
BYTES_A_QUERY_WORD, BYTES_A_GRAPH_ENTRY, WORDS_COVERED = 330, 25, 2
SAMPLED_KEYWORDS = 200
# An item with no rows is placed by its content, and has no gradient or optimiser state.
PLACED_COPIES = 8


def refuse_unless_it_fits(settings: Settings, log: Log, processes: Processes) -> None:
    rows, nodes = len(log), len(log.users) + len(log.items)
    is_placed = MODELS[settings.model_name].reads_content(settings.model_options)
    placed = len(log.items) - len(np.unique(log.item)) if is_placed else 0
    batch = min(rows, batch_size(settings.train, rows)) // processes.size
    copies = VECTOR_COPIES * (nodes - placed + batch) + PLACED_COPIES * placed
    vectors = 4 * settings.model_options.dim * copies
    job = f"Training on {rows:,} rows with {nodes:,} users and items"
    fix = "Lower model.dim, raise train.steps_per_epoch, or leave out rare users and items."
    if (words := _keyword_bytes(log, settings.text)) > vectors + BYTES_A_ROW * rows:
        fix = "Most of that is for the queries' words: shorten them, or lower text.max_keywords."
    if processes.device.type == "cuda":
        available = torch.cuda.get_device_properties(processes.device).total_memory
        refuse_unless_fits(vectors, f"{job} on this GPU", fix, available)
        vectors = 0
    # Each process on this machine holds a copy of its own.
    refuse_unless_fits((vectors + BYTES_A_ROW * rows + words) * processes.local_size, job, fix)


def _keyword_bytes(log: Log, settings: TextSettings) -> float:
    """A query joins each of its keywords to the others, and to its rows' users and items."""
    bags = Vocabulary.from_log(log, settings).bags(log.queries)
    further = (np.diff(bags.indptr) - WORDS_COVERED).clip(0)
    pairs = bags.shape[1] * (len(log.users) + len(log.items))
    entries = _keyword_pairs(bags) + 2 * min(2 * int(further[log.query].sum()), pairs)
    return BYTES_A_QUERY_WORD * bags.nnz + BYTES_A_GRAPH_ENTRY * entries


def _keyword_pairs(bags: sp.csr_array) -> float:
    """Count the keywords that share a query with each of a sample, spread from common to rare."""
    step = max(1, bags.shape[1] // SAMPLED_KEYWORDS)
    return step * (bags[:, step // 2 :: step].T @ bags).nnz
