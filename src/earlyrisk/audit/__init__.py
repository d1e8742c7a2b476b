"""Look for ways in which a model could score well without learning anything about risk."""

import numpy as np
import polars as pl

from earlyrisk.audit import circumstances, terms
from earlyrisk.audit.findings import Finding
from earlyrisk.cohort import Cohort
from earlyrisk.duplicates import duplicate_pairs

__all__ = ["Finding", "audit"]


def audit(cohort: Cohort) -> list[Finding]:
    """Return the findings, largest first. Without labels of both kinds, only duplicates show."""
    found = _duplicates(cohort)
    labels = cohort.labels.of(cohort.subjects)
    if len(set(labels.values())) == 2:
        posts = cohort.posts.filter(pl.col("subject").is_in(list(labels)))
        labelled = Cohort(posts, labels, cohort.attributes)
        independent = labelled.people.n_unique() / len(labels)
        found += circumstances.findings(labelled, independent)
        found += terms.findings(labelled, independent)
    return sorted(found, key=lambda finding: -finding.size)


def _duplicates(cohort: Cohort) -> list[Finding]:
    people, pairs = cohort.people, duplicate_pairs(cohort.posts)
    if not len(pairs[0]):
        return []
    copies = tuple(dict.fromkeys(people[np.column_stack(pairs).ravel()]))
    share = len(copies) / people.n_unique()
    message = (
        f"{len(copies):,} subjects ({share:.0%}) have a timeline that is mostly another's. Folds "
        "keep such subjects together."
    )
    return [Finding("duplicate", message, share, subjects=copies)]
