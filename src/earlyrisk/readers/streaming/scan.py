"""Read a table of posts that is too large for memory, a range of subjects at a time."""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import PathLike
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.columns.names import check_names
from earlyrisk.data.columns.order import Rows, runs_newest_first
from earlyrisk.data.columns.posts import Context, Posts, read_post_columns
from earlyrisk.data.timelines import Timelines
from earlyrisk.readers.archives import Bundle
from earlyrisk.readers.exports import reddit, study
from earlyrisk.readers.exports.dumps import is_dump
from earlyrisk.readers.formats import is_plain
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.plain import table_in, unwrapped
from earlyrisk.readers.reading import read_posts, reported, subjects_table
from earlyrisk.readers.streaming.deciding_rows import joined, quietly, rows_of
from earlyrisk.readers.streaming.delimited import DelimitedPieces
from earlyrisk.readers.streaming.json_lines import RecordPieces
from earlyrisk.readers.streaming.pieces import ParquetPieces, Pieces, UnfitError
from earlyrisk.readers.streaming.survey import Survey, survey
from earlyrisk.readers.table.loading import format_of

log = logging.getLogger(__name__)


#: A smaller file is read whole.
LARGE_FILE = 16 * 2**20
#: Parts grow from the first size to the second, if the file would be read more times than this.
PART_BYTES, _LARGEST_PART, _PASSES = 32 * 2**20, 512 * 2**20, 32
_PIECES: dict[str, Callable[[Path, Mapping[str, str]], Pieces]] = {
    **dict.fromkeys(["CSV", "TSV", "delimited text"], DelimitedPieces),
    "JSON Lines": RecordPieces,
    "Parquet": ParquetPieces,
}


@dataclass(frozen=True, eq=False, repr=False)
class Scan:
    """Posts that have been checked, and are read as they are needed. Made by `earlyrisk.scan`."""

    #: Yields cohorts of whole timelines, in the order of the subjects.
    parts: Callable[[], Iterator[Cohort]]
    timelines: Timelines
    #: It stands for all the posts where a detector checks what they have.
    sample: Cohort
    #: About how many bytes the posts take.
    size: int

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        size = int(cohort.posts.estimated_size())
        return cls(lambda: iter([cohort]), cohort.timelines, cohort, size)

    def __repr__(self) -> str:
        return f"Scan({len(self.timelines)} subjects, {self.timelines.lengths.sum()} posts)"


def scan(
    path: PathLike,
    *,
    timezone: str | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
) -> Scan:
    """Check posts for `Detector.predict`, and leave a large table of them on disk.

    The arguments are those of `earlyrisk.read`. No labels are read.
    """
    options = ReadOptions.of(
        timezone=timezone, columns=columns, date_order=date_order, encoding=encoding
    )
    return scan_posts(Path(path), options)


def scan_posts(path: Path, options: ReadOptions) -> Scan:
    path = unwrapped(path)
    file = table_in(path, "posts") if path.is_dir() else path
    kind = format_of(file) if file and _is_large_table(path, file, options) else None
    if file and kind and kind.name in _PIECES:
        check_names(options.columns)
        context = Context(
            folder=file.parent,
            timezone=options.timezone,
            subjects=subjects_table(path, options),
            date_order=options.date_order,
        )
        try:
            with kind.parsing(file):
                stamp, pieces = _stamp(file), _PIECES[kind.name](file, options.columns)
                found = survey(pieces, context)
        except UnfitError as reason:
            log.warning("%s is read into memory whole, as %s.", file, reason)
        else:
            return Scan(
                parts=partial(_parts, pieces, found, context, stamp),
                timelines=Timelines.of(found.subjects["posts"]),
                sample=reported(Cohort(found.sample, read_report=found.read_report)),
                size=int(found.subjects["bytes"].sum()),
            )
    return Scan.of(read_posts(path, options))


def _is_large_table(path: Path, file: Path, options: ReadOptions) -> bool:
    """Exports and dumps may end as tables do."""
    if not file.is_file() or file.stat().st_size < LARGE_FILE:
        return False
    if options.authors or options.encoding:  # pieces are read as UTF-8
        return False
    if path.is_dir():
        return is_plain(path, options)
    if is_plain(path, options):
        return True
    if reddit.is_own(file, options.columns) or is_dump(file, is_expected=options.all_authors):
        return False
    return file.suffix.lower() != ".txt" or study.read(Bundle(file), options) is None


def _parts(
    pieces: Pieces, found: Survey, context: Context, stamp: tuple[int, int]
) -> Iterator[Cohort]:
    parts = partial(_rows, pieces, found, context, stamp)
    # This takes another pass, but only if it matters, and as far as the first timeline that rises.
    is_newest_first = cache(lambda: runs_newest_first(map(Rows, parts())))
    for posts in parts():
        frame = Cohort.from_posts(posts, is_newest_first).posts
        yield Cohort(frame.match_to_schema(found.sample.schema, missing_columns="insert"))


def _rows(
    pieces: Pieces, found: Survey, context: Context, stamp: tuple[int, int]
) -> Iterator[Posts]:
    plan = _plan(found)
    # Where subjects come in order, a part starts in the piece that the last one ended in.
    tables = pieces.again([key for key, _ in groupby(one for _, _, some in plan for one in some)])
    held = None
    for first, last, numbers in plan:
        rows = [found.witnesses]
        for number in numbers:
            if _stamp(pieces.path) != stamp:
                raise InputError(f"{pieces.path} changed while it was read. Run this again.")
            if number != held:
                held, table = number, next(tables)
            is_wanted = table.ids().is_between(pl.lit(first), pl.lit(last))
            rows.append(rows_of(table, is_wanted & (table.rows <= found.last_row)))
        with quietly():
            posts = read_post_columns(joined(rows), context).between(first, last)
        yield posts


def _plan(found: Survey) -> list[tuple[str, str, list[int]]]:
    """Return each part's first and last subject, and the pieces that may hold its rows."""
    size, numbers = PART_BYTES, found.pieces.to_numpy()
    while True:
        before = pl.col("bytes").cum_sum() - pl.col("bytes")
        plan = []
        for _, part in found.subjects.group_by(before // size, maintain_order=True):
            begun = part["first"].sort().to_numpy().searchsorted(numbers, "right")
            ended = part["last"].sort().to_numpy().searchsorted(numbers)
            plan.append((part["subject"][0], part["subject"][-1], numbers[begun > ended]))
        if size >= _LARGEST_PART or sum(len(one[2]) for one in plan) <= _PASSES * len(numbers):
            return [(first, last, np.asarray(some).tolist()) for first, last, some in plan]
        size *= 2


def _stamp(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns
