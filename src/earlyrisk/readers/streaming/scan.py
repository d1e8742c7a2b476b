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
from earlyrisk.readers.streaming.deciding_rows import joined, rows_of, without_warnings
from earlyrisk.readers.streaming.delimited import DelimitedPieces
from earlyrisk.readers.streaming.json_lines import RecordPieces
from earlyrisk.readers.streaming.pieces import NotStreamableError, ParquetPieces, Pieces
from earlyrisk.readers.streaming.survey import Survey, survey
from earlyrisk.readers.table.loading import format_of

log = logging.getLogger(__name__)


#: A smaller file is read whole.
LARGE_FILE = 16 * 2**20
#: A part is a range of subjects, with all their posts. Where subjects are scattered over the file,
#: parts grow up to `_LARGEST_PART`, so that the file is read `_MOST_PASSES` times at most.
PART_BYTES, _LARGEST_PART, _MOST_PASSES = 32 * 2**20, 512 * 2**20, 32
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
    #: A sample of the posts, in which a detector checks for the columns that it needs.
    sample: Cohort
    #: About how many bytes the posts take.
    size: int

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        """Wrap a cohort that is already in memory, as one part."""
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
    """Check a table of posts for `Detector.predict`, and leave it on disk if it is large.

    A table of 16 MB or more in CSV, TSV, JSON Lines or Parquet is checked now, and later read a few
    subjects at a time, so it may be larger than memory. Anything else that `read` takes is read
    whole. No labels are read.

    Parameters
    ----------
    path : str or path
        A table of posts, or a folder that holds one.
    timezone : str, optional
        The writers' time zone, such as "Asia/Taipei", which gives posts their local hour.
    columns : mapping of str to str, optional
        Maps standard names of columns to those in the file, as in ``{"text": "contenido"}``.
    date_order : {"day-first", "month-first", "year-first"}, optional
        How to read dates such as 01/02/2024, where the file does not show it.
    encoding : str, optional
        The encoding of the tables. If it is given, the posts are read whole.

    Returns
    -------
    Scan
        The checked posts, to pass to `Detector.predict` in place of a cohort. The file must not
        change in between.

    Examples
    --------
    >>> import earlyrisk as er
    >>> detector = er.Detector("tfidf").fit(er.read("study"))
    >>> run = detector.predict(er.scan("new-posts.csv"))
    >>> list(run.subjects) == er.read("new-posts.csv").subjects
    True
    """
    options = ReadOptions.of(
        timezone=timezone, columns=columns, date_order=date_order, encoding=encoding
    )
    return scan_posts(Path(path), options)


def scan_posts(path: Path, options: ReadOptions) -> Scan:
    """Do the work of `scan`, with its keywords gathered into options."""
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
                stamp, pieces = _size_and_time(file), _PIECES[kind.name](file, options.columns)
                found = survey(pieces, context)
        except NotStreamableError as reason:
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
    """Whether the file is a large table, and no export or dump with a table's suffix."""
    if not file.is_file() or file.stat().st_size < LARGE_FILE:
        return False
    if options.authors or options.encoding:  # pieces are read as UTF-8
        return False
    if path.is_dir():
        return is_plain(path, options)
    if is_plain(path, options):
        return True
    if reddit.is_own_export(file, options.columns) or is_dump(
        file, is_expected=options.all_authors
    ):
        return False
    return file.suffix.lower() != ".txt" or study.read(Bundle(file), options) is None


def _parts(
    pieces: Pieces, found: Survey, context: Context, stamp: tuple[int, int]
) -> Iterator[Cohort]:
    """Yield each part as a cohort."""
    parts = partial(_posts_by_part, pieces, found, context, stamp)
    # Telling whether the table runs newest first takes another pass. So it is done only if the
    # order depends on it, and stops at the first timeline that runs oldest first.
    is_newest_first = cache(lambda: runs_newest_first(map(Rows, parts())))
    for posts in parts():
        frame = Cohort.from_posts(posts, is_newest_first).posts
        yield Cohort(frame.match_to_schema(found.sample.schema, missing_columns="insert"))


def _posts_by_part(
    pieces: Pieces, found: Survey, context: Context, stamp: tuple[int, int]
) -> Iterator[Posts]:
    """Yield each part's posts, gathered from its pieces and read with the deciding rows."""
    plan = _plan(found)
    # If subjects come in order, a part starts in the piece where the last one ended. That piece
    # is held, and not read twice.
    needed = (number for _, _, numbers in plan for number in numbers)
    tables = pieces.reread([number for number, _ in groupby(needed)])
    held = None
    for first, last, numbers in plan:
        rows = [found.deciding_rows]
        for number in numbers:
            if _size_and_time(pieces.path) != stamp:
                raise InputError(f"{pieces.path} changed while it was read. Run this again.")
            if number != held:
                held, table = number, next(tables)
            is_wanted = table.ids().is_between(pl.lit(first), pl.lit(last))
            rows.append(rows_of(table, is_wanted & (table.rows <= found.last_row)))
        with without_warnings():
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
        reads = sum(len(needed) for _, _, needed in plan)
        if size >= _LARGEST_PART or reads <= _MOST_PASSES * len(numbers):
            return [(first, last, np.asarray(needed).tolist()) for first, last, needed in plan]
        size *= 2


def _size_and_time(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns
