"""The options that say how to read labels."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import TypeAlias, TypedDict, get_args

from earlyrisk._utils.errors import InputError
from earlyrisk.data.targets import Kind

#: A name, several, or one text with commas between them.
Names: TypeAlias = str | float | Iterable[object] | None

_NUMBER = r"(-?\d+(?:\.\d+)?)"
_HOURS = {"h": 1, "d": 24, "w": 7 * 24, None: 24}


class LabelKeywords(TypedDict, total=False):
    """The options that the public functions take. `earlyrisk.read` explains them."""

    target: Names
    positive: Names
    kind: str | None
    levels: Names
    cutoff: float | None
    range: str | tuple[float, float] | None
    window: str | timedelta | None


@dataclass(frozen=True)
class LabelOptions:
    """How to read labels. An option that is None is inferred from the values."""

    target: Names = None
    positive: Names = None
    kind: str | None = None
    levels: Names = None
    #: Classes that exist, though no subject here may be in them.
    known: Sequence[str] = ()
    #: The lowest score that is at risk, and the scores that there can be, as "0-27".
    cutoff: float | None = None
    range: str | tuple[float, float] | None = None
    #: The column that dates the labels, or "" for none; and how far back to read, as "14d".
    assessed: str | None = None
    window: str | timedelta | None = None

    def __post_init__(self) -> None:
        if self.kind not in (None, *get_args(Kind)):
            kinds = ", ".join(get_args(Kind))
            raise InputError(f"There is no kind of target {self.kind!r}. Choose from: {kinds}.")
        for name in ("target", "positive", "levels"):
            object.__setattr__(self, name, _as_text(getattr(self, name)))
        if self.range is not None and self.cutoff is None:
            raise InputError("--range goes with --cutoff. Give that too.")
        if self.cutoff is not None and self.names_classes:
            raise InputError("--cutoff gives yes or no. Leave out --positive, --levels and --kind.")

    @property
    def limits(self) -> tuple[float, float] | None:
        """The lowest and the highest possible score, as `range` gives them."""
        if self.range is None or self.cutoff is None:
            return None
        text = self.range if isinstance(self.range, str) else ",".join(map(str, self.range))
        found = re.fullmatch(rf"\s*{_NUMBER}\s*(?:[-–,:]|\.\.|to)\s*{_NUMBER}\s*", text)
        if not found or not float(found[1]) < self.cutoff <= float(found[2]):
            raise InputError(
                f"The range is {text!r}. Give the lowest and the highest score, as 0-27, with the "
                "cutoff between them."
            )
        return float(found[1]), float(found[2])

    @property
    def span(self) -> timedelta | None:
        """`window` as a length of time."""
        if self.window is None or isinstance(self.window, timedelta):
            return self.window
        pattern = r"([1-9]\d{0,4}) ?(?:(h)(?:ours?)?|(d)(?:ays?)?|(w)(?:eeks?)?)?"
        if not (found := re.fullmatch(pattern, str(self.window).strip().lower())):
            raise InputError(f"The window is {self.window!r}. Write it as 14d, 2w or 36h.")
        return timedelta(hours=int(found[1]) * _HOURS[found[2] or found[3] or found[4]])

    def definition(self, *, dated: bool) -> str:
        """Describe in words how the labels were made, and which posts were read."""
        said, column = [], ", ".join(names_in(self.target, ()))
        if self.cutoff is not None:
            scale = ", on a scale of {:g} to {:g}".format(*self.limits) if self.limits else ""
            said.append(f"At risk: {column or 'label'!r} of {self.cutoff:g} or more{scale}.")
        elif column:
            said.append(f"Labels: {column!r}.")
        if dated:
            days = f"the {self.span / timedelta(days=1):g} days " if self.span else ""
            said.append(f"Only posts from {days}before each assessment were read.")
        return " ".join(said)

    def or_else(self, defaults: "LabelOptions") -> "LabelOptions":
        """Fill in unset options from `defaults`, unless `target` or `cutoff` is given."""
        if self.target is not None or self.cutoff is not None:
            return self
        said = {name: value for name, value in vars(self).items() if value not in (None, ())}
        return replace(defaults, **said)

    @property
    def names_classes(self) -> bool:
        """Whether an option implies that the column holds classes, rather than yes or no."""
        return any(option is not None for option in (self.positive, self.kind, self.levels))


def names_in(names: Names, known: Iterable[str]) -> list[str]:
    """Split text at its commas, unless the whole is one of the known names."""
    if isinstance(names, str):
        is_whole = names.strip().casefold() in (name.strip().casefold() for name in known)
        names = [names] if is_whole else names.split(",")
    return [name for part in _as_text(names) or [] if (name := part.strip())]


def _as_text(names: Names) -> str | tuple[str, ...] | None:
    if names is None or isinstance(names, str):
        return names
    return tuple(map(str, names if isinstance(names, Iterable) else [names]))
