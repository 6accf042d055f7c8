"""Refuse a request that may not be answered, or whose body is too large, before it is read."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

PROXY_HEADERS = ("forwarded", "x-forwarded-", "x-real-ip", "via", "cf-connecting-ip")


@dataclass(frozen=True)
class Access:
    """Who is answered. `token` opens every route, and `metrics_token` opens /metrics alone.

    With no token, a request that came through a proxy is refused, unless the server `is_open`.
    """

    token: str = ""
    metrics_token: str = ""
    is_open: bool = False

    def refusal(self, scope: Scope) -> str | None:
        """Return why a request is not answered, or None if it is."""
        headers = Headers(scope=scope)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        tokens = [self.token, self.metrics_token] if scope["path"] == "/metrics" else [self.token]
        if scheme.lower() == "bearer" and any(
            secrets.compare_digest(given.strip().encode(), token.encode())
            for token in filter(None, tokens)
        ):
            return None
        if self.token:
            return "This server needs its token. Send the header Authorization: Bearer TOKEN."
        # Unless told otherwise, nginx adds no header, and passes requests on in HTTP/1.0.
        is_proxied = scope["http_version"] == "1.0" or any(
            name.startswith(PROXY_HEADERS) for name in headers
        )
        if is_proxied and not self.is_open:
            return "Behind a proxy, this server must be started with a token in HYPERSAR_TOKEN."
        return None


class AccessCheck:
    """Guards every path but the `public` ones, so that a new route is closed from the start."""

    def __init__(self, app: ASGIApp, access: Access, public: Collection[str]) -> None:
        self.app, self.access, self.public = app, access, public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_guarded = scope["type"] == "http" and scope["path"] not in self.public
        if is_guarded and (detail := self.access.refusal(scope)):
            refusal = JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
            await refusal(scope, receive, send)
        else:
            await self.app(scope, receive, send)


class BodyLimit:
    def __init__(self, app: ASGIApp, limit: int) -> None:
        self.app, self.limit = app, limit

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        received = 0

        async def counted() -> Message:
            nonlocal received
            self._check(int(Headers(scope=scope).get("content-length", 0)))
            message = await receive()
            received += len(message.get("body", b""))
            self._check(received)
            return message

        await self.app(scope, counted, send)

    def _check(self, size: int) -> None:
        if size > self.limit:
            raise HTTPException(413, f"The body is over the limit of {self.limit} bytes.")
