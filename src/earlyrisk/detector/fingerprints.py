"""How a detector recognises its training subjects, without keeping an id or a post."""

from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Arrays, Bools
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.duplicates import (
    FEWEST_BYTES,
    PERSON,
    distinct_shingles,
    first_subjects,
    shingles,
)

#: So many shingles of each person are kept, so that any window of their timeline likely has some.
_KEPT = 128
#: So many long shingles identify a person under any id.
_SEVERAL = 3
#: What a saved detector calls the column of shingles.
_STORED_NAME = "stretch"
_PUNCTUATION = r"[\p{P}\p{Cf}[:punct:]]+"


@dataclass(frozen=True, eq=False)
class TrainingFingerprints:
    """Hashes of some shingles (runs of a few posts) of each training subject.

    Each is also kept combined with a hash of the subject's id.
    """

    hashes: pl.DataFrame
    #: Whether the hashes are of the text less its punctuation. Those of format 3 are not.
    ignores_punctuation: bool

    @classmethod
    def of(cls, posts: pl.DataFrame) -> "TrainingFingerprints":
        """Take fingerprints that are spread evenly over each person's timeline."""
        place, count = pl.int_range(pl.len()), pl.len()
        is_kept = (place * _KEPT // count).is_first_distinct().over("person")
        kept = distinct_shingles(_shingles(posts, ignores_punctuation=True)).filter(is_kept)
        return cls(kept.select("shingle", "with_id", known="person", size="bytes"), True)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "TrainingFingerprints":
        columns = dict(arrays)
        ignores_punctuation = bool(columns.pop("ignores_punctuation", False))
        return cls(pl.DataFrame(columns).rename({_STORED_NAME: "shingle"}), ignores_punctuation)

    def to_arrays(self) -> Arrays:
        columns = {
            column.name: column.to_numpy()
            for column in self.hashes.rename({"shingle": _STORED_NAME})
        }
        return columns | {"ignores_punctuation": np.array(self.ignores_punctuation)}

    def among(self, cohort: Cohort) -> Bools:
        """Flag the subjects whose person has enough of one training subject's shingles."""
        known = self.hashes.with_columns(kept=pl.len().over("known"))
        own = _shingles(cohort.posts, ignores_punctuation=self.ignores_punctuation)
        own = own.unique(["person", "shingle"])
        same_id = (pl.col("with_id") == pl.col("with_id_right")).any()
        is_half, size = 2 * pl.len() >= pl.first("kept"), pl.sum("size")
        # The same id needs the least matching text. Another id needs half of the kept shingles,
        # or several long ones.
        is_known = (
            (same_id & (is_half | (size >= FEWEST_BYTES / 2)))
            | (is_half & (size >= FEWEST_BYTES))
            | ((pl.len() >= _SEVERAL) & (size >= _SEVERAL * FEWEST_BYTES))
        )
        found = own.join(known, "shingle").group_by("person", "known").agg(is_known=is_known)
        return np.isin(first_subjects(cohort.posts), found.filter("is_known")["person"])


def _shingles(posts: pl.DataFrame, *, ignores_punctuation: bool) -> pl.DataFrame:
    """Return the posts' shingles, with a column that combines each with its writer's id."""
    if ignores_punctuation:
        posts = posts.with_columns(
            pl.col("text").str.replace_all(_PUNCTUATION, "").str.strip_chars()
        )
    digests = (blake2b(name.encode(), digest_size=8).digest() for name in Cohort(posts).people)
    ids = np.frombuffer(b"".join(digests), "<u8")
    # Whoever wrote nothing, as in a cohort of pictures, is known by their id alone.
    is_silent = (pl.col("text") == "").all().over("subject")
    text = pl.when(is_silent).then(PERSON).otherwise("text").alias("text")
    rows = shingles(posts.with_columns(text))
    return rows.with_columns(with_id=rows["shingle"].to_numpy() ^ ids[rows["subject"]])
