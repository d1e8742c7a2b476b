"""A chart's frame: its axes, its legend and its place for the marks."""

import re
import unicodedata
from collections.abc import Sequence
from html import escape

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from earlyrisk._utils.arrays import Floats
from earlyrisk.report.charts.chart import Chart, Mark
from earlyrisk.report.charts.marks import GREY, draw, extent, legend_key
from earlyrisk.report.charts.scales import Scale, limits_and_ticks

_FONT = "system-ui, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
# In pixels: a row of text, a sample in the legend, and how far a mark may pass the limits.
_ROW, _KEY, _BLEED = 18, 24, 8


def svg(chart: Chart, width: int | None = None) -> Markup:
    """Draw a chart, perhaps at another width. It holds no id, style sheet or script."""
    width = width or chart.width
    legend, top = _legend(chart.marks, width)
    height = top + chart.height
    top, bottom = top + _BLEED + 2, height - (2 * _ROW if chart.x.title else _ROW) - 6
    extents = [extent(mark) for mark in chart.marks]
    across, up = (_flat([values for both in extents for values in both[side]]) for side in (0, 1))

    limits, y_ticks = limits_and_ticks(chart.y, up, max(2, (bottom - top) // 32))
    y = Scale(limits, chart.y.log, bottom, top)
    widest = min(max(map(_width, y_ticks.values()), default=0), width // 2)
    left, right = widest + 12 + (_ROW if chart.y.title else 0), width - 18
    limits, x_ticks = limits_and_ticks(chart.x, across, max(2, (right - left) // 52))
    x = Scale(limits, chart.x.log, left, right)

    grid = "".join(f"M{left} {at:.1f}H{right}" for at in y(list(y_ticks)))
    ticks = "".join(f"M{at:.1f} {bottom}v4" for at in x(list(x_ticks)))
    box = left - _BLEED, top - _BLEED, right - left + 2 * _BLEED, bottom - top + 2 * _BLEED
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="{_FONT}" font-size="12" fill="{GREY}">',
        f"<title>{_escaped(chart.title)}</title><desc>{_escaped(chart.description)}</desc>",
        f'<rect width="{width}" height="{height}" fill="#fff"/>{legend}',
        f'<path d="{grid}" stroke="#e6e9ee"/>',
        f'<path d="M{left} {bottom}H{right}{ticks}" stroke="#8a93a1"/>',
        *(_text(text, x(at)[0], bottom + 17) for at, text in x_ticks.items()),
        *(_text(_cut(text, widest), left - 8, y(at)[0] + 4, "end") for at, text in y_ticks.items()),
        _text(chart.x.title, (left + right) / 2, height - 5),
        f'<g transform="rotate(-90)">{_text(chart.y.title, -(top + bottom) / 2, 12)}</g>',
        # A nested drawing cuts off what lies outside it.
        '<svg x="{0}" y="{1}" width="{2}" height="{3}" viewBox="{0} {1} {2} {3}">'.format(*box),
        *(draw(mark, x, y) for mark in chart.marks),
        "</svg></svg>",
    ]
    return Markup("".join(parts))


def _legend(marks: Sequence[Mark], width: int) -> tuple[str, int]:
    """Return the labelled marks in rows, and the height of those rows."""
    parts, left, height = [], width, 0
    for mark in marks:
        if not mark.label:
            continue
        label = _cut(mark.label, width - _KEY - 8)
        needed = _KEY + 6 + _width(label)
        if left + needed > width:
            left, height = 2, height + _ROW
        parts.append(legend_key(mark, left, height - 9, _KEY))
        parts.append(_text(label, left + _KEY + 6, height - 5, "start"))
        left += needed + 14
    return f'<g fill="#1c2430">{"".join(parts)}</g>', height


def _flat(values: list[ArrayLike]) -> Floats:
    return np.concatenate([[], *(np.asarray(array, float).ravel() for array in values)])


def _text(text: str, x: float, y: float, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{_escaped(text)}</text>'


def _escaped(text: str) -> str:
    return escape(_NOT_IN_XML.sub(" ", text))


def _width(text: str) -> int:
    """Estimate the pixels that text takes, as the reader's font is unknown."""
    wide = sum(char in "mwMW" or unicodedata.east_asian_width(char) in "WF" for char in text)
    return round(12 * wide + 6.8 * (len(text) - wide))


def _cut(text: str, room: int) -> str:
    """Shorten text to so many pixels, with an ellipsis."""
    if _width(text) <= room:
        return text
    starts = (text[:end] for end in range(room, 0, -1))
    return next((start for start in starts if _width(start) <= room - 12), "") + "…"
