"""Train on no more threads than this process has cores for."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from hypersar.util.cores import usable_cores


@contextmanager
def usable_threads() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(min(threads, usable_cores()))
    try:
        yield
    finally:
        torch.set_num_threads(threads)
