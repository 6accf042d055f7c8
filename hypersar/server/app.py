"""The application: the API, the page's files, and the checks before them."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from starlette.middleware.trustedhost import TrustedHostMiddleware

from hypersar import __version__
from hypersar.ranking.request import UnknownIdError
from hypersar.server.guard import Access, AccessCheck, BodyLimit
from hypersar.server.monitoring import Metrics, Observer
from hypersar.server.reloading import Watched
from hypersar.server.routes import api
from hypersar.server.schemas import LIMITS, Problem
from hypersar.util.errors import HypersarError

PAGE = Path(__file__).parent / "page"
# The system's own table is not to be trusted: on Windows it may call a script plain text.
MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
FILES = {f"/page/{file.name}": file for file in PAGE.iterdir() if file.suffix in MEDIA_TYPES}
FILES["/"] = PAGE / "index.html"
PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'",
    "Cache-Control": "no-cache",
    "Referrer-Policy": "no-referrer",
}


def create_app(
    folders: Sequence[Watched],
    hosts: list[str] | None = None,
    access: Access | None = None,
    access_log: bool = False,
) -> FastAPI:
    """With `hosts`, requests addressed to any other name are refused."""
    # FastAPI's documentation pages load scripts from another host.
    app = FastAPI(
        title="hypersar",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        responses={status: {"model": Problem} for status in (400, 401, 404, 413, 422)},
        exception_handlers={HypersarError: _refuse, RequestValidationError: _refuse_invalid},
    )
    access, metrics = access or Access(), Metrics(folders)
    router = api(folders, metrics)
    # This only puts the token in the schema. AccessCheck enforces it.
    bearer = [Depends(HTTPBearer(auto_error=False))] if access.token else []
    app.include_router(router, dependencies=bearer)
    for path, file in FILES.items():
        app.add_route(path, partial(_send, file), include_in_schema=False)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    public = {"/health", *FILES}
    paths = [route.path for route in router.routes]  # type: ignore[attr-defined]
    # The last one added is the first to see a request.
    app.add_middleware(BodyLimit, limit=LIMITS["body_bytes"])
    app.add_middleware(AccessCheck, access=access, public=public)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts)
    app.add_middleware(Observer, metrics=metrics, routes={*public, *paths}, log=access_log)
    return app


async def _send(file: Path, request: Request) -> FileResponse:
    return FileResponse(file, headers=PAGE_HEADERS, media_type=MEDIA_TYPES[file.suffix])


async def _refuse(request: Request, error: HypersarError) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 404 if isinstance(error, UnknownIdError) else 422)


async def _refuse_invalid(request: Request, error: RequestValidationError) -> JSONResponse:
    """FastAPI's own answer repeats the input, which may be huge or not valid JSON."""
    first = error.errors()[0]
    field = ".".join(map(str, first["loc"][1:])) or "body"
    if first["type"] == "json_invalid" or isinstance(first.get("input"), bytes):
        detail = "The body must be a JSON object, sent with Content-Type: application/json."
    else:
        detail = f"{ascii(field[:100])[1:-1]}: {first['msg']}."
    return JSONResponse({"detail": detail}, 422)
