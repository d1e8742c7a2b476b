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
    people, (first, second) = cohort.people, duplicate_pairs(cohort.posts)
    pairs = pl.DataFrame({"one": people[first], "other": people[second]})
    pairs = pairs.filter(pl.col("one") != pl.col("other"))
    if pairs.is_empty():
        return []
    copies = tuple(dict.fromkeys(np.ravel(pairs.sort("one", "other").rows()).tolist()))
    share = len(copies) / people.n_unique()
    message = (
        f"{len(copies):,} subjects ({share:.0%}) have a timeline that is mostly another's. Folds "
        "keep such subjects together."
    )
    return [Finding("duplicate", message, share, subjects=copies)]
