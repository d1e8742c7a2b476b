"""Make labels from a questionnaire's scores."""

import logging

import numpy as np

from earlyrisk.arrays import Floats
from earlyrisk.columns.cells import are_blank, as_numbers
from earlyrisk.columns.table import Table

log = logging.getLogger(__name__)

#: What studies write for a missing score.
_CODES = [66, 77, 88, *range(95, 100), 99.9, 555, 666, 777, 888, *range(995, 1000), 9998, 9999]
_NEGATIVE_CODES = [*range(-9, 0), *(-code for code in _CODES)]
_NO_SCORE = (
    "(?i)^(?:refused|declined|missing|missed|absent|no[ -]show|pending|incomplete|withdr(?:ew|awn)"
    "|not (?:done|completed|assessed|available)|n/?d|ns/nc|rechaz[aó]|pendiente|拒绝|拒絕|缺失)$"
)


def read_scores(
    table: Table, column: str, cutoff: float, limits: tuple[float, float] | None
) -> Floats:
    """Return a column with 1 for a score of `cutoff` or more, 0 for less, and NaN for none."""
    text = table.text(column).str.strip_chars()
    scores = as_numbers(text).fill_nan(None)
    table.require(
        scores.is_finite() | text.str.contains(_NO_SCORE) | are_blank(text),
        f"{column!r} is {{}}. Write a number, or leave it blank",
        text,
    )
    blank = scores.null_count()
    if limits:
        scores = scores.set(~scores.is_between(*limits).fill_null(True), None)
    else:
        table.require(
            ~scores.is_in(_strays(scores.drop_nulls().to_numpy())).fill_null(False),
            f"{column!r} is {{}}, far from the other scores. Give the questionnaire's range, as "
            "in --range 0-27: a score outside it counts as missing",
            text,
        )
    labels = (scores >= cutoff).cast(float)
    log.info(
        "%s: %r is %g or more in %d of %d scores. Missing: %d blank, %d out of range.",
        *(table.source, column, cutoff, labels.sum(), labels.count()),
        *(blank, scores.null_count() - blank),
    )
    return labels.to_numpy()[:, None]


def _strays(scores: Floats) -> list[float]:
    """Return the values at either end that are more likely codes or slips than scores."""
    values = np.unique(scores)
    negative = values[values < 0]
    if 0 < len(negative) < len(values) and np.isin(negative, _NEGATIVE_CODES).all():
        return list(negative)
    for ascending, sign in ((values, 1), (-values[::-1], -1)):
        for first in range(2, len(ascending)):
            gap = ascending[first] - ascending[first - 1]
            spread, beyond = ascending[first - 1] - ascending[0], sign * ascending[first:]
            are_few = len(beyond) <= 3 <= first and np.isin(scores, beyond).mean() < 0.25
            if (are_few and gap > spread) or (gap > spread / 3 and np.isin(beyond, _CODES).all()):
                return list(beyond)
    return []
