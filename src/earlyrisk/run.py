"""The score and the alert for every subject and k."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from earlyrisk.arrays import Bools, Floats, Ints
from earlyrisk.columns.table import Table
from earlyrisk.files import PathLike, check_destination, draft_of
from earlyrisk.timelines import Timelines

# A spreadsheet would run such a cell as a formula, so it is written behind an apostrophe.
# Cells that already look so guarded get one too, and every id reads back unchanged.
_FORMULA = r"'*(?:[=+@]|-$|-.*[^0-9])"


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """`k`, `score` and `alert` have a row for each post, laid out as `timelines` says."""

    subjects: Sequence[str]
    timelines: Timelines
    k: Ints
    score: Floats
    alert: Bools

    @classmethod
    def from_table(cls, table: Table) -> "Run":
        """Take any system's run: rows may be in any order, and skip values of k."""
        k = table.numbers("k")
        is_count = k.is_between(1, 2**31) & (k == k.floor())
        table.require(is_count, "k is {}. It counts the posts read, from 1", table.text("k"))
        alert = table.flags("alert")
        table.require(alert.is_not_null(), "the alert is blank. Write 1 or 0")
        subjects = table.subjects().str.replace(f"(?s)^'({_FORMULA})", "$1")
        frame = pl.DataFrame([subjects, k.cast(pl.Int64), table.numbers("score"), alert])
        table.require(
            frame.select(pl.struct("subject", "k").is_first_distinct()).to_series(),
            "subject {} has this k twice. Keep one row for each subject and k",
            subjects,
        )
        frame = frame.with_row_index().sort(pl.col("index").min().over("subject"), "k")
        return cls(
            subjects=frame["subject"].unique(maintain_order=True).to_list(),
            timelines=Timelines.of(frame["subject"].unique_counts()),
            k=frame["k"].to_numpy(),
            score=frame["score"].to_numpy(),
            alert=frame.select(pl.col("alert").cum_max().over("subject"))["alert"].to_numpy(),
        )

    @property
    def alert_k(self) -> Ints:
        """The k at which each subject was alerted, or 0 for never."""
        alerted_rows = self.timelines.count(self.alert)
        first_alert = self.timelines.last - np.maximum(alerted_rows - 1, 0)
        return np.where(alerted_rows > 0, self.k[first_alert], 0)

    def score_at(self, k: int) -> Floats:
        """Each subject's latest score once k posts are read, or NaN if they have none yet."""
        rows = self.timelines.count(self.k <= k)
        return np.where(rows > 0, self.score[self.timelines.first + rows - 1], np.nan)

    def to_frame(self) -> pl.DataFrame:
        """Return the columns subject, k, score and alert."""
        subjects = pl.Series(self.subjects, dtype=pl.String).gather(self.timelines.owner)
        alert = self.alert.astype(np.int8)
        return pl.DataFrame({"subject": subjects, "k": self.k, "score": self.score, "alert": alert})

    def write_csv(self, path: PathLike) -> None:
        check_destination(Path(path), folder=False)
        guarded = pl.col("subject").str.replace(f"(?s)^({_FORMULA})", "'$1")
        with draft_of(Path(path)) as draft:
            self.to_frame().with_columns(guarded).write_csv(draft)

    def __repr__(self) -> str:
        alerted = np.count_nonzero(self.alert_k)
        return f"Run({len(self.subjects)} subjects, {len(self.k)} posts, {alerted} alerted)"
