"""The nine social and six writing features of Huang, Chiang and Chen (2019), as running values."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Arrays, Floats
from earlyrisk.data.columns.zones import local_times
from earlyrisk.data.states import gather, scatter
from earlyrisk.data.timelines import Timelines
from earlyrisk.features.captions import WRITING

_COUNTS = ("following", "followers", "likes", "comments")
#: The features in order, each with the column of posts that it needs.
HABITS = {
    "posts": "text",
    **dict.fromkeys(("posts_a_day", "night", "weekday", "weekend"), "time"),
    **{name: name for name in _COUNTS},
    **dict.fromkeys(WRITING, "text"),
}
_NIGHT_FROM, _NIGHT_UNTIL = 23, 6  # o'clock
_SECONDS_A_DAY = 86_400


def running_habits(
    posts: pl.DataFrame, captions: pl.DataFrame, timelines: Timelines, states: Sequence[Arrays]
) -> tuple[Floats, list[Arrays]]:
    """Return a row of `HABITS` after each post, with NaN for what is unknown, and new states.

    The first two are the number of posts so far and their rate. Each of the others is a mean over
    those of the posts so far that have a value for it.
    """
    clock, hour = local_times(posts), local_times(posts).dt.hour()
    social = posts.with_columns(
        seconds=(pl.col("time") if "time" in posts.columns else clock).dt.epoch("s"),
        night=(hour >= _NIGHT_FROM) | (hour < _NIGHT_UNTIL),
        weekday=clock.dt.weekday(),
        weekend=clock.dt.weekday() > 5,
        **{name: pl.lit(None) for name in _COUNTS if name not in posts.columns},
    ).select("seconds", "night", "weekday", "weekend", *_COUNTS)
    table = social.hstack(captions.select(WRITING)).cast(pl.Float64).to_numpy()
    days, values = table[:, 0] / _SECONDS_A_DAY, table[:, 1:]

    def running(name: str, rows: Floats) -> Floats:
        return timelines.running_sum(rows, start=gather(states, name, rows.shape[1:]))

    sums = running("sums", np.nan_to_num(values))
    known = running("known", np.isfinite(values).astype(float))
    k = known[:, -1]  # The last feature is known for every post, so its count is that of the posts.
    earlier_start = np.array([state.get("start", np.nan) for state in states])
    start = np.fmin(earlier_start, days[timelines.first])
    rate = k / (1 + (days - start[timelines.owner]).clip(0))
    rows = np.column_stack([k, rate, sums / np.where(known > 0, known, np.nan)])
    return rows, scatter(sums=sums[timelines.last], known=known[timelines.last], start=start)
