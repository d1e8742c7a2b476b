"""What the user says of their labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias, get_args

from earlyrisk.errors import InputError
from earlyrisk.targets import Kind

#: A name, several, or one text with commas between them.
Names: TypeAlias = str | float | Iterable[object] | None


@dataclass(frozen=True)
class LabelOptions:
    """What is left as None is told from the values."""

    target: Names = None
    positive: Names = None
    kind: str | None = None
    levels: Names = None
    #: Classes that exist, though no subject here may be in them.
    known: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.kind not in (None, *get_args(Kind)):
            kinds = ", ".join(get_args(Kind))
            raise InputError(f"There is no kind of target {self.kind!r}. Choose from: {kinds}.")
        for name in ("target", "positive", "levels"):
            object.__setattr__(self, name, _as_text(getattr(self, name)))

    def or_else(self, defaults: "LabelOptions") -> "LabelOptions":
        """Fill in what is unsaid, unless these options are about another column."""
        if self.target is not None:
            return self
        said = {name: value for name, value in vars(self).items() if value not in (None, ())}
        return replace(defaults, **said)

    @property
    def names_classes(self) -> bool:
        return any(one is not None for one in (self.positive, self.kind, self.levels))


def names_in(names: Names, known: Iterable[str]) -> list[str]:
    """Split text at its commas, unless the whole is one of the known names."""
    if isinstance(names, str):
        is_whole = names.strip().casefold() in (name.strip().casefold() for name in known)
        names = [names] if is_whole else names.split(",")
    return [name for one in _as_text(names) or [] if (name := one.strip())]


def _as_text(names: Names) -> str | tuple[str, ...] | None:
    if names is None or isinstance(names, str):
        return names
    return tuple(map(str, names if isinstance(names, Iterable) else [names]))
