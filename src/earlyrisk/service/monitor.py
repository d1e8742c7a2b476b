"""What the service does, apart from HTTP: read posts, raise alerts, and save reviews."""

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
from earlyrisk.service.schemas import (
    Alert,
    Answer,
    Excerpt,
    Point,
    PostWithSubject,
    Queue,
    Refusal,
    RefusedAnswer,
    ReviewRequest,
    Status,
    Subject,
)
from earlyrisk.service.scorer import Scorer
from earlyrisk.service.store import Store, SubjectRecord
from earlyrisk.service.urgent import urgent_encoder, urgent_texts

#: The most points of a trajectory in one reply.
_MAX_POINTS = 500
#: The most subjects without an alert whose strongest sentences are held in memory.
_MAX_PENDING = 50_000
#: A dismissed subject has a second state, which has read only the posts since the dismissal. Its
#: arrays are stored beside those of the first, with this prefix to their names.
_SINCE_DISMISSAL = "afresh."
_NO_SUCH_K = "The subject has no post of that k. Give the k that you were shown."
_DELETED = (
    "This subject was deleted, so their post was not read. Stop sending their posts or, if they "
    "take part again, first send POST /subjects/{id}/enrol."
)


class Monitor:
    """The service's operations. Only one thread may call them, and each returns once on disk."""

    def __init__(self, scorer: Scorer, store: Store, path: Path) -> None:
        self.scorer, self.store, self._path = scorer, store, path
        self._urgent_encoder = urgent_encoder(scorer.detector)
        #: The evidence of subjects without an alert. It is stored only if an alert comes.
        self._pending_evidence: OrderedDict[str, list[Excerpt]] = OrderedDict()

    @classmethod
    @contextmanager
    def opened(cls, detector: Detector, path: Path, timezone: str | None = None) -> Iterator[Self]:
        """Check that the detector can be served, and open or create its database."""
        scorer = Scorer(detector, timezone)
        model = detector.fitted.model.name
        with database.claimed(path, model, content_hash(detector)) as connection:
            yield cls(scorer, Store(connection), path)

    def add(self, posts: Sequence[PostWithSubject]) -> list[Answer]:
        """Read all of the posts, or none. A post that was read before gets its first answer.

        A deleted subject's posts are refused one by one, so that they hold up nobody else's.
        """
        deleted = set(filter(self.store.is_deleted, {post.subject for post in posts}))
        hashes = [self.store.hashes(post) for post in posts]
        contents: dict[bytes, bytes] = {}
        answers: dict[bytes, Answer] = {}
        new_rows: dict[str, list[int]] = {}
        for row, (post, (key, content)) in enumerate(zip(posts, hashes, strict=True)):
            if post.subject in deleted:
                answers[key], contents[key] = self._refused_answer(post.subject), content
            elif earlier := self.store.earlier_post(post.subject, key):
                contents[key], k, score, alert, urgent = earlier
                answers[key] = Answer(
                    subject=post.subject, k=k, score=score, alert=alert, urgent=urgent
                )
            elif key not in contents:
                new_rows.setdefault(post.subject, []).append(row)
            if contents.setdefault(key, content) != content:
                raise Refusal(
                    409,
                    f"Post {row + 1} of this request has the id of an earlier one, and other text "
                    "or pictures, so nothing was read. Give it an id of its own.",
                )
        if new_rows:
            records = {subject: self.store.load(subject) for subject in new_rows}
            subjects = sorted(new_rows)  # A batch holds its subjects in this order.
            rows = [row for subject in subjects for row in new_rows[subject]]
            new_posts = [posts[row] for row in rows]
            batch, encoder = self._batch(new_posts), self._urgent_encoder
            texts = urgent_texts(self.scorer.detector, encoder, batch) if encoder else {}
            points, pending = self._advance(
                new_posts, batch, [records[subject] for subject in subjects]
            )
            with self.store.database:
                for record in records.values():
                    self.store.save(record)
                for place, (row, point) in enumerate(zip(rows, points, strict=True)):
                    record = records[posts[row].subject]
                    urgent = place in texts if encoder else None
                    self.store.add_post(record, hashes[row], point, urgent)
                    if urgent:
                        self.store.add_urgent_post(record, point.k, texts[place])
                    answers[hashes[row][0]] = Answer(
                        subject=record.id, urgent=urgent, **vars(point)
                    )
            self._hold_evidence(pending)
        return [answers[key] for key, _ in hashes]

    def subject(self, subject: str, from_k: int | None = None) -> Subject:
        """Show a subject. The trajectory is thinned evenly, or goes post by post from `from_k`."""
        record = self._existing(subject)
        if record.alert:
            with self.store.database:
                self.store.record_views([subject])
        return self._describe(record, from_k)

    def queue(self, status: Status, limit: int, after: str | None) -> Queue:
        """Show a page of the alerts that have this status. Urgent posts head the open ones."""
        alerts, next_page = self.store.queue(status, limit, after)
        with self.store.database:
            self.store.record_views(alert.subject for alert in alerts if alert.alert)
        return Queue(
            urgent=self.store.urgent_queue() if status == "open" and after is None else [],
            urgent_subjects=self.store.count_urgent_subjects(),
            flags_urgent=self._urgent_encoder is not None,
            alerts=alerts,
            next=next_page,
        )

    def review_urgent(self, subject: str, k: int) -> Subject:
        """Mark a subject's urgent posts up to post `k` as reviewed. No alert or label changes."""
        record = self._existing(subject)
        if k > record.k:
            raise Refusal(422, _NO_SUCH_K)
        self.store.tick()
        with self.store.database:
            self.store.review_urgent_posts(record, k)
        return self._describe(self.store.load(subject))

    def review(self, subject: str, review: ReviewRequest) -> Alert:
        """Save a review, which corrects any earlier one.

        A dismissal closes the alert only if it covers every post so far.
        """
        record = self._existing(subject)
        if record.alert_k is None:
            raise Refusal(404, "This subject has had no alert, so there is nothing to review.")
        self._check_review(record, review)
        prior = self.scorer.prior
        if review.k is None:
            seen_k = self.store.surely_seen_k(record)
        else:
            seen_k = review.k
            # Low-scoring sentences were kept only so that a reviewer would see them.
            record.evidence = [
                excerpt
                for excerpt in record.evidence
                if excerpt.score > prior or not record.alert_k < excerpt.k <= seen_k
            ]
        record.reviewed_k = max(record.reviewed_k, seen_k)
        if review.decision == "confirm":
            record.status = "confirmed"
        else:
            record.status = "open" if record.alert and seen_k < record.k else "dismissed"
        if record.alert:
            # If this corrects a dismissal, the posts since then join the alert's evidence.
            record.state = {
                name: array
                for name, array in record.state.items()
                if not name.startswith(_SINCE_DISMISSAL)
            }
            if pending := self._pending_evidence.get(subject):
                record.evidence = evidence.for_alert(
                    record.evidence + pending, prior, record.alert_k
                )
        self.store.tick()
        with self.store.database:
            self.store.save(record)
            self.store.add_review(record, review.decision, review.note or "", seen_k)
        if record.alert:
            self._pending_evidence.pop(subject, None)
        return record.as_alert()

    def delete(self, subject: str) -> None:
        """Erase a subject, and refuse their posts from now on."""
        self._pending_evidence.pop(subject, None)
        with self.store.database:
            existed = self.store.delete(subject)
        # This also finishes an earlier deletion that failed halfway.
        database.scrub(self.store.database)
        if not existed:
            raise Refusal(
                404,
                "There is no such subject, and any post under this id is refused from now on. "
                "Check the id, and that it is percent-encoded.",
            )

    def enrol(self, subject: str) -> None:
        """Accept a deleted subject's posts again."""
        with self.store.database:
            self.store.enrol(subject)

    def labels(self) -> bytes:
        """Return the reviews as a CSV file of labels."""
        with database.temporary_folder(self._path) as folder:
            database.write_labels(self.store.database, folder / "labels.csv")
            return (folder / "labels.csv").read_bytes()

    def _existing(self, subject: str) -> SubjectRecord:
        if (record := self.store.load(subject)).number is None:
            raise Refusal(
                404, "There is no such subject. Check the id, and that it is percent-encoded."
            )
        return record

    def _describe(self, record: SubjectRecord, from_k: int | None = None) -> Subject:
        if from_k is None:
            count = min(record.k, _MAX_POINTS)
            evenly_spaced = np.linspace(1, record.k, count).round().astype(int).tolist()
            ks = [*evenly_spaced, record.alert_k or 1, *(excerpt.k for excerpt in record.evidence)]
        else:
            ks = list(range(from_k, from_k + _MAX_POINTS))
        return Subject(
            **record.reply_fields(),
            trajectory=self.store.points(record, ks),
            reviews=self.store.reviews(record),
            urgent_posts=self.store.urgent_posts(record),
        )

    def _refused_answer(self, subject: str) -> RefusedAnswer:
        score = self.scorer.prior
        return RefusedAnswer(
            subject=subject, k=0, score=score, alert=False, urgent=None, detail=_DELETED
        )

    def _check_review(self, record: SubjectRecord, review: ReviewRequest) -> None:
        """Refuse a review that has missed another review, and a dismissal of an outdated `k`."""
        if review.k is not None and not 0 <= review.k <= record.k:
            raise Refusal(422, _NO_SUCH_K)
        dismisses = review.decision == "dismiss"
        if review.reviews_seen not in (None, len(self.store.reviews(record))):
            reason = "Another review was saved meanwhile. Read it, and then review again."
        elif dismisses and record.status == "confirmed" and review.reviews_seen is None:
            reason = (
                "This alert has been confirmed. To correct that, read its reviews, and give their "
                "number as reviews_seen."
            )
        elif dismisses and record.alert and review.k is not None and review.k < record.k:
            reason = (
                "New evidence has come since you were shown this alert. Read it, and review again."
            )
            if unshown := record.unshown_after(review.k):
                reason += f" The service cannot show {counted(unshown, 'new post')}."
        else:
            return
        raise Refusal(409, reason, self._describe(record).model_dump(mode="json"))

    def _batch(self, posts: list[PostWithSubject]) -> Batch:
        has_pictures = self.scorer.reads_pictures and any(post.images for post in posts)
        with database.temporary_folder(self._path) if has_pictures else nullcontext() as folder:
            return self.scorer.batch(posts, folder)

    def _advance(
        self, posts: list[PostWithSubject], batch: Batch, records: list[SubjectRecord]
    ) -> tuple[list[Point], dict[str, list[Excerpt]]]:
        """Score new posts, and update their subjects' records in memory.

        Returns each post's point of the trajectory, and each subject's pending evidence.
        """
        states = {record.id: record.state for record in records}
        run, states = self.scorer.fitted.advance(batch, list(states), states)
        alert, timelines = run.alert.copy(), batch.timelines
        if dismissed := [row for row, record in enumerate(records) if record.status == "dismissed"]:
            alert[np.isin(timelines.owner, dismissed)], second_states = self._since_dismissal(
                batch.take(np.array(dismissed)), [records[row] for row in dismissed]
            )
            states |= {subject: states[subject] | state for subject, state in second_states.items()}

        by_subject = self._updated_evidence(batch, records, run, alert)
        pending: dict[str, list[Excerpt]] = {}
        now = self.store.tick()
        for record, excerpts, last, first_alert in zip(
            records, by_subject, timelines.last, timelines.first_flagged(alert), strict=True
        ):
            record.k, record.score = int(run.k[last]), float(run.score[last])
            record.state = states[record.id]
            if alert[last] and not record.alert:
                record.status, record.alert_k, record.raised = "open", int(run.k[first_alert]), now
            if record.alert:
                record.evidence = excerpts
            pending[record.id] = [] if record.alert else excerpts
        rows = zip(posts, run.k.tolist(), run.score.tolist(), alert.tolist(), strict=True)
        points = [
            Point(k=k, score=score, alert=is_alert, time=post.time)
            for post, k, score, is_alert in rows
        ]
        return points, pending

    def _since_dismissal(
        self, batch: Batch, records: list[SubjectRecord]
    ) -> tuple[Bools, dict[str, Arrays]]:
        """Read dismissed subjects' posts as if their timelines began at the dismissal.

        Their full scores stay high for a while, and would raise the same alert again. Returns the
        alert after each post, and the second states of the subjects who did not alert.
        """
        earlier = {record.id: under(record.state, _SINCE_DISMISSAL) for record in records}
        run, states = self.scorer.fitted.advance(batch, list(earlier), earlier)
        alert = run.timelines.ever(np.asarray(run.answer) & (run.score > self.scorer.prior))
        quiet = compress(earlier, ~alert[run.timelines.last])
        return alert, {subject: prefixed(states[subject], _SINCE_DISMISSAL) for subject in quiet}

    def _updated_evidence(
        self, batch: Batch, records: list[SubjectRecord], run: Run, alert: Bools
    ) -> list[list[Excerpt]]:
        """Return each subject's evidence, chosen from their earlier evidence and the new posts."""
        timelines, prior = batch.timelines, self.scorer.prior
        previous_score, was_alerted = np.roll(run.score, 1), np.roll(alert, 1)
        previous_score[timelines.first] = [
            record.score if record.k else prior for record in records
        ]
        was_alerted[timelines.first] = [record.alert for record in records]
        by_subject = [
            list(record.evidence if record.alert else self._pending_evidence.get(record.id, []))
            for record in records
        ]
        # Before an alert, only posts that raise the score count. After it, every post does.
        rows = np.flatnonzero((run.score > previous_score) | alert)
        by_post = evidence.excerpts_of(self.scorer, batch, rows, run.k)
        for row, excerpts in zip(rows, by_post, strict=True):
            candidates = by_subject[timelines.owner[row]]
            candidates += [
                excerpt for excerpt in excerpts if excerpt.score > prior or was_alerted[row]
            ]
            if alert[row] and not candidates:  # An alert always shows something.
                candidates += evidence.strongest(excerpts, prior, 1)

        for index, (record, last, first_alert) in enumerate(
            zip(records, timelines.last, timelines.first_flagged(alert), strict=True)
        ):
            if alert[last]:
                alert_k = (record.alert and record.alert_k) or int(run.k[first_alert])
                by_subject[index] = evidence.for_alert(by_subject[index], prior, alert_k)
            else:
                by_subject[index] = evidence.strongest(by_subject[index], prior)

        # Masking is slow, so it is left until the few sentences to keep are chosen.
        unmasked = [
            (excerpt, batch.posts["text"][int(first) + excerpt.k - record.k - 1])
            for excerpts, record, first in zip(by_subject, records, timelines.first, strict=True)
            for excerpt in excerpts
            if excerpt.k > record.k and excerpt.source == "text"
        ]
        if unmasked:
            excerpts_to_mask, texts = zip(*unmasked, strict=True)
            evidence.mask(excerpts_to_mask, texts, batch.splitting)
        return by_subject

    def _hold_evidence(self, pending: dict[str, list[Excerpt]]) -> None:
        """Keep pending evidence in memory, and drop that of the subjects silent for longest."""
        for subject, excerpts in pending.items():
            self._pending_evidence.pop(subject, None)
            if excerpts:
                self._pending_evidence[subject] = excerpts
        while len(self._pending_evidence) > _MAX_PENDING:
            self._pending_evidence.popitem(last=False)
