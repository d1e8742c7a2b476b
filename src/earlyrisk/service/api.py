"""The routes of the JSON API. Their docstrings appear in the API's own docs."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import APIRouter, Body, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError

from earlyrisk.service.guard import Guard, Limits
from earlyrisk.service.pages import page_routes
from earlyrisk.service.schemas import (
    Alert,
    Answer,
    Cursor,
    Id,
    Post,
    Posts,
    PostWithSubject,
    Queue,
    Refusal,
    RefusedAnswer,
    ReviewRequest,
    Status,
    Subject,
    UrgentReview,
)
from earlyrisk.service.worker import Worker

#: The most invalid fields that one refusal names.
_MAX_FAULTS = 5
_REFUSED = {"description": "Refused. `detail` gives the cause and the remedy."}


def application(worker: Worker, token: str, hosts: list[str], limits: Limits) -> FastAPI:
    """Assemble the API and the review pages behind the guard."""
    app = FastAPI(
        title="earlyrisk",
        version=version("earlyrisk"),
        # FastAPI's two documentation pages load scripts from other sites, so we serve our own.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # Traces would send subjects' ids to any collector that environment variables name.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={RequestValidationError: _refuse_fields},
    )
    for routes in (_subject_routes(worker), _review_routes(worker)):
        app.include_router(routes, responses={"4XX": _REFUSED})
    app.include_router(page_routes(worker), include_in_schema=False)
    app.add_middleware(Guard, token=token, hosts=hosts, limits=limits)
    schema = app.openapi()
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    schema["security"], schema["paths"]["/health"]["get"]["security"] = [{"token": []}], []
    return app


def _subject_routes(worker: Worker) -> APIRouter:
    routes, monitor = APIRouter(), worker.monitor

    @routes.post("/subjects/{id:path}/posts")
    async def add_post(id: Id, post: Post) -> Answer:
        """Read a subject's next post, and give their risk so far. A reply means it is on disk."""
        with_subject = PostWithSubject.model_construct(
            post.model_fields_set, subject=id, **vars(post)
        )
        return (await worker.add([with_subject]))[0]

    @routes.post("/posts")
    async def add_posts(posts: Annotated[Posts, Body()]) -> Sequence[RefusedAnswer | Answer]:
        """Read many posts in the order given: all of them or, if any is refused, none.

        Send the list by itself, or as the field `posts` of an object. Among others' posts, that
        of a deleted subject is left unread, and its answer says so.
        """
        return await worker.add(posts)

    @routes.get("/subjects/{id:path}")
    async def get_subject(
        id: Id, from_k: Annotated[int | None, Query(ge=1, lt=2**53)] = None
    ) -> Subject:
        """Give the risk so far, the strongest evidence and the trajectory.

        A long trajectory is thinned to about 500 points. `from_k` gives 500 in a row instead.
        """
        return await worker.call(lambda: monitor.subject(id, from_k))

    @routes.delete("/subjects/{id:path}", status_code=204)
    async def delete_subject(id: Id) -> None:
        """Forget a subject. Only a keyed hash of the id remains, to refuse their later posts."""
        await worker.call(lambda: monitor.delete(id))

    @routes.post("/subjects/{id:path}/enrol", status_code=204)
    async def enrol_subject(id: Id) -> None:
        """Take a deleted subject's posts again, as a newcomer's. Nobody else needs this."""
        await worker.call(lambda: monitor.enrol(id))

    @routes.get("/health")
    async def health() -> dict[str, str]:
        """Say that the service is up. This alone needs no token."""
        return {"status": "ok"}

    return routes


def _review_routes(worker: Worker) -> APIRouter:
    routes, monitor = APIRouter(), worker.monitor

    @routes.get("/alerts")
    async def get_alerts(
        status: Status = "open",
        limit: Annotated[int, Query(ge=1, le=500)] = 50,
        after: Cursor | None = None,
    ) -> Queue:
        """Give a page of the queue, highest score first. Later pages keep the first one's order.

        Read `urgent` first: it has the subjects whose urgent posts wait, with an alert or without.
        """
        return await worker.call(lambda: monitor.queue(status, limit, after))

    @routes.post("/alerts/{id:path}/review")
    async def review(id: Id, body: ReviewRequest) -> Alert:
        """Confirm or dismiss an alert. After a dismissal, only new evidence alerts again.

        Give the `k` that you saw: a dismissal that has missed a post then gets 409, with the
        subject's present fields. Without `k` it is saved, and the alert's status stays `open`.
        """
        return await worker.call(lambda: monitor.review(id, body))

    @routes.post("/urgent/{id:path}/review")
    async def review_urgent(id: Id, body: UrgentReview) -> Subject:
        """Mark a subject's urgent posts up to post `k` as reviewed. Their alert stays as it is."""
        return await worker.call(lambda: monitor.review_urgent(id, body.k))

    @routes.get("/labels.csv", response_class=Response)
    async def get_labels() -> Response:
        """Give the reviews of alerts that are not open, as a table that `--labels` reads."""
        return Response(await worker.call(monitor.labels), media_type="text/csv")

    return routes


async def _refuse_fields(request: Request, error: RequestValidationError) -> Response:
    """Refuse invalid fields in our own words, since FastAPI's reply would quote the request."""
    faults = [_in_words(fault) for fault in error.errors()[:_MAX_FAULTS]]
    raise Refusal(422, f"Nothing was read. {' '.join(dict.fromkeys(faults))}")


def _in_words(fault: dict[str, Any]) -> str:
    place, message = fault["loc"], fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "json_invalid" or isinstance(fault["input"], bytes | bytearray):
        return "The body must be JSON, sent with 'Content-Type: application/json'."
    if fault["type"] == "extra_forbidden":
        place, message = place[:-1], "a field is unknown; /docs lists those that there are"
    words = (f"item {part + 1}" if isinstance(part, int) else part for part in place)
    return f"In {', '.join(words)}: {message}."
