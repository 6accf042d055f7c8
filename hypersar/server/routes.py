"""The API. The server keeps no state: each request says all that it needs."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query
from fastapi.responses import JSONResponse, PlainTextResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from hypersar import __version__
from hypersar.experiments.differences import differences, distinct_names
from hypersar.server import schemas
from hypersar.server.monitoring import Metrics
from hypersar.server.reloading import Live, Watched
from hypersar.server.schemas import LIMITS, Answer, Titled

VERSION_HEADER = "Hypersar-Model"
Typed = Annotated[str, Query(max_length=LIMITS["text_characters"])]
Which = Annotated[int, Query(ge=0)]


def api(folders: Sequence[Watched], metrics: Metrics) -> APIRouter:
    router = APIRouter()

    def pick(number: int) -> Live:
        if number >= len(folders):
            raise HTTPException(404, f"There is no model {number}. The last is {len(folders) - 1}.")
        return folders[number].live

    @router.post("/recommend", response_model=Answer)
    def recommend(body: schemas.RecommendBody) -> JSONResponse:
        """Recommend, or with a query search."""
        live = pick(body.model)
        answer = live.served.recommend(body)
        if answer["is_search"] and not body.offset:
            metrics.count_search(body.model, answer["matches"] or answer["total"] or 0)
        return JSONResponse(answer, headers={VERSION_HEADER: live.version})

    @router.post("/similar", response_model=Answer)
    def similar(body: schemas.SimilarBody) -> JSONResponse:
        live = pick(body.model)
        return JSONResponse(live.served.similar(body), headers={VERSION_HEADER: live.version})

    @router.post("/recent", response_model=schemas.Recent)
    def recent(body: schemas.RecentBody) -> Any:
        """List a user's items. An unknown user has none."""
        return pick(body.model).served.recent(body.user, body.k)

    @router.post("/titles", response_model=list[Titled])
    def titles(body: schemas.TitlesBody) -> Any:
        """Look up the titles of items. Unknown items are left out."""
        served = pick(body.model).served
        return served.titled(served.model.items.known(body.items))

    @router.post("/keyphrases")
    def keyphrases(body: schemas.KeyphrasesBody) -> list[str]:
        """Return those of the keyphrases that can be liked or disliked."""
        return list(filter(pick(body.model).served.model.keyphrases.has, body.keyphrases))

    @router.post("/critiques", response_model=list[schemas.Critique])
    def critiques(body: schemas.CritiquesBody) -> Any:
        """Read text such as "less pop, more acoustic", as `hypersar critique` does."""
        return pick(body.model).served.critiques(body.text)

    @router.get("/attributes", response_model=list[schemas.Attribute])
    def attributes(model: Which = 0) -> Any:
        """List what `where` can name."""
        return pick(model).served.attributes

    @router.get("/complete/titles", response_model=list[Titled])
    def complete_titles(q: Typed = "", model: Which = 0) -> Any:
        served = pick(model).served
        return served.titled(served.titles(q))

    @router.get("/complete/queries")
    def complete_queries(q: Typed = "", model: Which = 0) -> list[str]:
        served = pick(model).served
        return [served.query_texts[number] for number in served.queries(q)]

    @router.get("/complete/keyphrases")
    def complete_keyphrases(q: Typed = "", model: Which = 0) -> list[str]:
        served = pick(model).served
        return [served.model.keyphrases.names[number] for number in served.keyphrases(q)]

    @router.get("/complete/users")
    def complete_users(q: Typed = "", model: Which = 0) -> list[str]:
        served = pick(model).served
        return served.model.users.names[served.users(q)].tolist()

    @router.get("/info", response_model=schemas.Info)
    def info() -> Any:
        lives = [folder.live for folder in folders]
        differing = [differences(live.settings, [one.settings for one in lives]) for live in lives]
        names = distinct_names([live.folder for live in lives])
        models = [
            {name: getattr(live, name) for name in ("version", "saved_at", "live_since")}
            | live.served.facts
            | {"about": live.served.model.about, "differs": differs, "reload_error": folder.error}
            | {"name": name}
            for folder, live, differs, name in zip(folders, lives, differing, names, strict=True)
        ]
        return {"version": __version__, "models": models, "limits": LIMITS}

    @router.get("/metrics", response_class=PlainTextResponse)
    def prometheus() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return router
