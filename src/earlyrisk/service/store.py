"""Read and write the rows of the service's database.

Every query goes by an index, so that none slows down as subjects are added.
"""

import hashlib
import json
import sqlite3
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np
import safetensors.numpy

from earlyrisk._utils.arrays import Arrays
from earlyrisk.service.schemas import (
    MAX_URGENT_SUBJECTS,
    Alert,
    Excerpt,
    Point,
    PostWithSubject,
    Review,
    Status,
    UrgentPost,
    UrgentSubject,
)

#: The sentences of so many of a subject's urgent posts are kept, the latest.
_MAX_URGENT_TEXTS = 10

# A page of the queue as it stood at :moment. The first half selects the alerts that have not
# changed since. The second selects those that have, and ranks each by the score that it had then.
_QUEUE = """
SELECT * FROM (
    SELECT score AS place, subject FROM alerts INDEXED BY alerts_by_risk
    WHERE status = :status AND changed <= :moment AND (score, subject) < (:score, :subject)
    ORDER BY score DESC, subject DESC LIMIT :limit
) UNION ALL SELECT * FROM (
    SELECT (
        SELECT score FROM posts WHERE subject = alerts.subject AND received <= :moment
        ORDER BY k DESC LIMIT 1
    ) AS place, subject FROM alerts INDEXED BY alerts_by_change
    WHERE status = :status AND changed > :moment AND raised <= :moment
) WHERE (place, subject) < (:score, :subject)
ORDER BY place DESC, subject DESC LIMIT :limit
"""
_RECORD = """
SELECT id, number, subjects.k, subjects.score, state, status, alerts.k, raised, evidence,
    (SELECT ifnull(max(k), 0) FROM reviews WHERE subject = number),
    EXISTS (SELECT 1 FROM urgent_posts WHERE subject = number AND reviewed IS NULL)
FROM subjects LEFT JOIN alerts ON subject = number
"""
_URGENT_QUEUE = """
SELECT id, waiting, post.k, text, received, reviewed FROM (
    SELECT subject, max(k) AS k, count(*) AS waiting
    FROM urgent_posts INDEXED BY urgent_posts_waiting WHERE reviewed IS NULL
    GROUP BY subject ORDER BY max(received) DESC, subject LIMIT ?
) CROSS JOIN urgent_posts AS post USING (subject, k) CROSS JOIN subjects ON number = subject
ORDER BY received DESC, subject
"""
_ERASE_OLDER_TEXTS = """
UPDATE urgent_posts SET text = NULL WHERE subject = ?1 AND text IS NOT NULL AND k <= (
    SELECT k FROM urgent_posts WHERE subject = ?1 ORDER BY k DESC LIMIT 1 OFFSET ?2
)
"""


@dataclass
class SubjectRecord:
    """All that is known of a subject now, with their latest alert."""

    id: str
    #: The subject's key in the database. It is None until they are saved.
    number: int | None = None
    k: int = 0
    score: float = 0
    state: Arrays = field(default_factory=dict)
    status: Status | None = None
    alert_k: int | None = None
    #: When the alert was raised, in microseconds since 1970.
    raised: int = 0
    evidence: list[Excerpt] = field(default_factory=list)
    #: The last post that any review covers.
    reviewed_k: int = 0
    #: Whether an urgent post waits for a review.
    urgent: bool = False

    @property
    def alert(self) -> bool:
        """Whether an alert stands."""
        return self.status in ("open", "confirmed")

    def unshown_after(self, k: int) -> int:
        """Count the posts after post `k` of which the evidence holds nothing."""
        return self.k - k - len({excerpt.k for excerpt in self.evidence if excerpt.k > k})

    def reply_fields(self) -> dict[str, Any]:
        """Return the fields from which replies about the subject are made."""
        unshown = self.unshown_after(self.reviewed_k)
        return vars(self) | {"subject": self.id, "alert": self.alert, "unshown_posts": unshown}

    def as_alert(self) -> Alert:
        return Alert.model_validate(self.reply_fields() | {"raised": _as_time(self.raised)})


class Store:
    """The service's queries. The caller makes transactions, by `with store.database:`."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        ((self._secret,),) = self._query("SELECT secret FROM facts")
        self._moment: int = self._query("SELECT max(changed) FROM alerts")[0][0] or 0

    def tick(self) -> int:
        """Set and return the timestamp of the writes that follow.

        It is later than any before, even if the clock was set back.
        """
        self._moment = max(self._moment + 1, time.time_ns() // 1000)
        return self._moment

    def hashes(self, post: PostWithSubject) -> tuple[bytes, bytes]:
        """Return the keyed hashes that are stored in place of a post's id and its content."""
        names = post.subject.encode(), post.id.encode()
        return self._hash(*names), self._hash(*names, post.text.encode(), *post.images)

    def load(self, subject: str) -> SubjectRecord:
        """Return a subject's record, which is empty if they are new."""
        rows = self._query(f"{_RECORD} WHERE id = ?", subject)
        return _as_record(*rows[0]) if rows else SubjectRecord(subject)

    def save(self, record: SubjectRecord) -> None:
        state = {name: np.asarray(array, order="C") for name, array in record.state.items()}
        ((record.number,),) = self._query(
            "INSERT INTO subjects VALUES (NULL, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE "
            "SET (k, score, state) = (excluded.k, excluded.score, excluded.state) RETURNING number",
            *(record.id, record.k, record.score, safetensors.numpy.save(state)),
        )
        if record.status:
            evidence = json.dumps(
                [vars(excerpt) for excerpt in record.evidence], ensure_ascii=False
            )
            self._query(
                "REPLACE INTO alerts VALUES (?, ?, ?, ?, ?, ?, ?)",
                *(record.number, record.status, record.alert_k, record.raised, self._moment),
                *(record.score, evidence),
            )

    def delete(self, subject: str) -> bool:
        """Delete a subject, and return whether they existed.

        A keyed hash of the id is kept even if they did not, as their first post may be on its way.
        """
        self._query("REPLACE INTO deleted VALUES (?)", self._hash(subject.encode()))
        found = self._query("DELETE FROM subjects WHERE id = ? RETURNING 1", subject)
        if found:
            self._query("UPDATE facts SET must_scrub = 1")
        return bool(found)

    def is_deleted(self, subject: str) -> bool:
        id_hash = self._hash(subject.encode())
        return bool(self._query("SELECT 1 FROM deleted WHERE id_hash = ?", id_hash))

    def enrol(self, subject: str) -> None:
        self._query("DELETE FROM deleted WHERE id_hash = ?", self._hash(subject.encode()))

    def earlier_post(
        self, subject: str, id_hash: bytes
    ) -> tuple[bytes, int, float, bool, bool | None] | None:
        """Return the content's hash, k, score, alert and urgency of a post that was read before."""
        rows = self._query(
            "SELECT content_hash, k, score, alert, urgent FROM posts INDEXED BY posts_by_id "
            "WHERE subject = (SELECT number FROM subjects WHERE id = ?) AND id_hash = ?",
            *(subject, id_hash),
        )
        return rows[0] if rows else None

    def add_post(
        self, record: SubjectRecord, hashes: tuple[bytes, bytes], point: Point, urgent: bool | None
    ) -> None:
        self._query(
            "INSERT INTO posts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(record.number, point.k, *hashes, self._moment, point.time, point.score, point.alert),
            urgent,
        )

    def add_urgent_post(self, record: SubjectRecord, k: int, text: str) -> None:
        values = record.number, k, self._moment, text
        self._query("INSERT INTO urgent_posts VALUES (?, ?, ?, NULL, ?)", *values)
        self._query(_ERASE_OLDER_TEXTS, record.number, _MAX_URGENT_TEXTS)

    def urgent_posts(self, record: SubjectRecord) -> list[UrgentPost]:
        rows = self._query(
            "SELECT k, text, received, reviewed FROM urgent_posts "
            "WHERE subject = ? ORDER BY k DESC",
            record.number,
        )
        return [_as_urgent_post(*row) for row in rows]

    def review_urgent_posts(self, record: SubjectRecord, k: int) -> None:
        self._query(
            "UPDATE urgent_posts SET reviewed = ? "
            "WHERE subject = ? AND k <= ? AND reviewed IS NULL",
            *(self._moment, record.number, k),
        )

    def urgent_queue(self) -> list[UrgentSubject]:
        """Return the subjects whose urgent posts wait, the latest post first."""
        return [
            UrgentSubject(subject=subject, waiting=waiting, latest=_as_urgent_post(*post))
            for subject, waiting, *post in self._query(_URGENT_QUEUE, MAX_URGENT_SUBJECTS)
        ]

    def count_urgent_subjects(self) -> int:
        query = "SELECT count(DISTINCT subject) FROM urgent_posts WHERE reviewed IS NULL"
        return int(self._query(query)[0][0])

    def points(self, record: SubjectRecord, ks: Iterable[int]) -> list[Point]:
        rows = self._query(
            "SELECT k, score, alert, time FROM posts "
            "WHERE subject = ? AND k IN (SELECT value FROM json_each(?)) ORDER BY k",
            *(record.number, json.dumps(list(ks))),
        )
        return [Point(k=k, score=score, alert=alert, time=at) for k, score, alert, at in rows]

    def record_views(self, subjects: Iterable[str]) -> None:
        """Record the `k` at which each alert was first viewed since its last review."""
        self._query(
            "INSERT OR IGNORE INTO first_views SELECT number, k FROM subjects "
            "WHERE id IN (SELECT value FROM json_each(?))",
            json.dumps(list(subjects)),
        )

    def surely_seen_k(self, record: SubjectRecord) -> int:
        """Return the last post that a review covers if it gives no `k`.

        Clients cannot be told apart, so the reviewer's view may have been the earliest of all.
        With no view since the last review, no more is covered than then. With neither, it is
        the posts that arrived together with the alert.
        """
        if views := self._query("SELECT k FROM first_views WHERE subject = ?", record.number):
            return int(views[0][0])
        query = "SELECT max(k) FROM posts WHERE subject = ? AND received <= ?"
        return record.reviewed_k or int(self._query(query, record.number, record.raised)[0][0])

    def add_review(self, record: SubjectRecord, decision: str, note: str, k: int) -> None:
        values = record.number, self._moment, decision, note, k
        self._query("INSERT INTO reviews VALUES (?, ?, ?, ?, ?)", *values)
        self._query("DELETE FROM first_views WHERE subject = ?", record.number)

    def reviews(self, record: SubjectRecord) -> list[Review]:
        rows = self._query(
            "SELECT decision, note, k, made FROM reviews WHERE subject = ? ORDER BY made",
            record.number,
        )
        return [
            Review(decision=decision, note=note, k=k, time=_as_time(made))
            for decision, note, k, made in rows
        ]

    def queue(
        self, status: Status, limit: int, after: str | None
    ) -> tuple[list[Alert], str | None]:
        """Return a page of alerts, highest score first, and the place of the next page, if any.

        Later pages keep the order of the first, so that nobody is skipped or shown twice.
        """
        moment, score, subject = (after or f"{self._moment}_inf_0").split("_")
        place = {"moment": int(moment), "score": float(score), "subject": int(subject)}
        parameters = place | {"status": status, "limit": limit + 1}
        rows = self.database.execute(_QUEUE, parameters).fetchall()
        records = [
            self._query(f"{_RECORD} WHERE number = ?", number)[0] for _, number in rows[:limit]
        ]
        return (
            [_as_record(*record).as_alert() for record in records],
            "{}_{!r}_{}".format(moment, *rows[limit - 1]) if len(rows) > limit else None,
        )

    def _hash(self, *parts: bytes) -> bytes:
        digest = hashlib.blake2b(key=self._secret, digest_size=16)
        for part in parts:  # The lengths keep ("ab", "c") apart from ("a", "bc").
            digest.update(len(part).to_bytes(8) + part)
        return digest.digest()

    def _query(self, query: str, *values: object) -> list[Any]:
        return self.database.execute(query, values).fetchall()


def _as_record(
    subject: str, number: int, k: int, score: float, state: bytes, *alert: Any
) -> SubjectRecord:
    status, alert_k, raised, evidence, reviewed_k, urgent = alert
    excerpts = [Excerpt(**excerpt) for excerpt in json.loads(evidence or "[]")]
    arrays = safetensors.numpy.load(state)
    return SubjectRecord(
        subject,
        number,
        k,
        score,
        arrays,
        status,
        alert_k,
        raised,
        excerpts,
        reviewed_k,
        bool(urgent),
    )


def _as_urgent_post(k: int, text: str | None, received: int, reviewed: int | None) -> UrgentPost:
    when = None if reviewed is None else _as_time(reviewed)
    return UrgentPost(k=k, text=text, received=_as_time(received), reviewed=when)


def _as_time(moment: int) -> datetime:
    return datetime.fromtimestamp(moment // 1_000_000, UTC)
