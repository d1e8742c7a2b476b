"""Run every check of the audit on a cohort."""

from dataclasses import replace

import polars as pl

from earlyrisk._utils.arrays import Ints
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.duplicates import groups_of
from earlyrisk.evaluation.audit import circumstances, terms
from earlyrisk.evaluation.audit.finding import Finding
from earlyrisk.evaluation.split import Split


def audit(cohort: Cohort, *, grouped: bool = False) -> list[Finding]:
    """Return the findings, largest first. Without labels of both kinds, only duplicates show.

    `grouped` says that the cohort comes from `Cohort.labelled`, which has found the duplicates.
    """
    groups = cohort.labels.groups if grouped else groups_of(cohort.posts)
    findings = _duplicates(cohort.people, groups)
    labels = cohort.labels.of(cohort.subjects)
    if len(set(labels.values())) == 2:
        posts = cohort.posts.filter(pl.col("subject").is_in(list(labels)))
        labelled = replace(cohort, posts=posts, labels=labels)
        # One person's cases are not independent, so each test counts people rather than subjects.
        independent = labelled.people.n_unique() / len(labels)
        findings += circumstances.findings(labelled, independent)
        findings += terms.findings(labelled, independent)
    return sorted(findings, key=lambda finding: -finding.size)


def audit_split(split: Split) -> list[Finding]:
    """Audit the cohort of an evaluation, and its test cohort if it has one."""
    findings = audit(split.training, grouped=True)
    for finding in audit(split.scored, grouped=True) if split.has_test_cohort else ():
        message = f"In the test cohort: {finding.message[0].lower()}{finding.message[1:]}"
        findings.append(replace(finding, message=message))
    return findings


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
