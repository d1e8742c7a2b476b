"""What a cohort holds, in counts. No post is quoted, though the audit may name terms."""

import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from earlyrisk._utils.errors import counted, examples
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.columns.names import OFFSET
from earlyrisk.evaluation.audit.audit import audit
from earlyrisk.evaluation.audit.finding import Finding
from earlyrisk.features.language import languages_of


@dataclass(frozen=True, repr=False)
class Inspection:
    """What a cohort holds. Print it to see what the command `inspect` prints.

    The attributes are the keys of `inspect --json`.

    Attributes
    ----------
    formats : dict of str to int
        The formats that were recognised, each with a count.
    columns, unused_columns : list of str
        The columns of the posts as read, and the files' columns that were not used.
    renamed : dict of str to str
        Our name for each column that the files call something else.
    notes : list of str
        What was assumed or left out in reading.
    skipped : dict of str to int
        How much was skipped, by reason.
    subjects, people, posts : int
        The counts. Where labels carry dates the subjects are cases, and a person may have several.
    timeline_lengths : dict of str to float
        The min, median, mean and max of the posts that a subject has.
    languages : dict of str to float
        Each language's share of the subjects.
    dates : dict or None
        The first and last time, and how many posts have a time and a local time.
    sources, kinds, platforms : dict of str to int
        How many posts have each thing that a model may read, each kind and each platform.
    labels : dict or None
        The target, the sizes of the classes, and the counts of unmatched subjects and labels.
    audit : list
        The audit's findings, the largest first.
    """

    formats: dict[str, int]
    columns: list[str]
    renamed: dict[str, str]
    unused_columns: list[str]
    notes: list[str]
    skipped: dict[str, int]
    subjects: int
    people: int
    posts: int
    timeline_lengths: dict[str, float]
    languages: dict[str, float]
    dates: dict[str, Any] | None
    sources: dict[str, int]
    kinds: dict[str, int]
    platforms: dict[str, int]
    labels: dict[str, Any] | None
    audit: list[Finding]

    def to_json(self) -> str:
        """Return the attributes as JSON."""
        return json.dumps(asdict(self), indent=2)

    def __repr__(self) -> str:
        shares = (f"{code} {share:.0%}" for code, share in self.languages.items())
        lengths = "shortest {min:,}, median {median:,g}, longest "
        longest = counted(int(self.timeline_lengths["max"]), "post")
        dates = "{first:.10} to {last:.10}; {with_local_time:,} of {posts:,} in a known zone"
        whose = counted(self.subjects, "subject")
        if self.people < self.subjects:
            whose = f"{counted(self.people, 'person', 'people')}, in {self.subjects:,} cases"
        renamed = (f"{theirs!r} as {ours}" for theirs, ours in self.renamed.items())
        none_skipped = "no rows" if self.unused_columns else "nothing"
        lines = [
            ("Formats", _with_counts(self.formats)),
            ("Columns", ", ".join(self.columns)),
            ("Renamed", ", ".join(renamed)),
            ("Not used", ", ".join(map(repr, self.unused_columns))),
            *(("Note", note) for note in self.notes),
            ("Read", f"{counted(self.posts, 'post')} of {whose}"),
            ("Skipped", _with_counts(self.skipped) or none_skipped),
            ("Timelines", lengths.format_map(self.timeline_lengths) + longest),
            ("Languages", ", ".join(shares)),
            ("Dates", dates.format_map(self.dates) if self.dates else "none"),
            ("Posts with", _with_counts(self.sources)),
            ("Kinds", _with_counts(self.kinds)),
            ("Platforms", _with_counts(self.platforms)),
            *(_label_lines(self.labels) if self.labels else [("Labels", "none")]),
            *(("Audit", str(finding)) for finding in self.audit),
            ("Audit", "nothing found" if self.labels and not self.audit else ""),
        ]
        return "\n".join(f"{title:<12}{text}" for title, text in lines if text)


def inspect(cohort: Cohort) -> Inspection:
    """Describe a cohort and audit it.

    The audit looks for ways in which a model could score well without learning about risk: labels
    that can be told from dates, lengths, languages, attributes or a few terms, and copied
    timelines. No post is quoted, though the audit may name terms.

    Parameters
    ----------
    cohort : Cohort
        The cohort, with or without labels.

    Returns
    -------
    Inspection
        What was recognised, read and skipped, and the audit's findings. Print it, read attributes
        such as `subjects`, `languages` and `audit`, or call `to_json()`.

    Examples
    --------
    >>> import earlyrisk as er
    >>> inspection = er.inspect(er.read("study/"))
    >>> inspection.subjects, inspection.posts, inspection.labels["at_risk"]
    (36, 360, 12)
    """
    posts, read_report, lengths = cohort.posts, cohort.read_report, cohort.timelines.lengths
    return Inspection(
        formats=dict(read_report.formats),
        columns=posts.columns,
        renamed=dict(read_report.renamed),
        unused_columns=list(read_report.unused),
        notes=[*read_report.notes, *_unmatched(cohort)],
        skipped=dict((+read_report.skipped).most_common()),
        subjects=len(cohort.subjects),
        people=cohort.people.n_unique(),
        posts=len(posts),
        timeline_lengths={
            "min": int(lengths.min()),
            "median": float(np.median(lengths)),
            "mean": float(lengths.mean()),
            "max": int(lengths.max()),
        },
        languages=_languages(cohort),
        dates=_dates(posts),
        sources=_sources(posts),
        kinds=_tally(posts, "kind"),
        platforms=_tally(posts, "platform"),
        labels=_labels(cohort) if cohort.labels else None,
        audit=audit(cohort),
    )


def _unmatched(cohort: Cohort) -> list[str]:
    """Name a few ids that lack posts or a label, so that a mistyped id can be seen."""
    written = set(cohort.subjects)
    lacking = {
        "posts": [subject for subject in cohort.labels if subject not in written],
        "label": [
            subject for subject in cohort.subjects if cohort.labels and subject not in cohort.labels
        ],
    }
    return [f"No {what} for {examples(ids, 6)}." for what, ids in lacking.items() if ids]


def _languages(cohort: Cohort) -> dict[str, float]:
    """Return each language's share of the subjects who wrote a word, in an even sample."""
    codes = languages_of(cohort).drop_nulls()
    counts = _tally(codes.to_frame(), "language")
    return {code: count / len(codes) for code, count in counts.items()}


def _dates(posts: pl.DataFrame) -> dict[str, Any] | None:
    if "time" not in posts.columns or not posts["time"].count():
        return None
    ends = posts.select(first=pl.min("time"), last=pl.max("time"))
    return ends.select(pl.all().dt.to_string("%Y-%m-%dT%H:%M:%SZ")).row(0, named=True) | {
        "posts": posts["time"].count(),
        "with_local_time": posts[OFFSET].count() if OFFSET in posts.columns else 0,
    }


def _sources(posts: pl.DataFrame) -> dict[str, int]:
    """Count the posts that have each thing that a model may read."""
    has = {"text": pl.col("text").str.contains(r"\S"), "image": pl.col("image").list.len() > 0}
    has |= {name: pl.col(name).is_not_null() for name in ("time", "likes", "comments", "followers")}
    counts = {name: flags.sum() for name, flags in has.items() if name in posts.columns}
    return posts.select(**counts).row(0, named=True)


def _tally(frame: pl.DataFrame, column: str) -> dict[str, int]:
    if column not in frame.columns:
        return {}
    counts = frame[column].drop_nulls().value_counts()
    return dict(counts.sort("count", column, descending=[True, False]).rows())


def _labels(cohort: Cohort) -> dict[str, Any]:
    """Count the classes among the subjects who have both posts and a label."""
    labels = cohort.labels.of(cohort.subjects)
    target, at_risk = labels.target, int(labels.at_risk.sum())
    sizes = target.likeliest(labels.shares).sum(axis=0).tolist()
    return {
        "target": str(target),
        "at_risk": at_risk,
        "controls": len(labels) - at_risk,
        "classes": dict(zip(target.classes, sizes, strict=True)) if target.has_classes else {},
        "subjects_without_label": len(cohort.subjects) - len(labels),
        "labels_without_posts": len(cohort.labels) - len(labels),
    }


def _label_lines(labels: dict[str, Any]) -> list[tuple[str, str]]:
    at_risk, controls = labels["at_risk"], labels["controls"]
    share = at_risk / max(at_risk + controls, 1)
    unmatched = {
        "subjects without a label": labels["subjects_without_label"],
        "labels without posts": labels["labels_without_posts"],
    }
    return [
        ("Labels", labels["target"]),
        ("Balance", f"{at_risk:,} at risk ({share:.0%}), {counted(controls, 'control')}"),
        ("Classes", _with_counts(labels["classes"])),
        ("Unmatched", _with_counts({name: count for name, count in unmatched.items() if count})),
    ]


def _with_counts(counts: dict[str, int]) -> str:
    return "; ".join(f"{name} ({count:,})" for name, count in counts.items())
