"""Several processes on one socket. Each maps the model's large files, so they share one copy."""

import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable
from multiprocessing.connection import wait
from typing import Any

from hypersar.util.errors import HypersarError

# prometheus_client adds up the counts of the processes that have this folder.
METRICS_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
Serve = Callable[[Callable[[], None]], None]


def run_workers(count: int, serve: Serve, announce: Callable[[], None]) -> None:
    """Run `serve` in each, which says when it is ready. If one of them ends, they all do."""
    context = multiprocessing.get_context("spawn")
    ready = context.Barrier(count, announce)
    workers = [context.Process(target=_work, args=(serve, ready)) for _ in range(count)]
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with tempfile.TemporaryDirectory(prefix="hypersar-metrics-") as os.environ[METRICS_FOLDER]:
        try:
            for worker in workers:
                worker.start()
            wait([worker.sentinel for worker in workers])
            raise HypersarError("A worker has ended, and so the server stops.")
        finally:
            for worker in (running := [one for one in workers if one.is_alive()]):
                worker.terminate()
            for worker in running:
                worker.join()


def _work(serve: Serve, ready: Any) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    serve(ready.wait)


def _end_with_parent() -> None:
    if (parent := multiprocessing.parent_process()) is not None:
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
