"""What requests and replies hold. The API's own docs are made from these."""

import base64
import re
import unicodedata
from datetime import datetime
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

LONGEST_ID, LONGEST_NOTE, MOST_PICTURES = 256, 2000, 20
_LONGEST_TIME = 64
#: In one request.
MOST_POSTS = 1000
# U+FFFD stands for whatever in a URL was not UTF-8, and so would join different subjects.
_NOT_IN_IDS = re.compile("[\x00-\x1f\x7f\ud800-\udfff\ufffd]")

Status: TypeAlias = Literal["open", "confirmed", "dismissed"]


class Refusal(Exception):
    """A request that is not carried out. The message quotes nothing from it.

    The reply holds the `fields` beside the message.
    """

    def __init__(self, status: int, message: str, fields: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.status, self.fields = status, fields or {}


def _id(value: Any) -> str:
    """Tidy an id as the readers of files do."""
    text = str(value) if type(value) in (str, int) else ""
    text = unicodedata.normalize("NFC", text.strip())
    if not 0 < len(text) <= LONGEST_ID or _NOT_IN_IDS.search(text):
        raise ValueError(f"give 1 to {LONGEST_ID} characters of UTF-8, and no control character")
    return text


def _time(text: Any) -> Any:
    try:
        is_sound = len(text) <= _LONGEST_TIME and 1000 < datetime.fromisoformat(text).year < 9999
    except (TypeError, ValueError):
        is_sound = False
    if not is_sound:
        raise ValueError("write a time as 2024-03-31T14:05:00+02:00")
    return text


def _decision(value: Any) -> Any:
    """The status that a decision leads to names it too."""
    word = value.strip().lower() if isinstance(value, str) else ""
    return word.removesuffix("ed") or value


def _picture(value: Any) -> bytes:
    try:
        return base64.b64decode("".join(value.split()), validate=True)
    except (AttributeError, ValueError):
        raise ValueError("give the file's bytes in base64, and never a path or a URL") from None


Id = Annotated[str, BeforeValidator(_id)]
Cursor = Annotated[
    str, Field(pattern=r"^[0-9]{1,18}_-?[0-9]+(\.[0-9]+)?(e[+-][0-9]+)?_[0-9]{1,18}$")
]
_Count = Annotated[float, Field(allow_inf_nan=False, ge=-1e15, le=1e15)]


class Post(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: Id = Field(description="Yours, and unique within the subject. A repeat counts once.")
    text: str = Field(default="", min_length=0, description="Needed, if the detector reads text.")
    time: Annotated[str, Field(max_length=_LONGEST_TIME), BeforeValidator(_time)] | None = Field(
        default=None, description="ISO 8601, with the writer's offset from UTC where it is known."
    )
    kind: Literal["post", "comment"] | None = None
    images: list[Annotated[bytes, BeforeValidator(_picture)]] = Field(
        default=[],
        max_length=MOST_PICTURES,
        description="Each file's bytes in base64. None is kept.",
    )
    likes: _Count | None = None
    comments: _Count | None = None


class SubjectsPost(Post):
    subject: Id


def _unwrapped(body: Any) -> Any:
    return body["posts"] if isinstance(body, dict) and body.keys() == {"posts"} else body


Posts = Annotated[list[SubjectsPost], Field(max_length=MOST_POSTS), BeforeValidator(_unwrapped)]


class Answer(BaseModel):
    subject: str
    k: int = Field(description="How many of the subject's posts have been read.")
    score: float
    alert: bool = Field(description="Whether an alert stands: open, or confirmed.")


class Unread(Answer):
    """The answer to a deleted subject's post. It is that of someone of whom nothing is known."""

    detail: str = Field(description="Why this post of a list was refused. Its `k` is 0.")


class Point(BaseModel):
    k: int
    score: float
    alert: bool
    time: str | None


class Sign(BaseModel):
    k: int
    source: Literal["text", "other"] = Field(description="A sentence, or pictures and behaviour.")
    text: str = Field(description="With addresses, handles and numbers masked.")
    score: float = Field(description="What the detector gives to this alone.")


class Verdict(BaseModel):
    model_config = ConfigDict(extra="forbid")

    decision: Annotated[Literal["confirm", "dismiss"], BeforeValidator(_decision)]
    note: str | None = Field(default=None, max_length=LONGEST_NOTE)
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
    decision: Literal["confirm", "dismiss"]
    note: str
    k: int = Field(description="The last post that it covers.")
    time: datetime


_UnshownPosts = Annotated[
    int, Field(description="How many posts that no review covers have nothing in `evidence`.")
]


class Alert(Answer):
    id: str = Field(description="The subject's id, as a subject has one alert at a time.")
    status: Status
    alert_k: int
    raised: datetime
    evidence: list[Sign]
    unshown_posts: _UnshownPosts


class Queue(BaseModel):
    alerts: list[Alert]
    next: str | None = Field(description="Give it as `after` for the next page.")


class Subject(Answer):
    status: Status | None = Field(description="Of the latest alert.")
    alert_k: int | None
    trajectory: list[Point]
    evidence: list[Sign]
    unshown_posts: _UnshownPosts
    reviews: list[Review]
