"""Fill the templates: pages in HTML, and tables and cards in Markdown or LaTeX."""

import base64
import hashlib
import re
from functools import cache
from html import escape
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from earlyrisk.report.charts.drawing import svg

_LATEX_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    # After the \\ that ends a row, a bare [ or * would be read as its argument.
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def page(template: str, script: str | None = None, **values: Any) -> str:
    """Render a template that extends page.html: a single file that can make no request.

    `script` names a template of JavaScript, which is the only code that the page may run.
    """
    code = render(script) if script else ""
    digest = _base64(hashlib.sha256(code.encode()).digest())
    shared = {"svg": svg, "data_url": _data_url, "version": version("earlyrisk")}
    return render(template, script=code, script_digest=digest, **shared | values)


def framed(html: str, title: str) -> str:
    """Return a page for a notebook, in a frame that keeps their styles and scripts apart."""
    return (
        f'<iframe title="{escape(title)}" srcdoc="{escape(html)}" '
        'sandbox="allow-scripts allow-downloads" style="width:100%;height:48rem;border:0"></iframe>'
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("earlyrisk.report"),
        autoescape=select_autoescape(),
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"plain": _escape_markdown, "latex": _escape_latex}
    return environment


def _escape_markdown(value: object) -> str:
    """Return text that Markdown shows as it is, within one cell of a table."""
    return re.sub(
        r"[\\`*|<\[&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(str(value).split())
    )


def _escape_latex(value: object) -> str:
    return " ".join(str(value).split()).translate(_LATEX_ESCAPES)


def _data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{_base64(content)}"


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
