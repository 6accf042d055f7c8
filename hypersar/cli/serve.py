"""`hypersar serve`: the HTTP API and its page."""

import argparse
import ipaddress
import logging
import os
import socket
import sys
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from hypersar.cli import plain_errors
from hypersar.server.workers import Serve, run_workers
from hypersar.util.errors import HypersarError, import_extra
from hypersar.util.terminal import show_progress

logger = logging.getLogger(__name__)
TOKEN, METRICS_TOKEN = "HYPERSAR_TOKEN", "HYPERSAR_METRICS_TOKEN"
SECONDS_TO_FINISH = 3


def main(arguments: list[str]) -> None:
    options = _parse(arguments)
    address = _address(options.host)
    local = ipaddress.ip_address(address).is_loopback
    token, metrics_token = _secret(TOKEN), _secret(METRICS_TOKEN)
    if (options.allow_host or not local) and not (token or options.no_auth):
        raise HypersarError(
            "Answers reveal people's histories, so beyond loopback or behind a proxy the server "
            f"needs a secret in {TOKEN}. If something else keeps strangers out, add --no-auth."
        )
    if token and token == metrics_token:
        raise HypersarError(
            f"{METRICS_TOKEN} must differ from {TOKEN}, or it would open every route."
        )
    for module in ("uvicorn", "fastapi", "prometheus_client"):
        import_extra(module, "serve")
    # Another site's page could otherwise reach loopback through a name of its own.
    hosts = ["localhost", address, *options.allow_host] if local else None
    with _listen(address, options.port) as listener:
        serve = partial(_serve, options, hosts, (token, metrics_token), listener)
        announce = partial(_announce, *listener.getsockname())
        if options.workers == 1:
            serve(announce)
        else:
            run_workers(options.workers, partial(_as_worker, serve), announce)


def _serve(
    options: argparse.Namespace,
    hosts: list[str] | None,
    tokens: tuple[str, str],
    listener: socket.socket,
    ready: Callable[[], None],
) -> None:
    import uvicorn

    from hypersar.server.app import create_app
    from hypersar.server.connections import connection_options
    from hypersar.server.guard import Access
    from hypersar.server.reloading import Watched, watching

    folders = [Watched(run.expanduser()) for run in options.runs]
    config = uvicorn.Config(
        create_app(folders, hosts, Access(*tokens, options.no_auth), options.access_log),
        # Left out, it would be read from WEB_CONCURRENCY, and it decides the event loop.
        workers=options.workers,
        log_level="warning",
        access_log=False,
        timeout_graceful_shutdown=SECONDS_TO_FINISH,
        **connection_options(),
    )
    with watching(folders, options.reload_every):
        ready()
        # Requests run side by side, and would queue for a shared pool of BLAS threads.
        threadpool_limits(1, "blas")
        uvicorn.Server(config).run([listener])


def _as_worker(serve: Serve, ready: Callable[[], None]) -> None:
    show_progress()
    with plain_errors():
        serve(ready)


def _announce(host: str, port: int) -> None:
    logger.info("Serving on http://%s:%d (Ctrl-C stops)", host, port)


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="hypersar serve", description=__doc__)
    add = parser.add_argument
    add("runs", type=Path, nargs="+", metavar="RUN", help="two show side by side")
    add("--port", type=int, default=8000, help="default 8000; 0 picks a free one")
    add("--host", default="127.0.0.1", help="the IPv4 address to listen on")
    add(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="a further name that requests to a loopback server may use, as from a proxy",
    )
    add("--workers", type=int, default=1, metavar="N", help="processes, which share the model")
    add("--no-auth", action="store_true", help=f"answer other hosts and proxies with no {TOKEN}")
    add("--access-log", action="store_true", help="print a line for each request")
    add(
        "--reload-every",
        type=float,
        default=1,
        metavar="SECONDS",
        help="how often to look for a newly saved model (default 1; 0 never looks)",
    )
    options = parser.parse_args(arguments)
    if not 0 <= options.reload_every <= threading.TIMEOUT_MAX:
        parser.error("--reload-every takes a number of seconds, or 0")
    if options.workers < 1:
        parser.error("--workers must be at least 1")
    # Windows's default event loop cannot share a socket, and its other one holds only 512.
    if options.workers > 1 and sys.platform == "win32":
        parser.error(
            "--workers must be 1 on Windows. Run several servers on their own ports behind a proxy"
        )
    return options


def _address(host: str) -> str:
    try:
        return socket.gethostbyname(host)
    except (OSError, UnicodeError) as error:
        raise HypersarError(f"--host {host} is no IPv4 address or known name ({error}).") from error


def _secret(variable: str) -> str:
    token = os.environ.get(variable, "").strip()
    if not (token.isascii() and token.isprintable()):
        raise HypersarError(f"{variable} travels in a header, so it must be printable ASCII.")
    return token


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port))
    except (OSError, OverflowError) as error:
        raise HypersarError(
            f"Could not listen on {host}:{port} ({error}). Choose another --port or --host."
        ) from error
    # Connections inherit this. Without it each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
