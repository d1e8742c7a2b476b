"""From values to pixels: limits, ticks, and the thinning of long series."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from earlyrisk._utils.arrays import Floats, Ints
from earlyrisk.report.charts.chart import Axis


@dataclass(frozen=True)
class Scale:
    """A mapping from values between two limits to pixels from `start` to `end`."""

    limits: tuple[float, float]
    log: bool
    start: float
    end: float

    def __call__(self, values: ArrayLike) -> Floats:
        found, (low, high) = np.atleast_1d(np.asarray(values, float)), self.limits
        if self.log:
            found, low, high = np.log(np.maximum(found, 1e-300)), math.log(low), math.log(high)
        places: Floats = self.start + (found - low) / (high - low) * (self.end - self.start)
        return places


def limits_and_ticks(
    axis: Axis, values: Floats, most: int
) -> tuple[tuple[float, float], dict[float, str]]:
    """Return an axis's limits, and its ticks in about `most` steps or fewer."""
    values = values[np.isfinite(values) & ((values > 0) | (not axis.log))]
    low, high = axis.limits or ((values.min(), values.max()) if len(values) else (1, 1))
    if math.isclose(low, high, abs_tol=1e-12):
        low, high = (low / 2, high * 2) if axis.log else (low - 1, high + 1)
    if axis.ticks is not None:
        places = list(axis.ticks)
    elif axis.log:
        places = _logarithmic(low, high, most)
    else:
        step = _step((high - low) / most, axis.whole)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        places = [number * step for number in range(first, last + 1)]
        if axis.limits is None and not axis.whole:
            low, high = places[0], places[-1]
        elif axis.whole and low == 1 and step >= 5:  # Posts and rounds count from 1.
            places[0] = 1
    slack = (high - low) * 1e-9
    shown = [place for place in places if low - slack <= place <= high + slack]
    return (float(low), float(high)), {place: _text(axis, place) for place in shown}


def thinned(x: Floats, y: Floats) -> Ints:
    """Return the points that draw the same line: the ends and extremes in each column of pixels."""
    column = np.where(np.isfinite(x + y), np.floor(x), np.inf)
    starts = np.flatnonzero(np.r_[True, column[1:] != column[:-1]])[: len(x)]
    ends = np.r_[starts[1:], len(x)][: len(x)] - 1
    by_height = np.lexsort((y, np.repeat(starts, ends - starts + 1)))
    return np.unique(np.r_[starts, ends, by_height[starts], by_height[ends]])


def _step(least: float, whole: bool) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    step = next(
        multiple * power for multiple in (1, 2, 5, 10) if multiple * power >= least * (1 - 1e-9)
    )
    return max(step, 1) if whole else step


def _logarithmic(low: float, high: float, most: int) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    multiples = (1, 2, 5) if 3 * math.log10(high / low) <= most + 1 else (1,)
    return [multiple * 10.0**power for power in powers for multiple in multiples]


def _text(axis: Axis, place: float) -> str:
    if axis.ticks is not None:
        return axis.ticks[place]
    number = f"{100 * place:,.10g}%" if axis.percent else f"{place:,.10g}"
    return number.replace("-", "−")
