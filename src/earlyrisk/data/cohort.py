"""Posts and, perhaps, labels for many subjects."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Unpack

import polars as pl
import polars.selectors as cs

from earlyrisk._utils.errors import InputError, counted
from earlyrisk.data.columns.assessments import assessments_in, dates_in, with_assessments
from earlyrisk.data.columns.cases import Cases
from earlyrisk.data.columns.formulas import unescaped
from earlyrisk.data.columns.label_options import LabelKeywords, LabelOptions, names_in
from earlyrisk.data.columns.labels import check_match, read_labels, table_of_labels
from earlyrisk.data.columns.names import ASSESSED, check_names
from earlyrisk.data.columns.order import in_timelines
from earlyrisk.data.columns.posts import Context, Posts, read_post_columns, unused_columns
from earlyrisk.data.columns.summaries import without_summaries
from earlyrisk.data.columns.table import Table, or_ignored
from earlyrisk.data.duplicates import PERSON, groups_of
from earlyrisk.data.read_report import ReadReport
from earlyrisk.data.targets import Labels
from earlyrisk.data.timelines import Timelines

log = logging.getLogger(__name__)


def _no_rows() -> pl.DataFrame:
    return pl.DataFrame(schema={"subject": str})


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """The posts of many subjects and, perhaps, their labels.

    Make one with `earlyrisk.read`, or with `Cohort.from_frame`.

    Where labels carry dates, each subject is a case: one person's posts before one assessment.

    Attributes
    ----------
    posts : polars.DataFrame
        One row for each post, sorted by subject and then in timeline order. It has the columns
        `subject` and `text` and, where the data tell them, `time` (in UTC), `utc_offset_minutes`,
        `kind`, `image` (a list of paths), `likes`, `comments`, `platform`, `followers` and
        `following`. If only some times name a zone or an hour, `zoneless` is "clock" or "date" for
        the others. Cases also have `person` and `days_before`.
    subjects : list of str
        The ids of the subjects that have posts, in order.
    labels : mapping of str to bool
        Whether each labelled subject is at risk. It is read-only, and empty without labels.
    attributes : polars.DataFrame
        The table of subjects, as text.
    read_report : ReadReport
        What was read, and what was skipped.
    label_rows : polars.DataFrame
        The table of labels, as text. The audit does not search it for confounds, because a
        questionnaire's items always tell the label.

    Examples
    --------
    >>> import earlyrisk as er
    >>> cohort = er.read("study/")
    >>> cohort
    Cohort(36 subjects, 360 posts, 36 labels)
    >>> cohort.subjects[:3]
    ['p01', 'p02', 'p03']
    >>> cohort.labels["p03"]
    True
    """

    posts: pl.DataFrame
    labels: Labels = field(default_factory=Labels.none)
    attributes: pl.DataFrame = field(default_factory=_no_rows)
    read_report: ReadReport = field(default_factory=ReadReport)
    label_rows: pl.DataFrame = field(default_factory=_no_rows)
    #: The tables of subjects and of posts, cut down to the columns that might date a label.
    dates: tuple[Table, ...] = ()

    @classmethod
    def from_frame(
        cls,
        posts: Any,
        labels: Any = None,
        *,
        timezone: str | None = None,
        columns: Mapping[str, str] | None = None,
        date_order: str | None = None,
        **labelling: Unpack[LabelKeywords],
    ) -> "Cohort":
        """Make a cohort from pandas or polars frames.

        The frames are read and checked as the tables in files are. Paths of pictures start from
        the working folder.

        Parameters
        ----------
        posts : DataFrame
            One row for each post, with the columns `subject` and `text`, and perhaps `time`.
        labels : DataFrame or mapping, optional
            A frame with the columns `subject` and `label`, or a mapping from subject to label. By
            default, the column `label` of `posts` is used, if there is one.
        timezone : str, optional
            The writers' time zone, such as "Europe/Madrid", for times that do not give it.
        columns : mapping of str to str, optional
            The frames' names for our columns, such as `{"text": "contenido"}`.
        date_order : {"day-first", "month-first", "year-first"}, optional
            How to read dates whose order cannot be told from the column.
        **labelling
            `target`, `positive`, `kind`, `levels`, `cutoff`, `range` and `window`, as in
            `earlyrisk.read`.

        Returns
        -------
        Cohort

        Examples
        --------
        >>> import polars as pl
        >>> import earlyrisk as er
        >>> posts = pl.DataFrame({"subject": ["a", "b", "a"], "text": ["Hi", "Hello", "Bye"]})
        >>> er.Cohort.from_frame(posts, {"a": 1, "b": 0})
        Cohort(2 subjects, 3 posts, 2 labels)
        """
        options = LabelOptions(**labelling)
        if isinstance(labels, Labels) and labels.dated:
            raise InputError(
                "labels: these hold only for the posts before some dates, which they do not keep. "
                "Give the frame of labels with their dates."
            )
        given = columns or {}
        check_names(given)
        table = replace(Table.of(posts, "posts"), given=given)
        cohort = cls.from_table(table, Context(timezone=timezone, date_order=date_order))
        if isinstance(labels, Labels) and options == LabelOptions():
            check_match("labels", labels, cohort.subjects)
            if cohort.assessments(date_order) is not None:
                raise InputError(
                    "labels: the posts have a column that dates them. Give them as a frame, so "
                    "that later posts are left out."
                )
            return replace(cohort, labels=labels)
        if labels is None and options == LabelOptions() and table.find("label") is None:
            return cohort
        if labels is not None:
            table = replace(table_of_labels(labels, options.target), given=given)
            table = without_summaries(table, cohort.subjects)
        options = replace(options, assessed=given.get(ASSESSED))
        return cohort.with_labels(table, options, date_order, among_posts=labels is None)

    @classmethod
    def from_posts(
        cls, posts: Posts, is_newest_first: Callable[[], bool] | None = None
    ) -> "Cohort":
        """Sort normalised posts into timelines. Posts from every source pass through here.

        If the posts are a part of a table, `is_newest_first` tells the direction of the whole.
        """
        frame = in_timelines(posts, is_newest_first)
        return cls(frame, read_report=ReadReport(zoneless=posts.zoneless))

    @classmethod
    def from_table(cls, posts: Table, context: Context | None = None) -> "Cohort":
        """Check a table of posts, and keep what it and the table of subjects say of people."""
        cohort = cls.from_posts(read_post_columns(posts, context or Context()))
        subjects = context.subjects if context else None
        dates = [dates_in(posts, unused_columns(posts))]
        if subjects and len(subjects.named("subject")) == 1:
            dates.append(dates_in(subjects, subjects.frame.columns, of_subjects=True))
        facts = _no_rows()
        if subjects:
            with or_ignored():
                facts = _as_text(subjects, subjects.subjects())
        with or_ignored():
            if posts.named("corpus") and "corpus" not in facts.columns:
                corpora = pl.DataFrame([posts.ids(), posts.text("corpus")])
                corpora = corpora.unique("subject", keep="first", maintain_order=True)
                facts = with_facts(facts, corpora)
        return replace(cohort, attributes=facts, dates=tuple(filter(None, dates)))

    def assessments(self, date_order: str | None) -> pl.DataFrame | None:
        """Return `subject` and `assessed`, as text, if the subjects or the posts have them."""
        given = next((table.given.get(ASSESSED) for table in self.dates), None)
        return assessments_in(self.dates, LabelOptions(assessed=given), self.posts, date_order)

    def with_labels(
        self,
        table: Table,
        options: LabelOptions,
        date_order: str | None = None,
        *,
        among_posts: bool = False,
    ) -> "Cohort":
        """Return the cohort with these labels or, if they carry dates, that of their cases."""
        dated = with_assessments(
            table, options, self.dates, self.posts, date_order, among_posts=among_posts
        )
        table, options, used = dated.table, dated.options, set(dated.columns)
        cases = Cases.of(table, options, self.subjects, date_order, among_posts=among_posts)
        if cases and among_posts:
            used.add(cases.column)
        if among_posts:
            targets = names_in(options.target, table.frame.columns) or ["label"]
            used.update(column for name in targets for column in table.named(name))
        read_report = replace(
            self.read_report,
            definition=options.definition(dated=cases is not None),
            window=cases.window if cases else None,
            unused=tuple(name for name in self.read_report.unused if name not in used),
        )
        if cases is None:
            labels = read_labels(table, options, self.subjects)
            rows = _no_rows() if among_posts else _as_text(table, unescaped(table.subjects()))
            return replace(self, labels=labels, read_report=read_report, label_rows=rows, dates=())
        cohort = replace(self, read_report=read_report)._cut_into(cases, table.source)
        label_rows = _as_text(table.take(cases.visits["index"]), cases.visits["subject"])
        return cohort if among_posts else replace(cohort, label_rows=label_rows)

    def _cut_into(self, cases: Cases, source: str) -> "Cohort":
        """Return a cohort with a subject for each case. `source` names the table of labels."""
        posts = cases.posts_of(
            self.posts.with_row_index("row"), source, zoneless=self.read_report.zoneless
        )
        if posts.is_empty():
            within = ", and within the window" if cases.window else ""
            raise InputError(
                f"{source}: no post comes before its subject's assessment{within}. Check the dates."
            )
        known = cases.visits.select("subject", "person").join(
            self.attributes.select(person="subject").with_row_index(), "person"
        )
        attributes = self.attributes[known["index"]].with_columns(known["subject"])
        skipped = {
            "posts that are in no case, by their dates": len(self.posts) - posts["row"].n_unique(),
            "cases left without posts": len(cases.labels) - posts["subject"].n_unique(),
            "labels without a date": cases.undated,
        }
        read_report = ReadReport.joined([self.read_report, ReadReport(skipped=Counter(skipped))])
        return Cohort(posts.drop("row"), cases.labels, attributes, read_report)

    @cached_property
    def subjects(self) -> list[str]:
        """The ids of the subjects that have posts, in order."""
        return self.posts["subject"].unique(maintain_order=True).to_list()

    @cached_property
    def people(self) -> pl.Series:
        """Each subject's person, which is the subject itself unless that is a case."""
        firsts = self.posts.filter(pl.col("subject").is_first_distinct())
        return firsts.select(PERSON).to_series()

    @cached_property
    def timelines(self) -> Timelines:
        """Which rows of `posts` belong to each subject."""
        return Timelines.of(self.posts["subject"].unique_counts())

    @cached_property
    def unmatched(self) -> str:
        """A sentence that says what `labelled` leaves out, or "" if nothing."""
        matched = sum(subject in self.labels for subject in self.subjects)
        unlabelled, silent = len(self.subjects) - matched, len(self.labels) - matched
        noun = "case" if self.labels.dated else "subject"
        if not unlabelled and not silent:
            return ""
        return (
            f"Left out: {counted(unlabelled, noun)} without a label, and "
            f"{counted(silent, 'label')} without posts."
        )

    def labelled(self) -> tuple["Cohort", Labels]:
        """Return the subjects that have both posts and a label, and those labels in order.

        A person's cases, and duplicated timelines, are put in one group, so that no split of the
        subjects parts them.
        """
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
                "All labelled subjects are of one class. Both subjects at risk (1) and controls "
                "(0) are needed."
            )
        posts = self.posts.filter(pl.col("subject").is_in(list(labels)))
        labels = replace(labels, groups=groups_of(posts))
        posts = posts.drop("group", strict=False)
        if labels.groups is not None:
            posts = posts.with_columns(
                group=pl.lit(pl.Series(labels.groups)).gather(pl.col("subject").rle_id())
            )
        return replace(self, posts=posts, labels=labels), labels

    def __repr__(self) -> str:
        return (
            f"Cohort({counted(len(self.subjects), 'subject')}, {counted(len(self.posts), 'post')}, "
            f"{counted(len(self.labels), 'label')})"
        )


def with_facts(attributes: pl.DataFrame, facts: pl.DataFrame) -> pl.DataFrame:
    """Add the columns of `facts` to a table of subjects, with new rows for any new subjects."""
    return attributes.join(facts, "subject", "full", coalesce=True, maintain_order="left_right")


def _as_text(table: Table, subjects: pl.Series) -> pl.DataFrame:
    """Return a table's plain columns as text, under these ids."""
    others = table.frame.drop(table.named("subject")).drop("subject", strict=False)
    text = others.select(~(cs.nested() | cs.binary() | cs.duration() | cs.object())).cast(pl.String)
    return pl.DataFrame([subjects, *text])
