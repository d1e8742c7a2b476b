"""Look for ways in which a model could score well without learning anything about risk."""

from dataclasses import replace

import polars as pl

from earlyrisk._utils.arrays import Ints
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.duplicates import groups_of
from earlyrisk.evaluation.audit.finding import Finding


def audit(cohort: Cohort, *, grouped: bool = False) -> list[Finding]:
    """Return the findings, largest first. Without labels of both kinds, only duplicates show.

    `grouped` says that the cohort comes from `Cohort.labelled`, which has found the duplicates.
    """
    found = _duplicates(cohort.people, cohort.labels.groups if grouped else groups_of(cohort.posts))
    labels = cohort.labels.of(cohort.subjects)
    if len(set(labels.values())) == 2:
        from earlyrisk.evaluation.audit import circumstances, terms

        posts = cohort.posts.filter(pl.col("subject").is_in(list(labels)))
        labelled = replace(cohort, posts=posts, labels=labels)
        independent = labelled.people.n_unique() / len(labels)
        of_terms = terms.findings(labelled, independent)  # first, while the identifier loads
        found += circumstances.findings(labelled, independent) + of_terms
    return sorted(found, key=lambda finding: -finding.size)


def _duplicates(people: pl.Series, groups: Ints | None) -> list[Finding]:
    if groups is None:
        return []
    members = pl.DataFrame({"person": people, "group": groups}).unique(maintain_order=True)
    members = members.filter(pl.col("group").is_duplicated()).sort("group", maintain_order=True)
    if not (copies := tuple(members["person"])):
        return []
    share = len(copies) / people.n_unique()
    message = (
        f"{len(copies):,} subjects ({share:.0%}) have a timeline that is mostly another's. Folds "
        "keep such subjects together."
    )
    return [Finding("duplicate", message, share, subjects=copies)]
