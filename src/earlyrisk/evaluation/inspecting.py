"""What a cohort holds, in counts. No post is quoted, though the audit may name terms."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from earlyrisk._utils.errors import examples
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.columns.names import OFFSET
from earlyrisk.evaluation.audit.audit import audit
from earlyrisk.evaluation.audit.finding import Finding
from earlyrisk.features.language import languages_of


@dataclass(frozen=True, repr=False)
class Inspection:
    """The fields are the keys of `inspect --json`. Printed, it is what `inspect` prints."""

    formats: dict[str, int]
    columns: list[str]
    renamed: dict[str, str]
    unused_columns: list[str]
    notes: list[str]
    skipped: dict[str, int]
    #: Where labels carry dates these are cases, of which one person may have several.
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
        return json.dumps(asdict(self), indent=2)

    def __repr__(self) -> str:
        shares = (f"{code} {share:.0%}" for code, share in self.languages.items())
        lengths = "shortest {min:,}, median {median:,g}, longest {max:,} posts"
        dates = "{first:.10} to {last:.10}; {with_local_time:,} of {posts:,} in a known zone"
        whose = f"{self.subjects:,} subjects"
        if self.people < self.subjects:
            whose = f"{self.people:,} people, in {self.subjects:,} cases"
        lines = [
            ("Formats", _counted(self.formats)),
            ("Columns", ", ".join(self.columns)),
            ("Renamed", ", ".join(f"{one!r} as {ours}" for one, ours in self.renamed.items())),
            ("Not used", ", ".join(map(repr, self.unused_columns))),
            *(("Note", note) for note in self.notes),
            ("Read", f"{self.posts:,} posts of {whose}"),
            (
                "Skipped",
                _counted(self.skipped) or ("no rows" if self.unused_columns else "nothing"),
            ),
            ("Timelines", lengths.format_map(self.timeline_lengths)),
            ("Languages", ", ".join(shares)),
            ("Dates", dates.format_map(self.dates) if self.dates else "none"),
            ("Posts with", _counted(self.sources)),
            ("Kinds", _counted(self.kinds)),
            ("Platforms", _counted(self.platforms)),
            *(_label_lines(self.labels) if self.labels else [("Labels", "none")]),
            *(("Audit", str(one)) for one in self.audit),
            ("Audit", "nothing found" * (bool(self.labels) and not self.audit)),
        ]
        return "\n".join(f"{title:<12}{text}" for title, text in lines if text)


def inspect(cohort: Cohort) -> Inspection:
    """Say what was recognised, read and skipped, what the cohort is like, and what is amiss."""
    with ThreadPoolExecutor(1) as beside:
        languages = beside.submit(_languages, cohort)
        findings = audit(cohort)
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
        languages=languages.result(),
        dates=_dates(posts),
        sources=_sources(posts),
        kinds=_tally(posts, "kind"),
        platforms=_tally(posts, "platform"),
        labels=_labels(cohort) if cohort.labels else None,
        audit=findings,
    )


def _unmatched(cohort: Cohort) -> list[str]:
    """Name some, as a slip in an id shows only so."""
    written = set(cohort.subjects)
    lacking = {
        "posts": [one for one in cohort.labels if one not in written],
        "label": [one for one in cohort.subjects if cohort.labels and one not in cohort.labels],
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
    """The balance is that of the subjects who have both posts and a label."""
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
    share = labels["at_risk"] / max(labels["at_risk"] + labels["controls"], 1)
    unmatched = {
        "subjects without a label": labels["subjects_without_label"],
        "labels without posts": labels["labels_without_posts"],
    }
    return [
        ("Labels", labels["target"]),
        (
            "Balance",
            f"{labels['at_risk']:,} at risk ({share:.0%}), {labels['controls']:,} controls",
        ),
        ("Classes", _counted(labels["classes"])),
        ("Unmatched", _counted({name: count for name, count in unmatched.items() if count})),
    ]


def _counted(counts: dict[str, int]) -> str:
    return "; ".join(f"{name} ({count:,})" for name, count in counts.items())
