"""What requests and replies hold.

The classes' docstrings and the fields' descriptions appear in the API's own docs.
"""

import base64
import re
import unicodedata
from datetime import datetime
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

MAX_ID_LENGTH, MAX_NOTE_LENGTH, MAX_PICTURES = 256, 2000, 20
_MAX_TIME_LENGTH = 64
#: The most posts in one request.
MAX_POSTS = 1000
#: The most subjects with urgent posts in one reply.
MAX_URGENT_SUBJECTS = 100
# U+FFFD replaces any bytes of a URL that are not UTF-8, so allowing it would merge different ids.
_NOT_IN_IDS = re.compile("[\x00-\x1f\x7f\ud800-\udfff\ufffd]")

Status: TypeAlias = Literal["open", "confirmed", "dismissed"]


class Refusal(Exception):
    """A request that is not carried out, with the HTTP status and any more `fields` of its reply.

    The message must quote nothing from the request, which may hold a post.
    """

    def __init__(self, status: int, message: str, fields: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.status, self.fields = status, fields or {}


def _id(value: Any) -> str:
    """Tidy an id as the readers of files do."""
    text = str(value) if type(value) in (str, int) else ""
    text = unicodedata.normalize("NFC", text.strip())
    if not 0 < len(text) <= MAX_ID_LENGTH or _NOT_IN_IDS.search(text):
        raise ValueError(f"give 1 to {MAX_ID_LENGTH} characters of UTF-8, and no control character")
    return text


def _time(text: Any) -> Any:
    """Check that a time is ISO 8601. It stays text, so that replies give it as it was sent."""
    try:
        is_valid = len(text) <= _MAX_TIME_LENGTH and 1000 < datetime.fromisoformat(text).year < 9999
    except (TypeError, ValueError):
        is_valid = False
    if not is_valid:
        raise ValueError("write a time as 2024-03-31T14:05:00+02:00")
    return text


def _decision(value: Any) -> Any:
    """Accept "confirmed" and "dismissed" for "confirm" and "dismiss", in any case."""
    word = value.strip().lower() if isinstance(value, str) else ""
    return word.removesuffix("ed") or value


def _picture(value: Any) -> bytes:
    try:
        return base64.b64decode("".join(value.split()), validate=True)
    except (AttributeError, ValueError):
        raise ValueError("give the file's bytes in base64, and never a path or a URL") from None


Id = Annotated[str, BeforeValidator(_id)]
#: A place in the queue, as `Store.queue` writes it: a timestamp, a score and a subject's number.
Cursor = Annotated[
    str, Field(pattern=r"^[0-9]{1,18}_-?[0-9]+(\.[0-9]+)?(e[+-][0-9]+)?_[0-9]{1,18}$")
]
_Count = Annotated[float, Field(allow_inf_nan=False, ge=-1e15, le=1e15)]


class Post(BaseModel):
    """One post of the subject that the URL names."""

    model_config = ConfigDict(extra="forbid")

    id: Id = Field(description="Yours, and unique within the subject. A repeat counts once.")
    text: str = Field(default="", min_length=0, description="Needed, if the detector reads text.")
    time: Annotated[str, Field(max_length=_MAX_TIME_LENGTH), BeforeValidator(_time)] | None = Field(
        default=None, description="ISO 8601, with the writer's offset from UTC where it is known."
    )
    kind: Literal["post", "comment"] | None = None
    images: list[Annotated[bytes, BeforeValidator(_picture)]] = Field(
        default=[],
        max_length=MAX_PICTURES,
        description="Each file's bytes in base64. None is kept.",
    )
    likes: _Count | None = None
    comments: _Count | None = None


class PostWithSubject(Post):
    """One post in a list of posts."""

    subject: Id


def _unwrapped(body: Any) -> Any:
    """Accept {"posts": [...]} in place of a bare list."""
    return body["posts"] if isinstance(body, dict) and body.keys() == {"posts"} else body


Posts = Annotated[list[PostWithSubject], Field(max_length=MAX_POSTS), BeforeValidator(_unwrapped)]


class Answer(BaseModel):
    """A subject's risk after a post."""

    subject: str
    k: int = Field(description="How many of the subject's posts have been read.")
    score: float
    alert: bool = Field(description="Whether an alert stands: open, or confirmed.")
    urgent: bool | None = Field(
        description="Whether this post may state suicidal intent or self-harm. It has no bearing "
        "on `alert`. It is null if the post was not checked."
    )


class RefusedAnswer(Answer):
    """The answer to a deleted subject's post. Its score is that of an unknown subject."""

    detail: str = Field(description="Why this post of a list was refused. Its `k` is 0.")


class Point(BaseModel):
    """One post's place in a subject's trajectory."""

    k: int
    score: float
    alert: bool
    time: str | None


class Excerpt(BaseModel):
    """A part of a post that is shown as evidence."""

    k: int
    source: Literal["text", "other"] = Field(description="A sentence, or pictures and behaviour.")
    text: str = Field(description="With addresses, handles and numbers masked.")
    score: float = Field(description="What the detector gives to this alone.")


class ReviewRequest(BaseModel):
    """A reviewer's decision on an alert."""

    model_config = ConfigDict(extra="forbid")

    decision: Annotated[Literal["confirm", "dismiss"], BeforeValidator(_decision)]
    note: str | None = Field(default=None, max_length=MAX_NOTE_LENGTH)
    k: int | None = Field(
        default=None,
        description="The `k` that you saw. A dismissal gets 409 if a post has come since. Without "
        "it, a review covers the posts of the alert's first view by any client, and any later "
        "post keeps the alert open.",
    )
    reviews_seen: int | None = Field(
        default=None,
        description="How many `reviews` you saw. Another since then gives 409. It is needed to "
        "dismiss a confirmed alert.",
    )


class Review(BaseModel):
    """A review as it was saved."""

    decision: Literal["confirm", "dismiss"]
    note: str
    k: int = Field(description="The last post that it covers.")
    time: datetime


class UrgentPost(BaseModel):
    """A post that may state suicidal intent or self-harm."""

    k: int
    text: str | None = Field(description="Its urgent sentences, masked. Null once they are erased.")
    received: datetime
    reviewed: datetime | None = Field(description="When it was marked as reviewed, if it was.")


class UrgentSubject(BaseModel):
    """A subject with urgent posts that wait for a review."""

    subject: str
    waiting: int = Field(description="How many of their urgent posts wait.")
    latest: UrgentPost


class UrgentReview(BaseModel):
    """Says that a reviewer has read a subject's urgent posts."""

    model_config = ConfigDict(extra="forbid")

    k: int = Field(ge=1, description="The last post that you saw. Later urgent posts still wait.")


_Waits = Annotated[bool, Field(description="Whether an urgent post of theirs waits for a review.")]
_UnshownPosts = Annotated[
    int, Field(description="How many posts that no review covers have nothing in `evidence`.")
]


class Alert(Answer):
    """A subject's latest alert."""

    id: str = Field(description="The subject's id, as a subject has one alert at a time.")
    urgent: _Waits
    status: Status
    alert_k: int
    raised: datetime
    evidence: list[Excerpt]
    unshown_posts: _UnshownPosts


class Queue(BaseModel):
    """A page of alerts, highest score first. Subjects with urgent posts come before them."""

    urgent: list[UrgentSubject] = Field(
        description=f"On the first page of open alerts: up to {MAX_URGENT_SUBJECTS} subjects, with "
        "an alert or without, the latest urgent post first."
    )
    urgent_subjects: int = Field(description="How many subjects have urgent posts that wait.")
    flags_urgent: bool = Field(description="False if the service lacks the encoder to flag posts.")
    alerts: list[Alert]
    next: str | None = Field(description="Give it as `after` for the next page.")


class Subject(Answer):
    """All that the service can show of one subject."""

    urgent: _Waits
    urgent_posts: list[UrgentPost] = Field(description="The latest first, reviewed or not.")
    status: Status | None = Field(description="The status of the latest alert, if any.")
    alert_k: int | None
    trajectory: list[Point]
    evidence: list[Excerpt]
    unshown_posts: _UnshownPosts
    reviews: list[Review]
