"""The review page: the queue and each subject, as plain forms without a script."""

from typing import Any
from urllib.parse import parse_qsl, urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from pydantic import ValidationError

from earlyrisk.models.policies.base import Policy
from earlyrisk.models.policies.threshold import Threshold
from earlyrisk.report.charts.chart import Axis, Chart, Line, Mark, Points, Reference
from earlyrisk.report.rendering import page
from earlyrisk.service.evidence import MOST_SIGNS
from earlyrisk.service.schemas import LONGEST_NOTE, Cursor, Id, Refusal, Status, Subject, Verdict
from earlyrisk.service.worker import Worker

_PAGE = 25


def page_routes(worker: Worker) -> APIRouter:
    routes, monitor = APIRouter(), worker.monitor
    fitted = monitor.reader.fitted

    def shown(template: str, code: int = 200, **values: Any) -> Response:
        shared = {"model": fitted.model.name, "rule": fitted.rule, "link": _link}
        return HTMLResponse(page(f"service/{template}.html", None, **shared | values), code)

    async def subject_page(
        id: str, seen_k: int | None = None, refusal: Refusal | None = None, note: str = ""
    ) -> Response:
        """Posts after `seen_k` are shown first, as new."""
        try:
            found = await worker.call(lambda: monitor.subject(id))
        except Refusal as unknown:
            return shown("unknown", unknown.status, id=id)
        return shown(
            "subject",
            refusal.status if refusal else 200,
            found=found,
            chart=_chart(found, fitted.rule, fitted.model.gives_probability),
            times={point.k: point.time for point in found.trajectory},
            seen_k=seen_k,
            most_signs=MOST_SIGNS,
            refusal=refusal,
            note=note,
            longest_note=LONGEST_NOTE,
        )

    @routes.get("/")
    async def queue(status: Status = "open", after: Cursor | None = None) -> Response:
        found = await worker.call(lambda: monitor.queue(status, _PAGE, after))
        return shown("queue", queue=found, status=status, after=after)

    @routes.get("/review")
    async def subject(id: Id, seen_k: int | None = None) -> Response:
        return await subject_page(id, seen_k)

    @routes.post("/review")
    async def review(id: Id, request: Request) -> Response:
        form = dict(parse_qsl((await request.body()).decode(errors="replace")))
        form["note"] = form.get("note", "").replace("\r\n", "\n")
        try:
            verdict = Verdict.model_validate(form)
        except ValidationError:
            invalid = Refusal(422, "Shorten the note, and decide.")
            return await subject_page(id, None, invalid, form["note"])
        try:
            alert = await worker.call(lambda: monitor.review(id, verdict))
        except Refusal as refusal:
            return await subject_page(id, verdict.k, refusal, form["note"])
        missed_posts = alert.alert and verdict.k not in (None, alert.k)
        place = _link("review", id=id, seen_k=str(verdict.k)) if missed_posts else "./"
        return RedirectResponse(place, 303)

    @routes.get("/docs")
    async def docs(request: Request) -> Response:
        return shown("docs", api=request.app.openapi(), type_of=_type_of)

    return routes


def _link(place: str, **query: str) -> str:
    """Ids go in the query, where a browser resolves no dots or slashes."""
    return f"{place}?{urlencode(query)}"


def _chart(found: Subject, rule: Policy, is_probability: bool) -> Chart:
    scores = {point.k: point.score for point in found.trajectory}
    marks: list[Mark] = [Line(list(scores), list(scores.values()), "Score", markers=True)]
    if isinstance(rule, Threshold):
        marks.append(Reference(y=rule.threshold, label="Threshold"))
    if at := found.alert_k:
        marks += [Reference(x=at, style=1), Points(at, scores[at], f"Alert at post {at:,}", 1, 7)]
    posts = Axis("Posts read", limits=(1, max(found.k, 2)), whole=True)
    score = Axis("Score", limits=(0, 1) if is_probability else None)
    thinned = f" {len(scores):,} of {found.k:,} posts are drawn." * (len(scores) < found.k)
    words = f"The policy: {rule}.{thinned}"
    return Chart("The score after each post", posts, score, marks, words, 848, 220)


def _type_of(schema: dict[str, Any]) -> str:
    """Put a JSON schema in a few words."""
    if "$ref" in schema:
        return str(schema["$ref"].rpartition("/")[2])
    if "items" in schema:
        return f"list of {_type_of(schema['items'])}"
    choices = [
        *map(_type_of, schema.get("anyOf", [])),
        *(f'"{one}"' for one in schema.get("enum", [])),
    ]
    return " or ".join(choices) or schema.get("type", "")
