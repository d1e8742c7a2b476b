"""Posts and, perhaps, labels for many subjects."""

import logging
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import polars as pl

from earlyrisk.columns.label_options import LabelOptions, Names
from earlyrisk.columns.labels import check_match, read_labels, table_of_labels
from earlyrisk.columns.posts import Context, read_post_columns
from earlyrisk.columns.table import Table, or_ignored
from earlyrisk.errors import InputError
from earlyrisk.origin import Origin
from earlyrisk.targets import Labels
from earlyrisk.timelines import Timelines

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """Made by `earlyrisk.read` or `Cohort.from_frame`.

    `posts` has the columns subject, text and perhaps kind, image (a list of paths), likes,
    comments, platform, followers, following, time (in UTC) and utc_offset_minutes. It is sorted by
    subject and then in timeline order. `labels` is True for a subject at risk. `attributes` is the
    table of subjects, as text.
    """

    posts: pl.DataFrame
    labels: Labels = field(default_factory=Labels.none)
    attributes: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema={"subject": str}))
    origin: Origin = field(default_factory=Origin)

    @classmethod
    def from_frame(
        cls,
        posts: Any,
        labels: Any = None,
        *,
        target: Names = None,
        positive: Names = None,
        kind: str | None = None,
        levels: Names = None,
        timezone: str | None = None,
    ) -> "Cohort":
        """Take pandas or polars frames.

        `labels` is a frame or a mapping from subject to label; without it, a column of `posts`
        serves. The other arguments are those of `earlyrisk.read`.
        """
        options = LabelOptions(target, positive, kind, levels)
        table, context = Table.of(posts, "posts"), Context(timezone=timezone)
        cohort = cls.of_posts(table, context)
        if isinstance(labels, Labels) and options == LabelOptions():
            check_match("labels", labels, cohort.subjects)
            return cls(cohort.posts, labels)
        if labels is None and options == LabelOptions() and table.find("label") is None:
            return cohort
        table = table if labels is None else table_of_labels(labels, target)
        return cls(cohort.posts, read_labels(table, options, cohort.subjects))

    @classmethod
    def of_posts(cls, posts: Table, context: Context | None = None) -> "Cohort":
        cohort = cls(read_post_columns(posts, context or Context()))
        if context and (subjects := context.subjects):
            with or_ignored():
                others = subjects.frame.drop(subjects.named("subject"))
                text = others.select(~pl.selectors.nested()).cast(pl.String)
                attributes = pl.DataFrame([subjects.subjects(), *text])
                return replace(cohort, attributes=attributes)
        return cohort

    @cached_property
    def subjects(self) -> list[str]:
        return self.posts["subject"].unique(maintain_order=True).to_list()

    @cached_property
    def timelines(self) -> Timelines:
        return Timelines.of(self.posts["subject"].unique_counts())

    @cached_property
    def unmatched(self) -> str:
        """Say what `labelled` leaves out, if anything."""
        matched = sum(subject in self.labels for subject in self.subjects)
        unlabelled, silent = len(self.subjects) - matched, len(self.labels) - matched
        counts = f"{unlabelled} subject(s) without a label, and {silent} label(s) without posts"
        return f"Left out: {counts}." if unlabelled or silent else ""

    def labelled(self) -> tuple["Cohort", Labels]:
        """Return the subjects that have both posts and a label, and those labels in order."""
        if not self.labels:
            raise InputError(
                "The cohort has no labels. Put a labels.csv (subject, label) in the folder of "
                "the posts, or name a file with --labels."
            )
        labels = self.labels.of(self.subjects)
        if self.unmatched:
            log.warning(self.unmatched)
        if len(set(labels.values())) < 2:
            raise InputError(
                f"All {len(labels)} labelled subjects are of one class. Both subjects at risk (1) "
                "and controls (0) are needed."
            )
        posts = self.posts.filter(pl.col("subject").is_in(list(labels)))
        return replace(self, posts=posts, labels=labels), labels

    def __repr__(self) -> str:
        return (
            f"Cohort({len(self.subjects)} subjects, {len(self.posts)} posts, "
            f"{len(self.labels)} labels)"
        )
