"""Plain records in, text and HTML out."""

import base64
import hashlib
import re
from functools import cache
from html import escape
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from earlyrisk.report.charts.drawing import svg

if TYPE_CHECKING:
    from jinja2 import Environment


# SECTION: Plain records in, text and HTML out.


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


# SECTION: Pages that extend `page.html`: single files that can make no request.


def page(template: str, script: str | None = None, **values: Any) -> str:
    """Render a page. `script` names a template of JavaScript, the only code that it may run."""
    code = render(script) if script else ""
    digest = _base64(hashlib.sha256(code.encode()).digest())
    shared = {"svg": svg, "data_url": data_url, "version": version("earlyrisk")}
    return render(template, script=code, script_digest=digest, **shared | values)


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{_base64(content)}"


def framed(html: str, title: str) -> str:
    """Return a page for a notebook, in a frame that keeps their styles and scripts apart."""
    return (
        f'<iframe title="{escape(title)}" srcdoc="{escape(html)}" '
        'sandbox="allow-scripts allow-downloads" style="width:100%;height:48rem;border:0"></iframe>'
    )


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
