"""Plain records in, text and HTML out."""

import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

_templates = Environment(
    loader=PackageLoader("earlyrisk.report"),
    autoescape=select_autoescape(),
    undefined=StrictUndefined,
    keep_trailing_newline=True,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _plain(value: object) -> str:
    """Return text that Markdown shows as it is, within one cell of a table."""
    return re.sub(r"[\\`*|<\[&]", r"\\\g<0>", " ".join(str(value).split()))


_templates.filters["plain"] = _plain


def render(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(values)
