"""Tests of how well a single variable predicts the label."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import chdtrc

from earlyrisk._utils.arrays import Bools, Floats
from earlyrisk.metrics.ranking import plain_auc

#: Categories with fewer subjects than this are merged into one.
_FEWEST_OF_A_VALUE = 5


@dataclass(frozen=True)
class Association:
    """The result of one test. The defaults stand for no association."""

    auc: float = 0.5
    p: float = 1.0
    #: How the classes differ, in words.
    contrast: str = ""


def of_order(values: pl.Series, at_risk: Bools, independent: float, unit: str = "") -> Association:
    """Test numbers or dates for a shift, and for one class lying on both sides of the other.

    `independent` is the number of people over that of subjects, which is less than 1 with cases.
    """
    at_risk, values = at_risk[values.is_not_null().to_numpy()], values.drop_nulls()
    if values.n_unique() < 2 or len(set(at_risk)) < 2:
        return Association()
    ranks = values.rank().to_numpy()
    tests = [
        (np.corrcoef(scores, at_risk)[0, 1] ** 2, _auc(at_risk, scores))
        for scores in (ranks, np.abs(ranks - ranks.mean()))
        if np.ptp(scores)
    ]
    shared_variance, auc = max(tests)
    p = len(tests) * chdtrc(1, shared_variance * (len(values) * independent - 1))
    middles = [_middle_half(values.filter(at_risk == side)) + unit for side in (True, False)]
    return Association(auc, p, "the middle half is {} at risk, and {} in controls".format(*middles))


def of_categories(values: pl.Series, at_risk: Bools, independent: float) -> Association:
    """Test whether the share at risk differs between categories, by Pearson's chi-squared."""
    rows = pl.DataFrame({"value": values, "at_risk": at_risk}).drop_nulls()
    rows = rows.with_columns(pl.when(pl.len().over("value") >= _FEWEST_OF_A_VALUE).then("value"))
    table = rows.group_by("value").agg(pl.len(), pl.mean("at_risk")).sort("at_risk", "value")
    if len(table) < 2 or rows["at_risk"].n_unique() < 2:
        return Association()
    sizes, shares = table["len"].to_numpy(), table["at_risk"].to_numpy()
    overall = np.average(shares, weights=sizes)
    chi2 = sizes @ (shares - overall) ** 2 / (overall * (1 - overall))
    scores = rows.select(pl.mean("at_risk").over("value")).to_series().to_numpy()
    ends = [
        f"{share:.0%} of the {size:,} with {'a rare value' if value is None else repr(value[:40])}"
        for value, size, share in (table.row(-1), table.row(0))
    ]
    return Association(
        _auc(rows["at_risk"].to_numpy(), scores),
        chdtrc(len(table) - 1, chi2 * independent),
        "{} are at risk, and {}".format(*ends),
    )


def _auc(at_risk: Bools, scores: Floats) -> float:
    area = plain_auc(at_risk, scores)
    return max(area, 1 - area)


def _middle_half(values: pl.Series) -> str:
    """Return the range from the first quartile to the third, in words."""
    ordered = values.sort()
    ends = [ordered[len(ordered) // 4], ordered[3 * len(ordered) // 4]]
    shown = [f"{end:%Y-%m-%d}" if values.dtype.is_temporal() else f"{end:,.4g}" for end in ends]
    return " to ".join(dict.fromkeys(shown))
