"""Plain records in, text and HTML out."""

import re
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jinja2 import Environment

_IN_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    # After the \\ that ends a row, a bare [ or * would be read as its argument.
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def _plain(value: object) -> str:
    """Return text that Markdown shows as it is, within one cell of a table."""
    return re.sub(
        r"[\\`*|<\[&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(str(value).split())
    )


def _latex(value: object) -> str:
    """Return text that LaTeX sets as it is."""
    return " ".join(str(value).split()).translate(_IN_LATEX)


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

    templates = Environment(
        loader=PackageLoader("earlyrisk.report"),
        autoescape=select_autoescape(),
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"plain": _plain, "latex": _latex}
    return templates


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)
