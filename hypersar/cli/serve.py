"""`hypersar serve`: the HTTP API and its page."""

import argparse
import ipaddress
import logging
import socket
from pathlib import Path

from hypersar.storage.model_folder import load_ranker
from hypersar.util.errors import HypersarError, import_extra

logger = logging.getLogger(__name__)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="hypersar serve", description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN", help="two show side by side")
    parser.add_argument("--port", type=int, default=8000, help="default 8000; 0 picks a free one")
    parser.add_argument("--host", default="127.0.0.1", help="the IPv4 address to listen on")
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="a further name that requests to a loopback server may use, as from a proxy",
    )
    options = parser.parse_args(arguments)
    uvicorn = import_extra("uvicorn", "serve")
    import_extra("fastapi", "serve")
    from hypersar.server.app import create_app

    models = [(run.resolve().name, load_ranker(run)) for run in options.runs]
    with _listen(options.host, options.port) as listener:
        address, port = listener.getsockname()
        # Another site's page could otherwise reach loopback through a name of its own.
        local = ipaddress.ip_address(address).is_loopback
        app = create_app(models, ["localhost", address, *options.allow_host] if local else None)
        logger.info("Serving on http://%s:%d (Ctrl-C stops)", address, port)
        # Requests run side by side, and would queue for a shared pool of BLAS threads.
        import_extra("threadpoolctl", "serve").threadpool_limits(1, "blas")
        uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])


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
