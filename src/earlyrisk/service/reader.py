"""A detector as the service needs it: checked for fitness, and fed with the posts of requests."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any

import polars as pl

from earlyrisk._utils.errors import InputError
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.columns.names import OFFSET
from earlyrisk.data.columns.zones import Times, in_zone
from earlyrisk.detector.detector import Detector
from earlyrisk.features.batch import Batch
from earlyrisk.features.pictures.encoding import require_extra
from earlyrisk.features.pictures.files import Fault
from earlyrisk.models.anchor_transformer.anchor_transformer import AnchorTransformer
from earlyrisk.models.multimodal.multimodal_cnn import MultimodalCnn
from earlyrisk.service.schemas import Refusal, SubjectsPost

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
_WRITTEN: dict[str, Any] = {"clock": pl.Datetime("us"), OFFSET: pl.Int16, "is_date": pl.Boolean}
#: The field of a request that fills each column which a detector may rely on.
_FIELDS = {name: name for name in ("kind", "likes", "comments", "time")}
_FIELDS |= {OFFSET: "time", "image": "images"}
_SAMPLE = SubjectsPost(
    subject="a", id="1", text="I did not sleep.", time="2024-01-01T03:00+01:00", kind="post"
)


class Reader:
    """`timezone` is for times that do not tell the writer's own, as in `earlyrisk.read`."""

    def __init__(self, detector: Detector, timezone: str | None = None) -> None:
        self.detector, self.fitted, self._timezone = detector, detector.fitted, timezone
        self.reads_pictures = "images" in detector.sources
        if self.reads_pictures:
            require_extra()
        self._check_fitness()
        sample = self._cohort([_SAMPLE], [[]]).posts
        self._needed = [column for column in _FIELDS if self._refuses(sample.drop(column))]
        #: A row of posts with nothing in it.
        self.blank = sample.clear(1).with_columns(subject=pl.lit(""))
        training = self.fitted.training
        #: The score of someone of whom nothing is known.
        self.neutral = training.at_risk / training.subjects * self.fitted.model.gives_probability

    def check(self, posts: Sequence[SubjectsPost]) -> None:
        """Refuse a post that leaves out a source on which the detector relies."""
        needed = {_FIELDS[column] for column in self._needed} | {"text"} & {*self.detector.sources}
        hourless = self._hourless(posts) if OFFSET in self._needed else []
        for row, post in enumerate(posts):
            place = f"Post {row + 1} of this request"
            if self.fitted.window and not post.time:
                raise Refusal(
                    422,
                    f"{place} has no time, which this detector needs, as it reads only the posts "
                    "in its window. Send it with every post.",
                )
            if lacking := sorted(needed - post.model_fields_set):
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

    def batch(self, posts: Sequence[SubjectsPost], folder: Path | None = None) -> Batch:
        """Each subject's posts lie together. Pictures are read by way of files in `folder`."""
        paths = [
            _written(post, folder / str(row)) if folder else [] for row, post in enumerate(posts)
        ]
        return self.fitted.batch(self._cohort(posts, paths), self.detector.encoder)

    def _cohort(self, posts: Sequence[SubjectsPost], paths: Sequence[list[str]]) -> Cohort:
        rows = [
            (post.subject, post.text, post.kind, _known(post.likes), _known(post.comments), images)
            for post, images in zip(posts, paths, strict=True)
        ]
        frame = pl.DataFrame([(*row, None, None) for row in rows], _COLUMNS, orient="row")
        return Cohort(frame.with_columns(times) if (times := self._times(posts)) else frame)

    def _times(self, posts: Sequence[SubjectsPost]) -> list[pl.Series]:
        """Return the columns of times and of offsets, where any post has one."""
        if not any(post.time for post in posts):
            return []
        rows = [_as_written(post.time) if post.time else (None, None, False) for post in posts]
        return in_zone(Times.of(*pl.DataFrame(rows, _WRITTEN, orient="row")), self._timezone)

    def _hourless(self, posts: Sequence[SubjectsPost]) -> list[int]:
        """Return the rows with a time that does not tell the writer's hour."""
        offsets = self._cohort(posts, [[]] * len(posts)).posts[OFFSET]
        return [row for row, post in enumerate(posts) if post.time and offsets[row] is None]

    def _refuses(self, posts: pl.DataFrame) -> bool:
        try:
            self.detector.advance(Cohort(posts), {})
        except InputError:
            return True
        return False

    def _check_fitness(self) -> None:
        detector, model = self.detector, self.fitted.model
        if detector.chunks:
            raise _unfit("its policy answers after chunks of a finished timeline", "without chunks")
        if detector.rule.ranks_within_cohort:
            raise _unfit(
                f"its policy, {detector.rule.name}, ranks subjects within a cohort, round by "
                "round, and live posts come in no rounds",
                "with --policy threshold",
            )
        if detector.encoder.cache_folder:
            raise InputError("The service keeps no embeddings. Load the detector without a cache.")
        if isinstance(model, AnchorTransformer):
            held = f"the embeddings of each subject's last {model.history} messages"
        elif isinstance(model, MultimodalCnn) and detector.sources != ("behaviour",):
            held = f"each subject's last {model.length} words or pictures, in order"
        elif self._state_size(1) < self._state_size(4):
            held = "more with every post, even with the same one again"
        else:
            return
        raise _unfit(
            f"the state of its model, {model.name}, is the history: it holds {held}, and the "
            "service keeps no timelines",
            "of another model, such as evidence",
        )

    def _state_size(self, posts: int) -> int:
        _, states = self.detector.advance(self._cohort([_SAMPLE] * posts, [[]] * posts), {})
        return sum(array.size for array in states[_SAMPLE.subject].values())


def _unfit(reason: str, remedy: str) -> InputError:
    return InputError(f"This detector cannot be served: {reason}. Train one {remedy}.")


def _as_written(text: str) -> tuple[datetime, int | None, bool]:
    """Return what `Times.of` takes."""
    time = datetime.fromisoformat(text)
    minutes = None if (offset := time.utcoffset()) is None else offset // timedelta(minutes=1)
    return time.replace(tzinfo=None), minutes, len(text) <= len(date.min.isoformat())


def _known(count: float | None) -> float | None:
    """A negative count is a hidden one."""
    return None if count is None or count < 0 else count


def _written(post: SubjectsPost, stem: Path) -> list[str]:
    from earlyrisk.features.pictures.decoding import read_picture

    paths = [f"{stem}-{number}" for number in range(len(post.images))]
    for path, content in zip(paths, post.images, strict=True):
        Path(path).write_bytes(content)
        if isinstance(fault := read_picture(path, side=1), Fault):
            raise Refusal(422, f"A picture is {fault}, so nothing was read. Send a JPEG or PNG.")
    return paths
