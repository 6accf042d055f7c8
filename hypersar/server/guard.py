"""Refuse a request that lacks the token, or whose body is too large, before it is read."""

import secrets
from collections.abc import Collection

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class TokenCheck:
    """Guards every path but the `public` ones, so that a new route is closed from the start."""

    def __init__(self, app: ASGIApp, token: str, public: Collection[str]) -> None:
        self.app, self.token, self.public = app, token.encode(), public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in self.public or self._is_given(scope):
            await self.app(scope, receive, send)
            return
        detail = "This server needs its token. Send the header Authorization: Bearer TOKEN."
        refusal = JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        await refusal(scope, receive, send)

    def _is_given(self, scope: Scope) -> bool:
        scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
        is_right = secrets.compare_digest(token.strip().encode(), self.token)
        return is_right and scheme.lower() == "bearer"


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
