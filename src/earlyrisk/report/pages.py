"""Pages that extend `page.html`: single files that can make no request."""

import base64
import hashlib
from html import escape
from importlib.metadata import version
from typing import Any

from earlyrisk.report import charts, render


def page(template: str, script: str | None = None, **values: Any) -> str:
    """Render a page. `script` names a template of JavaScript, the only code that it may run."""
    code = render(script) if script else ""
    digest = _base64(hashlib.sha256(code.encode()).digest())
    shared = {"svg": charts.svg, "data_url": data_url, "version": version("earlyrisk")}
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
