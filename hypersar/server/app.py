"""The routes. The server keeps no state: each request says all that it needs."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware.trustedhost import TrustedHostMiddleware

from hypersar import __version__
from hypersar.ranking import request as ranking
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.similar import similar as most_like
from hypersar.server import schemas
from hypersar.server.guard import BodyLimit
from hypersar.server.schemas import LIMITS, Answer, Titled
from hypersar.server.served import Served
from hypersar.util.errors import HypersarError

PAGE = Path(__file__).parent / "page"
PAGE_HEADERS = {"Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'"}
Typed = Annotated[str, Query(max_length=LIMITS["text_characters"])]
Which = Annotated[int, Query(ge=0)]


def create_app(models: list[tuple[str, Ranker]], hosts: list[str] | None = None) -> FastAPI:
    """Serve named models. With `hosts`, requests addressed to any other name are refused."""
    served = [Served(name, model) for name, model in models]
    # FastAPI's documentation pages load scripts from another host.
    app = FastAPI(
        title="hypersar",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        responses={status: {"model": schemas.Problem} for status in (400, 404, 413, 422)},
        exception_handlers={HypersarError: _refuse, RequestValidationError: _refuse_invalid},
    )
    app.add_middleware(BodyLimit, limit=LIMITS["body_bytes"])
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts)

    def pick(number: int) -> Served:
        if number >= len(served):
            raise HTTPException(404, f"There is no model {number}. The last is {len(served) - 1}.")
        return served[number]

    @app.get("/health")
    def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.post("/recommend", response_model=Answer)
    def recommend(body: schemas.RecommendBody) -> JSONResponse:
        """Recommend, or with a query search."""
        if len(body.dislike) + len(body.like) > LIMITS["critiques"]:
            raise HypersarError(f"dislike and like: the limit is {LIMITS['critiques']} in all.")
        return JSONResponse(pick(body.model).recommend(body))

    @app.post("/similar", response_model=Answer)
    def similar(body: schemas.SimilarBody) -> JSONResponse:
        request = ranking.Request(k=body.k, allow=body.allow, deny=body.deny)
        return JSONResponse(most_like(pick(body.model).model, body.item, request).to_dict())

    @app.post("/titles", response_model=list[Titled])
    def titles(body: schemas.TitlesBody) -> Any:
        """Look up the titles of items. Unknown items are left out."""
        one = pick(body.model)
        return one.titled([one.model.items.number(item) for item in body.items])

    @app.get("/complete/titles", response_model=list[Titled])
    def complete_titles(q: Typed = "", model: Which = 0) -> Any:
        return pick(model).titled(pick(model).titles(q))

    @app.get("/complete/keyphrases")
    def complete_keyphrases(q: Typed = "", model: Which = 0) -> list[str]:
        return [pick(model).model.keyphrases.names[n] for n in pick(model).keyphrases(q)]

    @app.get("/complete/users")
    def complete_users(q: Typed = "", model: Which = 0) -> list[str]:
        return pick(model).model.users.names[pick(model).users(q)].tolist()

    @app.get("/info", response_model=schemas.Info)
    def info() -> Any:
        return {"version": __version__, "models": [one.info() for one in served], "limits": LIMITS}

    @app.get("/", include_in_schema=False)
    def page() -> FileResponse:
        return FileResponse(PAGE / "index.html", headers=PAGE_HEADERS)

    app.mount("/page", StaticFiles(directory=PAGE))
    return app


async def _refuse(request: Request, error: HypersarError) -> JSONResponse:
    status = 404 if isinstance(error, ranking.UnknownIdError) else 422
    return JSONResponse({"detail": str(error)}, status)


async def _refuse_invalid(request: Request, error: RequestValidationError) -> JSONResponse:
    """FastAPI's own answer repeats the input, which may be huge or not valid JSON."""
    first = error.errors()[0]
    field = ".".join(map(str, first["loc"][1:])) or "body"
    if first["type"] == "json_invalid" or isinstance(first.get("input"), bytes):
        detail = "The body must be a JSON object, sent with Content-Type: application/json."
    else:
        detail = f"{ascii(field[:100])[1:-1]}: {first['msg']}."
    return JSONResponse({"detail": detail}, 422)
