"""Join several cohorts into one, to train on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from earlyrisk._utils.errors import InputError
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.columns.assessments import with_prefix
from earlyrisk.data.columns.names import plain_name
from earlyrisk.data.columns.zones import zoneless_of
from earlyrisk.data.read_report import ReadReport
from earlyrisk.data.targets import Labels, Target, class_key
from earlyrisk.metrics.corpora import CORPUS, corpus_titles


def pool(paths: Sequence[Path], cohorts: Sequence[Cohort]) -> Cohort:
    """Join cohorts, with the name of its file or folder before each id, as in `2018/subject42`.

    The table of subjects gets a column `corpus`. It holds no path, so pseudonymising can keep it.
    """
    parts = list(zip(prefixes(paths), cohorts, strict=True))

    ids = pl.col("^(subject|person)$")

    def stacked(frames: list[tuple[str, pl.DataFrame]]) -> pl.DataFrame:
        named = [frame.with_columns((prefix + ids).name.keep()) for prefix, frame in frames]
        return pl.concat(named, how="diagonal_relaxed").sort("subject", maintain_order=True)

    names = sorted(prefix[:-1] for prefix, _ in parts)
    titles = dict(zip(names, corpus_titles(len(names)), strict=True))
    frames = [(prefix, cohort.posts) for prefix, cohort in parts]
    if len({cohort.read_report.zoneless for cohort in cohorts}) > 1:
        frames = [
            (
                prefix,
                cohort.posts.with_columns(zoneless_of(cohort.posts, cohort.read_report.zoneless)),
            )
            for prefix, cohort in parts
        ]
    posts = stacked(frames)
    return Cohort(
        posts.with_columns(pl.col("^image$").fill_null([])),
        _labels(parts),
        stacked([(prefix, _attributes(cohort, titles[prefix[:-1]])) for prefix, cohort in parts]),
        ReadReport.joined(cohort.read_report.prefixed(prefix) for prefix, cohort in parts),
        stacked([(prefix, cohort.label_rows) for prefix, cohort in parts]),
        tuple(with_prefix(table, prefix) for prefix, cohort in parts for table in cohort.dates),
    )


def prefixes(paths: Sequence[Path]) -> list[str]:
    """Return the shortest ends of the paths that tell them apart, each with a slash after it."""
    full_paths = [path.resolve().parts for path in paths]
    if len(set(full_paths)) < len(full_paths):
        raise InputError("One file or folder is named twice as DATA. Name each once.")
    length = 1
    while len({parts[-length:] for parts in full_paths}) < len(full_paths):
        length += 1
    return ["/".join(parts[-length:]) + "/" for parts in full_paths]


def _attributes(cohort: Cohort, title: str) -> pl.DataFrame:
    """Give every subject a row that names their corpus, and any corpus within it."""
    subjects = pl.DataFrame({"subject": cohort.subjects})
    rows = cohort.attributes.join(subjects, "subject", "full", coalesce=True, maintain_order="left")
    own = [name for name in rows.columns if plain_name(name) == CORPUS]
    corpus = pl.concat_str(pl.lit(title), *own, separator=": ", ignore_nulls=True)
    return rows.select(pl.exclude(own), corpus.alias(CORPUS))


def _labels(parts: Sequence[tuple[str, Cohort]]) -> Labels:
    """Join the cohorts' labels under one target."""
    labelled = [(prefix, cohort.labels) for prefix, cohort in parts if cohort.labels]
    if not labelled:
        return Labels.none()
    target = _common_target([labels.target for _, labels in labelled])
    return Labels(
        [prefix + subject for prefix, labels in labelled for subject in labels],
        np.vstack([labels.under(target).shares for _, labels in labelled]),
        target,
        dated=any(labels.dated for _, labels in labelled),
    )


def _common_target(targets: Sequence[Target]) -> Target:
    """Return the target with all these targets' classes, if they are of one kind."""

    def meaning(target: Target) -> object:
        return target.kind, target.has_classes, set(map(class_key, target.positive))

    common = targets[0]
    for target in targets[1:]:
        if meaning(target) != meaning(common):
            raise InputError(
                f"These cohorts cannot be pooled. One has {common}; another has {target}. Give "
                "them labels of one kind."
            )
        common = replace(common.including(target.classes), soft=common.soft or target.soft)
    return common
