"""Close connections that send no request, before they use up the process's open files.

uvicorn times a connection out only between requests, and never before its first is whole.
"""

import asyncio
import sys
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

SECONDS_TO_SEND = 10
MOST_FILES = 65_536


def open_file_limit() -> int:
    if sys.platform == "win32":
        return MOST_FILES
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return MOST_FILES if limit == resource.RLIM_INFINITY else min(limit, MOST_FILES)


def connection_options() -> dict[str, Any]:
    """Return options for `uvicorn.Config`."""
    # The event loop accepts a whole backlog at once, and a few before the first is closed.
    return {"http": Impatient, "backlog": open_file_limit() // 10}


class Impatient(H11Protocol):
    """A client has SECONDS_TO_SEND each request. In a crowd, the longest wait is ended early."""

    # In order of how long each has waited.
    _timers: dict["Impatient", asyncio.TimerHandle] = {}

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_waiting()
        if len(self._timers) > open_file_limit() // 2:
            next(one for one in self._timers if one._waits)._drop()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        if self in self._timers:
            self._start_waiting()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)

    @property
    def _waits(self) -> bool:
        """Whether it is the client's turn."""
        return self.cycle is None or self.cycle.response_complete or self.cycle.more_body

    def _start_waiting(self) -> None:
        self._stop_waiting()
        self._timers[self] = self.loop.call_later(SECONDS_TO_SEND, self._time_out)

    def _stop_waiting(self) -> None:
        if timer := self._timers.pop(self, None):
            timer.cancel()

    def _time_out(self) -> None:
        if self._waits:
            self._drop()

    def _drop(self) -> None:
        self._stop_waiting()
        self.transport.abort()
