"""What an audit finds."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from earlyrisk._utils.errors import examples

Kind: TypeAlias = Literal[
    "corpus", "date", "length", "language", "platform", "missing", "covariate", "term", "duplicate"
]


@dataclass(frozen=True)
class Finding:
    """A way in which a model could score well on a cohort without learning about risk."""

    kind: Kind
    #: It names no term, no id and no value of a subject, so that it can go in a report.
    message: str
    #: The AUC that this alone gives. For duplicates, their share of the subjects.
    size: float
    column: str | None = None
    terms: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()
    #: How the classes differ in a column of the table of subjects, which may hold anything.
    detail: str = ""

    def shareable(self) -> "Finding":
        """Return the finding without the terms, ids and values that come from the data."""
        return replace(self, terms=(), subjects=(), detail="")

    def __str__(self) -> str:
        if self.terms:
            return f"{self.message} To measure without them: --mask {','.join(self.terms)}"
        if self.subjects:
            return f"{self.message} See {examples(self.subjects, 6)}."
        return f"{self.message.removesuffix('.')}: {self.detail}." if self.detail else self.message


def audit_lines(findings: Iterable[Finding]) -> list[str]:
    return [f"Audit: {finding}" for finding in findings] or ["Audit: nothing found."]
