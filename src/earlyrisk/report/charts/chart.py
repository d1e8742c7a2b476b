"""What a chart is made of. A `style` numbers a colour with its own dashes and marker, from 0.

Marks of one style belong together, such as a line and its band; None is grey. A mark with a
`label` is in the legend. NaN leaves a gap.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Axis:
    title: str = ""
    #: By default, the limits fit the marks. Whatever lies outside them is cut off.
    limits: tuple[float, float] | None = None
    #: Each tick's place and text, in place of round numbers.
    ticks: Mapping[float, str] | None = None
    #: Whether ticks are whole numbers.
    whole: bool = False
    percent: bool = False
    log: bool = False


@dataclass(frozen=True)
class Line:
    x: ArrayLike
    y: ArrayLike
    label: str = ""
    style: int | None = 0
    #: Whether a value holds until the next one.
    steps: bool = False
    #: Whether each point has a marker, where there is room.
    markers: bool = False


@dataclass(frozen=True)
class Band:
    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    label: str = ""
    style: int | None = 0


@dataclass(frozen=True)
class Points:
    x: ArrayLike
    y: ArrayLike
    label: str = ""
    style: int | None = 0
    #: Half a marker's width.
    size: float = 4.5


@dataclass(frozen=True)
class Bars:
    """Horizontal strokes from `low` to `high`: bars, or with a small thickness, intervals."""

    y: ArrayLike
    low: ArrayLike
    high: ArrayLike
    label: str = ""
    style: int | None = 0
    thickness: float = 10


@dataclass(frozen=True)
class Reference:
    """A thin line across the chart, at either `x` or `y`."""

    x: float | None = None
    y: float | None = None
    label: str = ""
    style: int | None = None


Mark = Line | Band | Points | Bars | Reference


@dataclass(frozen=True)
class Chart:
    #: The title and description are for screen readers. A page prints its own caption.
    title: str
    x: Axis
    y: Axis
    #: In the order in which they are drawn.
    marks: Sequence[Mark]
    description: str = ""
    #: In pixels. The legend adds to the height.
    width: int = 400
    height: int = 280
