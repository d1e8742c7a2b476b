"""Check that a detector can be served, and turn the posts of requests into its input."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any

import polars as pl

from earlyrisk._utils.errors import InputError
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.columns.names import OFFSET
from earlyrisk.data.columns.posts import Posts
from earlyrisk.data.columns.zones import Times
from earlyrisk.detector.detector import Detector
from earlyrisk.features.batch import Batch
from earlyrisk.features.pictures.encoding import require_extra
from earlyrisk.features.pictures.files import Fault
from earlyrisk.service.schemas import PostWithSubject, Refusal

_COLUMNS: dict[str, Any] = {
    "subject": pl.String,
    "text": pl.String,
    "kind": pl.String,
    "likes": pl.Float64,
    "comments": pl.Float64,
    "image": pl.List(pl.String),
    "time": pl.Datetime("us", "UTC"),
    OFFSET: pl.Int16,
}
#: The arguments of `Times.of`, as columns.
_TIME_PARTS: dict[str, Any] = {"clock": pl.Datetime("us"), OFFSET: pl.Int16, "is_date": pl.Boolean}
#: The field of a request that fills each column which a detector may rely on.
_FIELDS = {name: name for name in ("kind", "likes", "comments", "time")}
_FIELDS |= {OFFSET: "time", "image": "images"}
_SAMPLE = PostWithSubject(
    subject="a", id="1", text="I did not sleep.", time="2024-01-01T03:00+01:00", kind="post"
)


class Scorer:
    """A detector as the service uses it.

    `timezone` is for times that do not tell the writer's own, as in `earlyrisk.read`.
    """

    def __init__(self, detector: Detector, timezone: str | None = None) -> None:
        self.detector, self.fitted, self._timezone = detector, detector.fitted, timezone
        self.reads_pictures = "images" in detector.sources
        if self.reads_pictures:
            require_extra()
        self._check_servable()
        needs = self.fitted.needs
        self._needs_hour = OFFSET in needs.columns
        self._required_fields = {_FIELDS[column] for column in needs.columns if column in _FIELDS}
        if "text" in detector.sources:
            self._required_fields.add("text")
        #: A row of posts with nothing in it.
        self.blank = self._sample(1).posts.clear(1).with_columns(subject=pl.lit(""))
        share_at_risk = self.fitted.training.share_at_risk
        #: The score of someone of whom nothing is known.
        self.prior = share_at_risk if self.fitted.model.gives_probability else 0.0

    def check(self, posts: Sequence[PostWithSubject]) -> None:
        """Refuse a post that leaves out a source on which the detector relies."""
        hourless = self._rows_without_hour(posts) if self._needs_hour else []
        for row, post in enumerate(posts):
            place = f"Post {row + 1} of this request"
            if self.fitted.window and not post.time:
                raise Refusal(
                    422,
                    f"{place} has no time, which this detector needs, as it reads only the posts "
                    "in its window. Send it with every post.",
                )
            if lacking := sorted(self._required_fields - post.model_fields_set):
                raise Refusal(
                    422,
                    f"{place} lacks {', '.join(lacking)}, on which this detector relies. Send each "
                    'with every post: as null where unknown, as [] for no pictures, as "" for no '
                    "text.",
                )
            if row in hourless:
                raise Refusal(
                    422,
                    f"{place} does not tell the writer's hour, on which this detector relies. Give "
                    "the time with its offset from UTC, or start the service with --timezone.",
                )

    def batch(self, posts: Sequence[PostWithSubject], folder: Path | None = None) -> Batch:
        """Compute the features of posts that are sorted by subject.

        Pictures are read only if there is a `folder` to write them to, as encoders take files.
        """
        paths = [
            _write_pictures(post, folder / str(row)) if folder else []
            for row, post in enumerate(posts)
        ]
        cohort = Cohort.from_posts(self._normalise(posts, paths))
        return self.fitted.batch(cohort, self.detector.encoder)

    def _normalise(self, posts: Sequence[PostWithSubject], paths: Sequence[list[str]]) -> Posts:
        rows = [
            (post.subject, post.text, post.kind, post.likes, post.comments, images, None, None)
            for post, images in zip(posts, paths, strict=True)
        ]
        frame = pl.DataFrame(rows, _COLUMNS, orient="row")
        if not any(post.time for post in posts):
            return Posts.of(frame)
        parts = [_time_parts(post.time) if post.time else (None, None, False) for post in posts]
        times = Times.of(*pl.DataFrame(parts, _TIME_PARTS, orient="row"))
        return Posts.of(frame, times, self._timezone)

    def _sample(self, posts: int) -> Cohort:
        """Return one subject who wrote the same made-up post this many times."""
        return Cohort.from_posts(self._normalise([_SAMPLE] * posts, [[]] * posts))

    def _rows_without_hour(self, posts: Sequence[PostWithSubject]) -> list[int]:
        """Return the rows with a time that does not tell the writer's hour."""
        offsets = self._normalise(posts, [[]] * len(posts)).frame[OFFSET]
        return [row for row, post in enumerate(posts) if post.time and offsets[row] is None]

    def _check_servable(self) -> None:
        detector = self.detector
        if detector.chunks:
            raise _unservable(
                "its policy answers after chunks of a finished timeline", "without chunks"
            )
        if detector.rule.ranks_within_cohort:
            raise _unservable(
                f"its policy, {detector.rule.name}, ranks subjects within a cohort, round by "
                "round, and live posts come in no rounds",
                "with --policy threshold",
            )
        if detector.encoder.cache_folder:
            raise InputError("The service keeps no embeddings. Load the detector without a cache.")
        history = self.fitted.needs.history
        # A user's model may not declare its history, so also see whether its state grows.
        if not history and self._state_size(1) < self._state_size(4):
            history = "more with every post, even with the same one again"
        if history:
            raise _unservable(
                f"the state of its model, {self.fitted.model.name}, is the history: it holds "
                f"{history}, and the service keeps no timelines",
                "of another model, such as evidence",
            )

    def _state_size(self, posts: int) -> int:
        _, states = self.detector.advance(self._sample(posts), {})
        return sum(array.size for array in states[_SAMPLE.subject].values())


def _unservable(reason: str, remedy: str) -> InputError:
    return InputError(f"This detector cannot be served: {reason}. Train one {remedy}.")


def _time_parts(text: str) -> tuple[datetime, int | None, bool]:
    """Return an ISO time's clock, its offset in minutes if any, and whether it is only a date."""
    time = datetime.fromisoformat(text)
    minutes = None if (offset := time.utcoffset()) is None else offset // timedelta(minutes=1)
    return time.replace(tzinfo=None), minutes, len(text) <= len(date.min.isoformat())


def _write_pictures(post: PostWithSubject, stem: Path) -> list[str]:
    """Write a post's pictures to files and return their paths. Refuse any that is unreadable."""
    # This needs the extra `images`, which a detector of text does without.
    from earlyrisk.features.pictures.decoding import read_picture

    paths = [f"{stem}-{number}" for number in range(len(post.images))]
    for path, content in zip(paths, post.images, strict=True):
        Path(path).write_bytes(content)
        if isinstance(fault := read_picture(path, side=1), Fault):
            raise Refusal(422, f"A picture is {fault}, so nothing was read. Send a JPEG or PNG.")
    return paths
