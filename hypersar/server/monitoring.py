"""Figures for Prometheus, and the access log."""

import logging
import os
import time
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from urllib.parse import quote

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hypersar.server.reloading import Watched
from hypersar.server.workers import METRICS_FOLDER

logger = logging.getLogger(__name__)
SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics(Collector):
    def __init__(self, folders: Sequence[Watched]) -> None:
        self.folders, self.registry = folders, CollectorRegistry()
        own: CollectorRegistry | None = self.registry
        if METRICS_FOLDER in os.environ:
            own = None
            MultiProcessCollector(self.registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"hypersar_{name}", meaning, labels, registry=own)

        self.requests = counter("requests", "Requests answered.", "route")
        self.errors = counter("errors", "Requests refused or failed.", "route", "status")
        self.searches = counter("searches", "First pages of searches.", "model")
        self.unmatched = counter("searches_no_match", "Those in which nothing matched.", "model")
        self.latency = Histogram(
            "hypersar_request_duration_seconds",
            "Time to answer.",
            ["route"],
            buckets=SECONDS,
            registry=own,
        )
        for number in range(len(folders)):
            # A rate needs a series that starts from zero.
            self.searches.labels(number)
            self.unmatched.labels(number)
        if own is not None:
            ProcessCollector(registry=own)
        self.registry.register(self)

    def count_search(self, model: int, matches: int) -> None:
        self.searches.labels(model).inc()
        self.unmatched.labels(model).inc(matches == 0)

    def collect(self) -> Iterator[Metric]:
        age, reloads, failures = (
            kind(f"hypersar_model_{name}", meaning, labels=["model"])
            for kind, name, meaning in (
                (GaugeMetricFamily, "age_seconds", "Time since the live model was saved."),
                (CounterMetricFamily, "reloads", "New models that went live."),
                (CounterMetricFamily, "reload_failures", "New models that could not be loaded."),
            )
        )
        for number, folder in enumerate(self.folders):
            age.add_metric([str(number)], time.time() - folder.live.saved_at.timestamp())
            reloads.add_metric([str(number)], folder.reloads)
            failures.add_metric([str(number)], folder.failures)
        yield from (age, reloads, failures)


class Observer:
    """Counts each request, and with `log` prints it. Neither keeps who asked for what."""

    def __init__(self, app: ASGIApp, metrics: Metrics, routes: Collection[str], log: bool) -> None:
        self.app, self.metrics, self.routes, self.log = app, metrics, routes, log

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        start, status = time.perf_counter(), 500

        async def noted(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, noted)
        finally:
            self._record(scope, status, time.perf_counter() - start)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # Each label is a series kept for good, so clients must not be able to coin them.
        route = scope["path"] if scope["path"] in self.routes else "other"
        self.metrics.requests.labels(route).inc()
        self.metrics.latency.labels(route).observe(seconds)
        if status >= 400:
            self.metrics.errors.labels(route, status).inc()
        if self.log:
            logger.info(
                "%s %s %s %s %d %.1f ms",
                datetime.now(UTC).isoformat(timespec="milliseconds"),
                (scope.get("client") or "-")[0],
                scope["method"],
                quote(scope["path"]),
                status,
                1000 * seconds,
            )
