"""What the service does, apart from HTTP. One thread calls it, and a call returns once on disk."""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import compress
from pathlib import Path
from typing import Self

import numpy as np

from earlyrisk._utils.arrays import Arrays, Bools
from earlyrisk._utils.errors import counted
from earlyrisk.data.run import Run
from earlyrisk.data.states import prefixed, under
from earlyrisk.detector.detector import Detector, content_hash
from earlyrisk.features.batch import Batch
from earlyrisk.service import database, evidence
from earlyrisk.service.labels import write_labels
from earlyrisk.service.reader import Reader
from earlyrisk.service.schemas import (
    Alert,
    Answer,
    Point,
    Queue,
    Refusal,
    Sign,
    Status,
    Subject,
    SubjectsPost,
    Unread,
    Verdict,
)
from earlyrisk.service.store import Entry, Store

MOST_POINTS = 500
#: Before the names in a second state, which has read only the posts since a dismissal.
_AFRESH = "afresh."
#: So many subjects without an alert have their strongest sentences in memory.
_MOST_IN_MIND = 50_000
_DELETED = (
    "This subject was deleted, so their post was not read. Stop sending their posts or, if they "
    "take part again, first send POST /subjects/{id}/enrol."
)


class Monitor:
    def __init__(self, reader: Reader, store: Store, path: Path) -> None:
        self.reader, self.store, self._path = reader, store, path
        #: What would explain an alert, should one come. Only then is it written down.
        self._in_mind: OrderedDict[str, list[Sign]] = OrderedDict()

    @classmethod
    @contextmanager
    def opened(cls, detector: Detector, path: Path, timezone: str | None = None) -> Iterator[Self]:
        reader = Reader(detector, timezone)
        with database.claimed(path, detector.fitted.model.name, content_hash(detector)) as found:
            yield cls(reader, Store(found), path)

    def add(self, posts: Sequence[SubjectsPost]) -> list[Answer]:
        """Read all of the posts, or none. One that was read before gets its first answer.

        A deleted subject's posts are passed over, so that they hold up nobody else's.
        """
        deleted = set(filter(self.store.is_deleted, {post.subject for post in posts}))
        hashes = [self.store.hashes(post) for post in posts]
        contents: dict[bytes, bytes] = {}
        answers: dict[bytes, Answer] = {}
        new: dict[str, list[int]] = {}
        for row, (post, (key, content)) in enumerate(zip(posts, hashes, strict=True)):
            if post.subject in deleted:
                answers[key], contents[key] = self._unread(post.subject), content
            elif earlier := self.store.earlier_post(post.subject, key):
                contents[key], k, score, alert = earlier
                answers[key] = Answer(subject=post.subject, k=k, score=score, alert=alert)
            elif key not in contents:
                new.setdefault(post.subject, []).append(row)
            if contents.setdefault(key, content) != content:
                raise Refusal(
                    409,
                    f"Post {row + 1} of this request has the id of an earlier one, and other text "
                    "or pictures, so nothing was read. Give it an id of its own.",
                )
        if rows := [row for some in new.values() for row in some]:
            entries = {subject: self.store.entry(subject) for subject in new}
            points, in_mind = self._read([posts[row] for row in rows], list(entries.values()))
            with self.store.database:
                for entry in entries.values():
                    self.store.save(entry)
                for row, point in zip(rows, points, strict=True):
                    self.store.add_post(entries[posts[row].subject], hashes[row], point)
                    answers[hashes[row][0]] = Answer(subject=posts[row].subject, **vars(point))
            self._bear_in_mind(in_mind)
        return [answers[key] for key, _ in hashes]

    def subject(self, subject: str, from_k: int | None = None) -> Subject:
        """Show a subject. The trajectory is thinned evenly, or goes post by post from `from_k`."""
        entry = self._known(subject)
        if entry.alert:
            with self.store.database:
                self.store.record_views([subject])
        return self._describe(entry, from_k)

    def queue(self, status: Status, limit: int, after: str | None) -> Queue:
        """Show a page of the alerts that have this status."""
        queue = self.store.queue(status, limit, after)
        with self.store.database:
            self.store.record_views(alert.subject for alert in queue.alerts if alert.alert)
        return queue

    def _describe(self, entry: Entry, from_k: int | None = None) -> Subject:
        if from_k is None:
            even = np.linspace(1, entry.k, min(entry.k, MOST_POINTS)).round().astype(int).tolist()
            ks = [*even, entry.alert_k or 1, *(sign.k for sign in entry.evidence)]
        else:
            ks = list(range(from_k, from_k + MOST_POINTS))
        rest = {"trajectory": self.store.points(entry, ks), "reviews": self.store.reviews(entry)}
        return Subject.model_validate(entry.reply_fields() | rest)

    def _check_review(self, entry: Entry, verdict: Verdict) -> None:
        """Refuse a review whose reviewer has missed another review, or dismisses a stale view."""
        if verdict.k is not None and not 0 <= verdict.k <= entry.k:
            raise Refusal(422, "The subject has no post of that k. Give the k that you were shown.")
        dismisses = verdict.decision == "dismiss"
        if verdict.reviews_seen not in (None, len(self.store.reviews(entry))):
            reason = "Another review was saved meanwhile. Read it, and then review again."
        elif dismisses and entry.status == "confirmed" and verdict.reviews_seen is None:
            reason = (
                "This alert has been confirmed. To correct that, read its reviews, and give their "
                "number as reviews_seen."
            )
        elif dismisses and entry.alert and verdict.k is not None and verdict.k < entry.k:
            reason = (
                "New evidence has come since you were shown this alert. Read it, and review again."
            )
            if unshown := entry.unshown_after(verdict.k):
                reason += f" The service cannot show {counted(unshown, 'new post')}."
        else:
            return
        raise Refusal(409, reason, self._describe(entry).model_dump(mode="json"))

    def review(self, subject: str, verdict: Verdict) -> Alert:
        """Save a review, which corrects any earlier one.

        A dismissal closes the alert only if it covers every post so far.
        """
        entry = self._known(subject)
        if entry.alert_k is None:
            raise Refusal(404, "This subject has had no alert, so there is nothing to review.")
        self._check_review(entry, verdict)
        neutral = self.reader.neutral
        if verdict.k is None:
            seen_k = self.store.surely_seen_k(entry)
        else:
            seen_k = verdict.k
            # Low-scoring sentences were kept only so that a reviewer would see them.
            entry.evidence = [
                sign
                for sign in entry.evidence
                if sign.score > neutral or not entry.alert_k < sign.k <= seen_k
            ]
        entry.reviewed_k = max(entry.reviewed_k, seen_k)
        if verdict.decision == "confirm":
            entry.status = "confirmed"
        else:
            entry.status = "open" if entry.alert and seen_k < entry.k else "dismissed"
        if entry.alert:
            entry.state = {n: one for n, one in entry.state.items() if not n.startswith(_AFRESH)}
            if since_dismissal := self._in_mind.get(subject):
                signs = entry.evidence + since_dismissal
                entry.evidence = evidence.of_alert(signs, neutral, entry.alert_k, entry.k)
        self.store.now()
        with self.store.database:
            self.store.save(entry)
            self.store.add_review(entry, verdict.decision, verdict.note or "", seen_k)
        if entry.alert:
            self._in_mind.pop(subject, None)
        return entry.as_alert()

    def forget(self, subject: str) -> None:
        self._in_mind.pop(subject, None)
        with self.store.database:
            was_known = self.store.delete(subject)
        database.scrub(self.store.database)  # also what an earlier try left undone
        if not was_known:
            raise Refusal(
                404,
                "There is no such subject, and any post under this id is refused from now on. "
                "Check the id, and that it is percent-encoded.",
            )

    def enrol(self, subject: str) -> None:
        with self.store.database:
            self.store.enrol(subject)

    def labels(self) -> bytes:
        with database.passing_folder(self._path) as folder:
            write_labels(self.store.database, folder / "labels.csv")
            return (folder / "labels.csv").read_bytes()

    def _read(
        self, posts: list[SubjectsPost], entries: list[Entry]
    ) -> tuple[list[Point], dict[str, list[Sign]]]:
        """Move the entries on. Return each post's point, and what to bear in mind, by subject."""
        has_pictures = self.reader.reads_pictures and any(post.images for post in posts)
        with database.passing_folder(self._path) if has_pictures else nullcontext() as folder:
            batch = self.reader.batch(posts, folder)
        states = {entry.id: entry.state for entry in entries}
        run, states = self.reader.fitted.advance(batch, list(states), states)
        alert, timelines = run.alert.copy(), batch.timelines
        if dismissed := [row for row, entry in enumerate(entries) if entry.status == "dismissed"]:
            part, rows = batch.take(np.array(dismissed)), np.isin(timelines.owner, dismissed)
            alert[rows], second = self._afresh(part, [entries[row] for row in dismissed])
            states |= {subject: states[subject] | state for subject, state in second.items()}

        signs, in_mind, now = self._signs(batch, entries, run, alert), {}, self.store.now()
        spans = zip(entries, signs, timelines.last, timelines.first_flagged(alert), strict=True)
        for entry, own, last, alerting in spans:
            entry.k, entry.score = int(run.k[last]), float(run.score[last])
            entry.state = states[entry.id]
            if alert[last] and not entry.alert:
                entry.status, entry.alert_k, entry.raised = "open", int(run.k[alerting]), now
            entry.evidence, in_mind[entry.id] = (own, []) if entry.alert else (entry.evidence, own)
        values = zip(posts, run.k.tolist(), run.score.tolist(), alert.tolist(), strict=True)
        return [Point(k=k, score=s, alert=a, time=post.time) for post, k, s, a in values], in_mind

    def _afresh(self, batch: Batch, entries: list[Entry]) -> tuple[Bools, dict[str, Arrays]]:
        """Read posts since a dismissal as a newcomer's. Return alerts, and the others' states."""
        earlier = {entry.id: under(entry.state, _AFRESH) for entry in entries}
        run, states = self.reader.fitted.advance(batch, list(earlier), earlier)
        alert = run.timelines.ever(np.asarray(run.answer) & (run.score > self.reader.neutral))
        quiet = compress(earlier, ~alert[run.timelines.last])
        return alert, {subject: prefixed(states[subject], _AFRESH) for subject in quiet}

    def _signs(
        self, batch: Batch, entries: list[Entry], run: Run, alert: Bools
    ) -> list[list[Sign]]:
        """Return each subject's strongest signs, with those of the new posts among them."""
        timelines, neutral = batch.timelines, self.reader.neutral
        before, was_alerted = np.roll(run.score, 1), np.roll(alert, 1)
        before[timelines.first] = [entry.score if entry.k else neutral for entry in entries]
        was_alerted[timelines.first] = [entry.alert for entry in entries]
        rows = np.flatnonzero((run.score > before) | alert)
        found = [list(c.evidence if c.alert else self._in_mind.get(c.id, [])) for c in entries]
        by_post = evidence.signs_in(self.reader, batch, rows, run.k)
        for row, signs in zip(rows, by_post, strict=True):
            telling = [sign for sign in signs if sign.score > neutral or was_alerted[row]]
            if alert[row] and not (telling or found[timelines.owner[row]]):
                telling = evidence.strongest(signs, neutral)[:1]
            found[timelines.owner[row]] += telling
        spans = zip(entries, timelines.last, timelines.first_flagged(alert), strict=True)
        for owner, (entry, last, alerting) in enumerate(spans):
            if alert[last]:
                alert_k = (entry.alert and entry.alert_k) or int(run.k[alerting])
                found[owner] = evidence.of_alert(found[owner], neutral, alert_k, int(run.k[last]))
            else:
                found[owner] = evidence.strongest(found[owner], neutral)
        new = [
            (sign, batch.posts["text"][int(first) + sign.k - entry.k - 1])
            for signs, entry, first in zip(found, entries, timelines.first, strict=True)
            for sign in signs
            if sign.k > entry.k and sign.source == "text"
        ]
        if new:
            evidence.mask(*zip(*new, strict=True))
        return found

    def _bear_in_mind(self, signs: dict[str, list[Sign]]) -> None:
        for subject, own in signs.items():
            self._in_mind.pop(subject, None)
            if own:
                self._in_mind[subject] = own
        while len(self._in_mind) > _MOST_IN_MIND:
            self._in_mind.popitem(last=False)

    def _unread(self, subject: str) -> Unread:
        return Unread(subject=subject, k=0, score=self.reader.neutral, alert=False, detail=_DELETED)

    def _known(self, subject: str) -> Entry:
        if (entry := self.store.entry(subject)).number is None:
            raise Refusal(
                404, "There is no such subject. Check the id, and that it is percent-encoded."
            )
        return entry
