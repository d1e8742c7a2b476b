"""The review page: the queue and each subject, as plain forms without a script."""

from functools import partial
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlencode

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from pydantic import ValidationError

from earlyrisk.models.policies.base import Policy, Rounds
from earlyrisk.report.charts.chart import Axis, Chart, Line, Mark, Points, Reference
from earlyrisk.report.rendering import page
from earlyrisk.service.evidence import MAX_STRONGEST
from earlyrisk.service.schemas import (
    MAX_NOTE_LENGTH,
    Cursor,
    Id,
    Refusal,
    ReviewRequest,
    Status,
    Subject,
)
from earlyrisk.service.worker import Worker

_ALERTS_PER_PAGE = 25


def page_routes(worker: Worker) -> APIRouter:
    """Return the routes of the pages for people, and of the API's docs."""
    routes, monitor = APIRouter(), worker.monitor
    render, subject_page = partial(_render, worker), partial(_subject_page, worker)

    @routes.get("/")
    async def queue(status: Status = "open", after: Cursor | None = None) -> Response:
        found = await worker.call(lambda: monitor.queue(status, _ALERTS_PER_PAGE, after))
        return render("queue", queue=found, status=status, after=after)

    @routes.get("/review")
    async def subject(id: Id, seen_k: int | None = None) -> Response:
        return await subject_page(id, seen_k)

    @routes.post("/review")
    async def save_review(id: Id, request: Request) -> Response:
        form = dict(parse_qsl((await request.body()).decode(errors="replace")))
        form["note"] = form.get("note", "").replace("\r\n", "\n")
        try:
            review = ReviewRequest.model_validate(form)
        except ValidationError:
            invalid = Refusal(422, "Shorten the note, and decide.")
            return await subject_page(id, None, invalid, form["note"])
        try:
            alert = await worker.call(lambda: monitor.review(id, review))
        except Refusal as refusal:
            return await subject_page(id, review.k, refusal, form["note"])
        missed_posts = alert.alert and review.k not in (None, alert.k)
        place = _link("review", id=id, seen_k=str(review.k)) if missed_posts else "./"
        return RedirectResponse(place, 303)

    @routes.post("/urgent")
    async def review_urgent(id: Id, k: Annotated[int, Query(ge=1)]) -> Response:
        try:
            found = await worker.call(lambda: monitor.review_urgent(id, k))
        except Refusal as refusal:
            return await subject_page(id, None, refusal)
        has_more = found.urgent or found.status == "open"
        return RedirectResponse(_link("review", id=id) if has_more else "./", 303)

    @routes.get("/docs")
    async def docs(request: Request) -> Response:
        return render("docs", api=request.app.openapi(), type_of=_type_of)

    return routes


def _render(worker: Worker, template: str, code: int = 200, **values: Any) -> Response:
    fitted = worker.monitor.scorer.fitted
    shared = {"model": fitted.model.name, "rule": fitted.rule, "link": _link}
    return HTMLResponse(page(f"service/{template}.html", None, **shared | values), code)


async def _subject_page(
    worker: Worker,
    id: str,
    seen_k: int | None = None,
    refusal: Refusal | None = None,
    note: str = "",
) -> Response:
    """Render a subject's page, with any posts after `seen_k` at the top as new."""
    try:
        found = await worker.call(lambda: worker.monitor.subject(id))
    except Refusal as unknown:
        return _render(worker, "unknown", unknown.status, id=id)
    fitted = worker.monitor.scorer.fitted
    return _render(
        worker,
        "subject",
        refusal.status if refusal else 200,
        found=found,
        chart=_chart(found, fitted.rule, fitted.model.gives_probability),
        times={point.k: point.time for point in found.trajectory},
        seen_k=seen_k,
        max_strongest=MAX_STRONGEST,
        refusal=refusal,
        note=note,
        max_note_length=MAX_NOTE_LENGTH,
    )


def _link(place: str, **query: str) -> str:
    """Return a link. Ids go in the query, because in a path a browser would resolve "../"."""
    return f"{place}?{urlencode(query)}"


def _chart(found: Subject, rule: Policy, is_probability: bool) -> Chart:
    """Draw the trajectory and the alert, with the policy's threshold if that is constant."""
    scores = {point.k: point.score for point in found.trajectory}
    marks: list[Mark] = [Line(list(scores), list(scores.values()), "Score", markers=True)]
    thresholds = rule.thresholds(
        Rounds.of_subject(np.array([*scores]), np.array([*scores.values()]))
    )
    if len(levels := np.unique(thresholds[np.isfinite(thresholds)])) == 1:
        marks.append(Reference(y=float(levels[0]), label="Threshold"))
    if at := found.alert_k:
        marks += [Reference(x=at, style=1), Points(at, scores[at], f"Alert at post {at:,}", 1, 7)]
    posts = Axis("Posts read", limits=(1, max(found.k, 2)), whole=True)
    score = Axis("Score", limits=(0, 1) if is_probability else None)
    caption = f"The policy: {rule}."
    if len(scores) < found.k:
        caption += f" {len(scores):,} of {found.k:,} posts are drawn."
    return Chart("The score after each post", posts, score, marks, caption, 848, 220)


def _type_of(schema: dict[str, Any]) -> str:
    """Put a JSON schema in a few words."""
    if "$ref" in schema:
        return str(schema["$ref"].rpartition("/")[2])
    if "items" in schema:
        return f"list of {_type_of(schema['items'])}"
    choices = [
        *map(_type_of, schema.get("anyOf", [])),
        *(f'"{value}"' for value in schema.get("enum", [])),
    ]
    return " or ".join(choices) or schema.get("type", "")
