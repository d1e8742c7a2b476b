"""How a detector knows the subjects that it was trained on, without keeping an id or a post."""

from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import polars as pl

from earlyrisk.arrays import Arrays, Bools
from earlyrisk.cohort import Cohort
from earlyrisk.duplicates import FEWEST_BYTES, stretches, telling

_KEPT = 8  # stretches of each subject


@dataclass(frozen=True, eq=False)
class Acquaintance:
    """A few hashes of each training subject's stretches of posts, and of each with their id."""

    hashes: pl.DataFrame

    @classmethod
    def of(cls, posts: pl.DataFrame) -> "Acquaintance":
        rows = telling(_stretches(posts))
        place, count = pl.int_range(pl.len()), pl.len()
        is_kept = (place * _KEPT // count).is_first_distinct().over("subject")
        kept = rows.filter(is_kept).unique(["subject", "stretch"], maintain_order=True)
        return cls(kept.select("stretch", "with_id", known="subject", size="bytes"))

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Acquaintance":
        return cls(pl.DataFrame(arrays))

    def to_arrays(self) -> Arrays:
        return {column.name: column.to_numpy() for column in self.hashes}

    def among(self, cohort: Cohort) -> Bools:
        """Flag those who have half of a training subject's stretches or, under the same id, two."""
        known = self.hashes.with_columns(kept=pl.len().over("known"))
        own = _stretches(cohort.posts).unique(["subject", "stretch"])
        same_id = pl.col("with_id") == pl.col("with_id_right")
        matches = own.join(known, "stretch").group_by("subject", "known", "kept")
        found = matches.agg(
            (same_id.any() & (pl.len() >= pl.min_horizontal(2, pl.first("kept"))))
            .or_((2 * pl.len() >= pl.first("kept")) & (pl.sum("size") >= FEWEST_BYTES))
            .alias("is_known")
        )
        return np.isin(np.arange(len(cohort.subjects)), found.filter("is_known")["subject"])


def _stretches(posts: pl.DataFrame) -> pl.DataFrame:
    digests = (blake2b(one.encode(), digest_size=8).digest() for one in Cohort(posts).people)
    ids = np.frombuffer(b"".join(digests), "<u8")
    # Whoever wrote nothing, as in a cohort of pictures, is known by their id alone.
    is_silent = (pl.col("text") == "").all().over("subject")
    text = pl.when(is_silent).then("subject").otherwise("text").alias("text")
    rows = stretches(posts.select(pl.col("subject").rle_id(), text))
    return rows.with_columns(with_id=rows["stretch"].to_numpy() ^ ids[rows["subject"]])
