"""Keep a detector to the span of time that its training cases covered.

A model's state cannot forget a single post, and keeping the posts to read them again would store a
timeline. So several readings of the timeline run side by side, each with a state of its own. A
fresh one starts in each seventh of the window, and ends when its first post leaves the window. Each
post gets the score of the oldest reading that is still running.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import TypeAlias

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Arrays, Bools, Floats
from earlyrisk._utils.errors import InputError, counted, examples
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.states import gather, prefixed, scatter, under
from earlyrisk.data.timelines import Timelines
from earlyrisk.features.batch import Batch

log = logging.getLogger(__name__)

#: Takes new posts and each subject's state, and returns signals by post and new states.
Read: TypeAlias = Callable[[Batch, Sequence[Arrays]], tuple[Arrays, list[Arrays]]]

#: The signal that says how many posts a score rests on.
POSTS_READ = "posts_read."
#: The window is cut into so many steps. Stored detectors' scores depend on it.
STEPS = 7
#: Readings that start so many steps apart never overlap, so they can share one slot of a state.
_SLOTS = STEPS + 1
_DAY, _HOUR, _MICROSECOND = timedelta(days=1), timedelta(hours=1), timedelta(microseconds=1)


def in_words(window: timedelta) -> str:
    """Return a window in words, such as "14 days"."""
    count, unit = (window / _HOUR, "hour") if window % _DAY else (window.days, "day")
    return f"{count:g} {unit}" if count == 1 else f"{count:g} {unit}s"


def require_times(posts: pl.DataFrame, window: timedelta) -> None:
    """Refuse posts without times, which a detector with a window needs."""
    if "time" not in posts.columns:
        lack = "the posts have no times. Give the column 'time'"
    elif posts["time"].has_nulls():
        subjects = posts.filter(pl.col("time").is_null())["subject"].unique(maintain_order=True)
        lack = f"some posts of {examples(subjects)} have no time. Give each one or leave it out"
    else:
        return
    raise InputError(
        f"This detector reads only the last {in_words(window)} of a timeline, but {lack}, or train "
        "a detector without --window."
    )


def cut_cases(cohort: Cohort, window: timedelta | None) -> Cohort:
    """Cut cases that were read without a window to this one."""
    if window is None or cohort.read_report.window or not _holds_cases(cohort):
        return cohort
    posts = cohort.posts.filter(pl.col("days_before") <= window / _DAY)
    if posts.is_empty():
        raise InputError(
            f"No post comes in the {in_words(window)} before its subject's assessment, which is "
            "this detector's window. Check the dates."
        )
    cut = replace(cohort, posts=posts, read_report=replace(cohort.read_report, window=window))
    if empty := len(cohort.subjects) - len(cut.subjects):
        log.warning("Left out %s without posts in the detector's window.", counted(empty, "case"))
    return cut


def fits_in(cohort: Cohort, window: timedelta) -> bool:
    """Whether these are cases that the window covers whole, so that one reading of each will do."""
    return _holds_cases(cohort) and (cohort.read_report.window or timedelta.max) <= window


def read_within(
    window: timedelta, read: Read, batch: Batch, earlier: Sequence[Arrays]
) -> tuple[Arrays, list[Arrays]]:
    """Call `read` so that no post's signals rest on posts from more than a window before it."""
    require_times(batch.posts, window)
    timelines, span = batch.timelines, window // _MICROSECOND
    time = batch.posts["time"].dt.epoch("us").to_numpy()
    is_new = np.array(["time" not in state for state in earlier], bool)
    gap = np.diff(time, prepend=0)
    gap[timelines.first] = np.where(is_new, 0, time[timelines.first] - gather(earlier, "time"))
    # A step back in time counts as time that passed, so that no order of posts widens the window.
    gap = np.abs(gap)
    elapsed = timelines.running_sum(gap, start=gather(earlier, "elapsed"))
    step_length = -(-span // STEPS)
    step = elapsed // step_length
    opens_step = step > (elapsed - gap) // step_length
    opens_step[timelines.first[is_new]] = True

    # In each slot, a post belongs to the latest reading that began there, until that one expires.
    signals: Arrays = {}
    states = scatter(time=time[timelines.last], elapsed=elapsed[timelines.last])
    soonest_expiry = np.full(len(time), np.inf)
    for slot in range(_SLOTS):
        prefix, starts = f"slot{slot}.", opens_step & (step % _SLOTS == slot)
        stored = [under(state, prefix) for state in earlier]
        expiry = timelines.running_sum(
            starts * (elapsed + span + 1), keep=1.0 - starts, start=gather(stored, "expiry")
        )
        if not (is_read := elapsed < expiry).any():
            continue
        found, still_going = _read_slot(read, batch, stored, starts, is_read, expiry)
        is_oldest = is_read & (expiry < soonest_expiry)
        soonest_expiry[is_oldest] = expiry[is_oldest]
        for name, values in found.items():
            column = signals.setdefault(name, np.empty((len(time), *values.shape[1:])))
            column[is_oldest] = values[is_oldest[is_read]]
        for subject, state in still_going.items():
            states[subject] |= prefixed(state, prefix)
    return signals, states


def _read_slot(
    read: Read,
    batch: Batch,
    stored: Sequence[Arrays],
    starts: Bools,
    is_read: Bools,
    expiry: Floats,
) -> tuple[Arrays, dict[int, Arrays]]:
    """Return the signals of the posts read, and the states of the readings that go on, by subject.

    `starts` flags the posts at which a reading starts. Any other goes on from what is `stored`.
    """
    timelines, rows = batch.timelines, np.flatnonzero(is_read)
    firsts = np.flatnonzero((starts | (timelines.k == 1))[rows])
    readings = Timelines(np.diff(firsts, append=len(rows)))
    before: list[Arrays] = [
        {} if starts[row] else stored[timelines.owner[row]] for row in rows[firsts]
    ]
    part = batch.part(readings, rows)
    # A model takes each reading for a subject, and may tell subjects apart by their ids.
    ids = part.posts["subject"] + "#" + pl.Series(expiry[rows]).cast(pl.String)
    part = replace(part, posts=part.posts.with_columns(ids))
    signals, states = read(part, [under(state, "model.") for state in before])
    posts_read = readings.k + gather(before, "posts_read")[readings.owner]

    last_rows = rows[readings.last]
    counts = scatter(expiry=expiry[last_rows], posts_read=posts_read[readings.last])
    owners = timelines.owner[last_rows]
    return signals | {POSTS_READ: posts_read}, {
        int(owners[reading]): counts[reading] | prefixed(states[reading], "model.")
        for reading in np.flatnonzero(last_rows == timelines.last[owners])
    }


def _holds_cases(cohort: Cohort) -> bool:
    """Whether the subjects are cases, each with the days from its posts to its assessment."""
    return "days_before" in cohort.posts.columns and not cohort.posts["days_before"].has_nulls()
