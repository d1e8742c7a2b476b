"""The two protocols that campaigns' servers speak: eRisk's and MentalRiskES's.

In both, a client fetches a round of posts with a GET, and answers it with one POST for each run.
Everything in which they differ is in the two subclasses of `Protocol`.
"""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, TypeAlias

from earlyrisk._utils.errors import InputError, counted
from earlyrisk.metrics.tasks.task import Server, Task

#: What parsing a body of the wrong shape can raise.
_MALFORMED = (AttributeError, LookupError, RecursionError, TypeError, ValueError)


@dataclass(frozen=True, repr=False)
class Round:
    """One release of posts, as it is passed to a system of your own.

    Attributes
    ----------
    k : int
        Which round it is, counted from 1.
    items : list of dict
        The server's own objects, unchanged: writings, whole threads or messages.
    replay : bool
        True if the round was answered before a restart, and comes again only so that the system
        can rebuild its memory. What the system returns then is not sent, and may be None.

    Examples
    --------
    A system takes a round, and returns an answer for each subject in it.

    >>> from earlyrisk.campaign import Round
    >>> def system(round):
    ...     texts = [item["message"] for item in round.items]
    ...     return {subject: int("alone" in text) for subject, text in zip(round.subjects, texts)}
    >>> system(Round(1, [{"nick": "p01", "round": 1, "message": "I am so alone."}]))
    {'p01': 1}
    """

    k: int
    items: list[dict[str, Any]]
    replay: bool = False

    @property
    def subjects(self) -> list[str]:
        """The subject of each item, in the order of `items`."""
        return [subject_of(item) for item in self.items]

    def __repr__(self) -> str:
        # The items hold posts, which must not reach a log.
        return f"Round(k={self.k}, {counted(len(self.items), 'item')})"


class Answer(NamedTuple):
    """What one run says of one subject in one round."""

    alert: bool
    score: float
    #: What MentalRiskES calls the prediction: 0 or 1, a share, a class, or a list of shares.
    value: Any
    #: The second part that some tasks ask for: contexts joined by "#", or a type.
    extra: str | None = None


#: One run's answers, by subject.
Answers: TypeAlias = dict[str, Answer]


@dataclass(frozen=True)
class Protocol(ABC):
    """How one task's rounds and submissions travel, for the client and the rehearsal alike."""

    server: Server

    #: The most runs that a team may enter for a task that fixes no number.
    max_runs: ClassVar[int]
    #: The server's number for its first round.
    first_number: ClassVar[int]
    #: The keys of an item's round number and text, and of the reason in a refusal.
    number_key: ClassVar[str]
    text_key: ClassVar[str]
    error_key: ClassVar[str]
    #: Whether a submission also answers for subjects who wrote nothing in its round.
    answers_every_subject: ClassVar[bool]
    #: Whether a submission reports the energy used so far.
    reports_emissions: ClassVar[bool]
    #: Whether the server may refuse a GET while it waits for answers, rather than repeat its round.
    may_refuse_early_fetch: ClassVar[bool]

    @abstractmethod
    def fetch_path(self, trial: bool) -> str:
        """Return the part of a GET's URL between the base and the token."""

    @abstractmethod
    def submit_path(self, trial: bool) -> str:
        """Return the part of a POST's URL between the base and the token."""

    @abstractmethod
    def encode_submission(self, answers: Answers, emissions: Mapping[str, Any]) -> bytes:
        """Return the body of a POST."""

    @abstractmethod
    def decode_submission(self, body: bytes) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return each subject's unchecked value, and the emissions.

        A body of the wrong shape raises a ValueError that describes the right one.
        """

    @abstractmethod
    def receipt(self, answers: Answers) -> bytes:
        """Return the server's reply to a submission that it accepts."""

    @abstractmethod
    def item(self, post: Mapping[str, Any], k: int, post_id: int, user_id: int) -> dict[str, Any]:
        """Return a row of a cohort's posts as the server would send it in round `k`."""

    def round_number(self, items: Any) -> int | None:
        """Return the server's number for a round, or None if these are not a round's items."""
        try:
            if isinstance(items, list) and all(subject_of(item).strip() for item in items):
                return max(int(item[self.number_key]) for item in items)
        except (ArithmeticError, LookupError, TypeError, ValueError):
            pass
        return None


class Erisk(Protocol):
    """eRisk's protocol. The base URL chooses between practice and the test, so paths do not."""

    max_runs = 5
    first_number = 0
    number_key = "number"
    text_key = "content"
    error_key = "detail"
    answers_every_subject = True
    reports_emissions = False
    may_refuse_early_fetch = False

    def fetch_path(self, trial: bool) -> str:
        return self.server.fetch

    def submit_path(self, trial: bool) -> str:
        return self.server.submit

    def encode_submission(self, answers: Answers, emissions: Mapping[str, Any]) -> bytes:
        entries = [
            {"nick": subject, "decision": answer.value, "score": answer.score}
            for subject, answer in answers.items()
        ]
        return json.dumps(entries).encode()

    def decode_submission(self, body: bytes) -> tuple[dict[str, Any], dict[str, Any]]:
        try:
            entries = json.loads(body)
            return {entry["nick"]: (entry["decision"], entry["score"]) for entry in entries}, {}
        except _MALFORMED:
            raise ValueError("a JSON list of objects with nick, decision and score") from None

    def receipt(self, answers: Answers) -> bytes:
        return self.encode_submission(answers, {})

    def item(self, post: Mapping[str, Any], k: int, post_id: int, user_id: int) -> dict[str, Any]:
        subject, is_comment = post["subject"], post.get("kind") != "post"
        title, _, body = ("", "", post["text"]) if is_comment else post["text"].partition("\n")
        date = post["time"].isoformat(timespec="milliseconds")
        shared = {"number": k - 1, "date": date, "title": title}
        if self.server.fetch != "getdiscussions":
            return {"id": post_id, "nick": subject, "redditor": user_id, "content": body} | shared
        thread_id = f"s{post_id}"
        thread = {"submissionId": thread_id, "targetSubject": subject} | shared
        if not is_comment:
            return thread | {"author": subject, "body": body, "comments": []}
        comment = {
            "commentId": f"c{post_id}",
            "author": subject,
            "body": body,
            "parent": thread_id,
            "date": date,
        }
        return thread | {"author": f"other-than-{subject}", "body": "", "comments": [comment]}


class MentalRiskEs(Protocol):
    """MentalRiskES's protocol."""

    max_runs = 3
    first_number = 1
    number_key = "round"
    text_key = "message"
    error_key = "error"
    answers_every_subject = False
    reports_emissions = True
    may_refuse_early_fetch = True

    def fetch_path(self, trial: bool) -> str:
        return f"{self.server.fetch}/{'getmessages_trial' if trial else 'getmessages'}"

    def submit_path(self, trial: bool) -> str:
        return f"{self.server.submit}/{'submit_trial' if trial else 'submit'}"

    def encode_submission(self, answers: Answers, emissions: Mapping[str, Any]) -> bytes:
        payload = {"predictions": {subject: answer.value for subject, answer in answers.items()}}
        if key := self._extra_key:
            payload[key] = {subject: answer.extra for subject, answer in answers.items()}
        # The organisers' own client sends NaN for a missing value, and JSON inside a JSON string.
        payload["emissions"] = {
            name: math.nan if value is None else value for name, value in emissions.items()
        }
        return json.dumps([json.dumps(payload)]).encode()

    def decode_submission(self, body: bytes) -> tuple[dict[str, Any], dict[str, Any]]:
        key = self._extra_key
        try:
            (payload,) = json.loads(body)
            if isinstance(payload, str):
                payload = json.loads(payload)
            values = {**payload["predictions"]}
            if key:
                values = {
                    subject: (value, payload[key].get(subject)) for subject, value in values.items()
                }
            return values, {**payload["emissions"]}
        except _MALFORMED:
            keys = f"predictions, {key}" if key else "predictions"
            raise ValueError(f"a JSON list of one object, with {keys} and emissions") from None

    def receipt(self, answers: Answers) -> bytes:
        return b'"Received."'

    def item(self, post: Mapping[str, Any], k: int, post_id: int, user_id: int) -> dict[str, Any]:
        return {
            "id_message": post_id,
            "round": k,
            "nick": post["subject"],
            "message": post["text"],
            "date": f"{post['time']:%Y-%m-%d %H:%M:%S}",
        }

    @property
    def _extra_key(self) -> str | None:
        """The key under which a submission holds the second part of its answers, if any."""
        return {"class+contexts": "contexts", "decision+type": "types"}.get(self.server.answer)


#: Each protocol, by its name in the [server] table of a task's file.
_PROTOCOLS: dict[str, type[Protocol]] = {"erisk": Erisk, "mentalriskes": MentalRiskEs}


def protocol_of(task: Task) -> Protocol:
    """Return the protocol that a task's server speaks."""
    server = server_of(task)
    return _PROTOCOLS[server.protocol](server)


def server_of(task: Task) -> Server:
    """Return a task's server, and refuse a task that has none."""
    if task.server is None:
        raise InputError(
            f"The task {task.name} has no server. Name another, or add [server] to its file."
        )
    return task.server


def subject_of(item: dict[str, Any]) -> str:
    """Return the subject of a writing, thread or message."""
    return str(item["targetSubject" if "targetSubject" in item else "nick"])
