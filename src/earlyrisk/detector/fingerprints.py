"""How a detector knows the subjects that it was trained on, without keeping an id or a post."""

from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Arrays, Bools
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.duplicates import FEWEST_BYTES, PERSON, first_subjects, stretches, telling

#: Stretches of each person: so many that a window of their timeline is likely to hold some.
_KEPT = 128
#: So many stretches tell a person under any id, if they are long.
_SEVERAL = 3
_PUNCTUATION = r"[\p{P}\p{Cf}[:punct:]]+"


@dataclass(frozen=True, eq=False)
class TrainingFingerprints:
    """Some hashes of each training subject's stretches of posts, and of each with their id."""

    hashes: pl.DataFrame
    #: Whether the hashes are of the text less its punctuation. Those of format 3 are not.
    ignores_punctuation: bool

    @classmethod
    def of(cls, posts: pl.DataFrame) -> "TrainingFingerprints":
        place, count = pl.int_range(pl.len()), pl.len()
        is_kept = (place * _KEPT // count).is_first_distinct().over("person")
        kept = telling(_stretches(posts, ignores_punctuation=True)).filter(is_kept)
        return cls(kept.select("stretch", "with_id", known="person", size="bytes"), True)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "TrainingFingerprints":
        columns = dict(arrays)
        ignores_punctuation = bool(columns.pop("ignores_punctuation", False))
        return cls(pl.DataFrame(columns), ignores_punctuation)

    def to_arrays(self) -> Arrays:
        columns = {column.name: column.to_numpy() for column in self.hashes}
        return columns | {"ignores_punctuation": np.array(self.ignores_punctuation)}

    def among(self, cohort: Cohort) -> Bools:
        """Flag all the cases of those who have enough of a training subject's stretches."""
        known = self.hashes.with_columns(kept=pl.len().over("known"))
        own = _stretches(cohort.posts, ignores_punctuation=self.ignores_punctuation)
        own = own.unique(["person", "stretch"])
        same_id = (pl.col("with_id") == pl.col("with_id_right")).any()
        is_half, size = 2 * pl.len() >= pl.first("kept"), pl.sum("size")
        is_known = (
            (same_id & (is_half | (size >= FEWEST_BYTES / 2)))
            | (is_half & (size >= FEWEST_BYTES))
            | ((pl.len() >= _SEVERAL) & (size >= _SEVERAL * FEWEST_BYTES))
        )
        found = own.join(known, "stretch").group_by("person", "known").agg(is_known=is_known)
        return np.isin(first_subjects(cohort.posts), found.filter("is_known")["person"])


def _stretches(posts: pl.DataFrame, *, ignores_punctuation: bool) -> pl.DataFrame:
    if ignores_punctuation:
        posts = posts.with_columns(
            pl.col("text").str.replace_all(_PUNCTUATION, "").str.strip_chars()
        )
    digests = (blake2b(one.encode(), digest_size=8).digest() for one in Cohort(posts).people)
    ids = np.frombuffer(b"".join(digests), "<u8")
    # Whoever wrote nothing, as in a cohort of pictures, is known by their id alone.
    is_silent = (pl.col("text") == "").all().over("subject")
    text = pl.when(is_silent).then(PERSON).otherwise("text").alias("text")
    rows = stretches(posts.with_columns(text))
    return rows.with_columns(with_id=rows["stretch"].to_numpy() ^ ids[rows["subject"]])
