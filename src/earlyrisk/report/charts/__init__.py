"""Charts: plain records in, SVG out, valid both within a page and as a file of its own."""

from earlyrisk.report.charts.drawing import svg
from earlyrisk.report.charts.records import Axis, Band, Bars, Chart, Line, Points, Reference

__all__ = ["Axis", "Band", "Bars", "Chart", "Line", "Points", "Reference", "svg"]
