"""Make the contents of a release from the posts in its files, whatever their format."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import polars as pl

from earlyrisk._utils.errors import InputError, counted
from earlyrisk.data.columns.table import Table
from earlyrisk.data.read_report import ReadReport
from earlyrisk.readers.archives import Bundle
from earlyrisk.readers.contents import Contents
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.releases.gold import gold_files
from earlyrisk.readers.releases.labelling import find_gold
from earlyrisk.readers.releases.subjects import Timeline, identify


def contents_of(
    bundle: Bundle,
    options: ReadOptions,
    timelines: Sequence[Timeline],
    posts: pl.DataFrame,
    read_report: ReadReport,
) -> Contents:
    """Identify a release's subjects, put their posts in order, and attach its labels.

    `posts` is in the files' order, and has the columns of `rounds.posts_of` except subject. It also
    has the numbers of each post's `timeline` and `file`, its `date` as written, and perhaps its
    `round` and a `place`, which is a time to order it by in place of its own.
    """
    if options.authors:
        raise InputError(
            f"{bundle.root}: this is a release, and --author is for chats and dumps. Leave it out."
        )
    if posts.is_empty():
        raise InputError(f"{bundle.root}: no subject here has any post. Check the download.")
    empty = Counter({"subjects without posts": len(timelines) - posts["timeline"].n_unique()})
    dated = ReadReport(skipped=empty, notes=_check_dates(timelines, posts))
    subjects, posts, identified = identify(timelines, posts)
    posts = _in_order(posts.drop("date"))
    frame = posts.select(
        pl.lit(pl.Series("subject", subjects)).gather("timeline"), "^(text|time|kind)$"
    )
    return Contents(
        Table(frame, str(bundle.root), pl.int_range(1, len(frame) + 1, eager=True)),
        ReadReport.joined([read_report, dated, identified]),
        gold=partial(find_gold, bundle, options, dict(zip(timelines, subjects, strict=True))),
        in_order=True,
        gold_places=partial(gold_files, bundle),
    )


def _check_dates(timelines: Sequence[Timeline], posts: pl.DataFrame) -> tuple[str, ...]:
    """Return a note on any unreadable dates. Refuse a subject whose order is unknown."""
    if not (undated := posts["time"].null_count()):
        return ()
    has_no_order = pl.col("time").is_null()
    if "round" in posts.columns:
        has_no_order &= pl.col("round").is_null()
    lost = posts.filter(has_no_order.all().over("timeline"), pl.col("date").str.contains(r"\S"))
    if len(lost):
        raise InputError(
            f"{timelines[lost['timeline'][0]].file}: no date of this subject can be read, so the "
            "order of their posts is unknown. Write dates as 2024-03-31 14:05:00."
        )
    return (f"No date can be read for {counted(undated, 'post')}. The files' order is kept there.",)


def _in_order(posts: pl.DataFrame) -> pl.DataFrame:
    """Sort by round and time. In a file that runs newest first, equal times are reversed too."""
    place = pl.col("place" if "place" in posts.columns else "time")
    if posts.select(place.has_nulls()).item():
        place = place.forward_fill().backward_fill().over("timeline")
    posts = posts.with_columns(place=place.dt.epoch(), row=pl.int_range(pl.len()))
    is_same_file = (pl.col("file").diff() == 0) & (pl.col("timeline").diff() == 0)
    step = pl.when(is_same_file).then(pl.col("place").diff().sign()).otherwise(0).fill_null(0)
    falls, rises = (pl.col("step") < 0).sum(), (pl.col("step") > 0).sum()
    is_newest_first = falls > 10 * rises  # a few posts out of place change nothing
    # A file with one time throughout goes the way of the rest.
    is_newest_first = (
        pl.when((falls + rises).over("file") > 0)
        .then(is_newest_first.over("file"))
        .otherwise(is_newest_first)
    )
    row = pl.when(is_newest_first).then(-pl.col("row")).otherwise("row")
    keys = [name for name in ("timeline", "round", "place", "row") if name in posts.columns]
    return posts.with_columns(step=step).with_columns(row=row).sort(keys)
