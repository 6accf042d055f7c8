"""Refuse a fit that would not fit in memory, before it starts."""

import torch

from hypersar.data.log import Log
from hypersar.training.distributed import Processes
from hypersar.training.trainer import batch_size
from hypersar.util.limits import refuse_unless_fits
from hypersar.util.settings import Settings

# Fitted to the peaks that scripts/scaling.py measures.
VECTOR_COPIES, BYTES_A_ROW = 24, 300


def refuse_unless_it_fits(settings: Settings, log: Log, processes: Processes) -> None:
    rows, nodes = len(log), len(log.users) + len(log.items)
    batch = min(rows, batch_size(settings.train, rows)) // processes.size
    vectors = 4 * settings.model_options.dim * VECTOR_COPIES * (nodes + batch)
    job = f"Training on {rows:,} rows with {nodes:,} users and items"
    fix = "Lower model.dim, raise train.steps_per_epoch, or leave out rare users and items."
    if processes.device.type == "cuda":
        available = torch.cuda.get_device_properties(processes.device).total_memory
        refuse_unless_fits(vectors, f"{job} on this GPU", fix, available)
        vectors = 0
    # Each process on this machine holds a copy of its own.
    refuse_unless_fits((vectors + BYTES_A_ROW * rows) * processes.local_size, job, fix)
