"""Each kind of mark as SVG."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from earlyrisk._utils.arrays import Floats
from earlyrisk.report.charts.chart import Band, Bars, Line, Mark, Points, Reference
from earlyrisk.report.charts.scales import Scale, thinned

GREY = "#5b6472"
# After Okabe and Ito's colours for colour-blind readers, with dashes and shapes for print.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#222222", "#e69f00", "#56b4e9", "#6a3d9a")
_DASHES = ("none", "7 3", "2 3", "9 3 2 3", "12 4", "4 4", "9 3 2 3 2 3", "1 2 6 2")
_SHAPES = (
    "m-{r} 0a{r} {r} 0 1 0 {d} 0a{r} {r} 0 1 0-{d} 0z",
    "m0-{r}l{r} {r}l-{r} {r}l-{r}-{r}z",
    "m-{r}-{r}h{d}v{d}h-{d}z",
    "m0-{r}l{r} {d}h-{d}z",
    "m0 {r}l{r}-{d}h-{d}z",
)
# The pixels that a line needs for each marker.
_MARKER_ROOM = 9


def draw(mark: Mark, x: Scale, y: Scale) -> str:
    """Return a mark as SVG elements."""
    colour = GREY if mark.style is None else _COLOURS[mark.style % len(_COLOURS)]
    match mark:
        case Line():
            return _line(mark, x, y, colour)
        case Band():
            across, low, high = x(mark.x), y(mark.low), y(mark.high)
            known = np.isfinite(across + low + high)
            around = np.r_[across[known], across[known][::-1]], np.r_[low[known], high[known][::-1]]
            return f'<path d="{_path(*around)}" fill="{colour}" fill-opacity=".16"/>'
        case Points():
            shape = _SHAPES[(mark.style or 0) % len(_SHAPES)].format(r=mark.size, d=2 * mark.size)
            places = dict.fromkeys(
                f"M{a:.1f} {b:.1f}{shape}" for a, b in _rows(x(mark.x), y(mark.y))
            )
            return (
                f'<path d="{"".join(places)}" fill="{colour}" stroke="#fff" stroke-width="1.5" '
                'paint-order="stroke"/>'
            )
        case Bars():
            rows = _rows(x(mark.low), y(mark.y), x(mark.high))
            path = "".join(f"M{low:.1f} {at:.1f}H{high:.1f}" for low, at, high in rows)
            return f'<path d="{path}" stroke="{colour}" stroke-width="{mark.thickness}"/>'
        case Reference():
            across = np.array([x.start, x.end]) if mark.x is None else x([mark.x] * 2)
            up = np.array([y.start, y.end]) if mark.y is None else y([mark.y] * 2)
            dashes = "5 4" if mark.x is None else "2 3"
            return f'<path d="{_path(across, up)}" stroke="{colour}" stroke-dasharray="{dashes}"/>'


def legend_key(mark: Mark, left: float, middle: float, width: float) -> str:
    """Draw a sample of a mark for the legend."""
    x, y = Scale((0, 1), False, left, left + width), Scale((-1, 1), False, middle + 6, middle - 6)
    match mark:
        case Line():
            line = draw(replace(mark, x=[0, 1], y=[0, 0], markers=False), x, y)
            marker = draw(Points(0.5, 0, style=mark.style, size=3), x, y)
            return line + marker if mark.markers else line
        case Band():
            return draw(replace(mark, x=[0, 1], low=[-1, -1], high=[1, 1]), x, y)
        case Points():
            return draw(replace(mark, x=0.5, y=0), x, y)
        case Bars():
            return draw(replace(mark, y=0, low=0, high=1), x, y)
        case Reference():
            return draw(replace(mark, y=0) if mark.x is None else replace(mark, x=0.5), x, y)


def extent(mark: Mark) -> tuple[list[ArrayLike], list[ArrayLike]]:
    """Return the values that a mark puts on each axis."""
    match mark:
        case Band():
            return [mark.x], [mark.low, mark.high]
        case Bars():
            return [mark.low, mark.high], [mark.y]
        case Reference():
            return [] if mark.x is None else [mark.x], [] if mark.y is None else [mark.y]
        case _:
            return [mark.x], [mark.y]


def _line(line: Line, x: Scale, y: Scale, colour: str) -> str:
    across, up = x(line.x), y(line.y)
    # A single point would be invisible as a line, so it always gets a marker.
    marked = len(up) == 1 or (line.markers and len(up) * _MARKER_ROOM <= x.end - x.start)
    if line.steps:
        across, up = np.repeat(across, 2)[1:], np.repeat(up, 2)[:-1]
    dashes = "5 4" if line.style is None else _DASHES[line.style % len(_DASHES)]
    width = 1 if line.style is None else 1.8
    path = (
        f'<path d="{_path(across, up)}" fill="none" stroke="{colour}" stroke-width="{width}" '
        f'stroke-dasharray="{dashes}" stroke-linejoin="round"/>'
    )
    return path + (draw(Points(line.x, line.y, style=line.style, size=3), x, y) if marked else "")


def _path(x: Floats, y: Floats) -> str:
    kept, parts, move = thinned(x, y), [], "M"
    for a, b in zip(x[kept], y[kept], strict=True):
        known = np.isfinite(a + b)
        parts.append(f"{move}{a:.1f} {b:.1f}" if known else "")
        move = "L" if known else "M"
    return "".join(parts)


def _rows(*columns: Floats) -> Floats:
    rows = np.column_stack(np.broadcast_arrays(*columns))
    return rows.compress(np.isfinite(rows).all(axis=1), axis=0)
