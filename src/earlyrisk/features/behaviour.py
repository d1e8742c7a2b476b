"""Features of behaviour: a post's local time and, on request, its likes and comments.

The date, the gaps between posts and follower counts are left out, as they reveal how a cohort
was collected, or were recorded after the posts.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Floats
from earlyrisk.data.columns.names import OFFSET
from earlyrisk.data.columns.zones import local_times
from earlyrisk.features.batch import Batch, Feature
from earlyrisk.features.encoder.encoder import Encoder

#: The column of posts that each feature needs.
NEEDS = {
    "night": OFFSET,
    "hour_cosine": OFFSET,
    "hour_sine": OFFSET,
    "weekend": OFFSET,
    "likes": "likes",
    "comments": "comments",
}
#: Reactions are counted when the data is exported, so they may reflect what happened after a post.
_REACTIONS = ("likes", "comments")
_NIGHT_ENDS = 6  # o'clock


@dataclass(frozen=True)
class Behaviour(Feature[Floats]):
    """A column for each feature in `NEEDS`, with NaN where it is unknown or turned off."""

    #: Whether to read likes and comments.
    reactions: bool = False

    def readable(self, posts: pl.DataFrame) -> pl.DataFrame:
        """Return the posts without the columns that are turned off."""
        return posts if self.reactions else posts.drop(_REACTIONS, strict=False)

    def is_in(self, posts: pl.DataFrame) -> bool:
        """Return whether the posts have a value for any of the features."""
        columns = {*NEEDS.values()} & {*self.readable(posts).columns}
        return any(posts[column].count() for column in columns)

    def __call__(self, posts: pl.DataFrame, encoder: Encoder) -> Floats:
        posts = self.readable(posts)
        lacking = {*NEEDS.values()} - {*posts.columns}
        posts = posts.with_columns(pl.lit(None, pl.Int16).alias(column) for column in lacking)
        time = pl.when(pl.col(OFFSET).is_not_null()).then(local_times(posts))
        angle = time.dt.hour().cast(pl.Float32) * (np.pi / 12)
        features = posts.with_columns(
            night=time.dt.hour() < _NIGHT_ENDS,
            hour_cosine=angle.cos(),
            hour_sine=angle.sin(),
            weekend=time.dt.weekday() > 5,
            likes=pl.col("likes").log1p(),
            comments=pl.col("comments").log1p(),
        )
        return features.select(pl.col(NEEDS).cast(pl.Float32)).to_numpy()


def posts_for_explanation(batch: Batch) -> pl.DataFrame:
    """Return the posts for an explanation, without likes and comments if the model ignored them."""
    times_only = Behaviour(reactions=False)
    return times_only.readable(batch.posts) if times_only in batch.features else batch.posts
