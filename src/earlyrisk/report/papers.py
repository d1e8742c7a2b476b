"""A summary's tables for a paper, in Markdown or LaTeX."""

from pathlib import Path

from earlyrisk import output_kinds
from earlyrisk.errors import InputError
from earlyrisk.files import PathLike, write_text
from earlyrisk.report import render
from earlyrisk.report.tables import paper_tables
from earlyrisk.scoring.summary import Summary

_TEMPLATES = {".md": "tables.md", ".tex": "tables.tex"}


def template_for(path: PathLike) -> str:
    if (suffix := Path(path).suffix.lower()) not in _TEMPLATES:
        raise InputError(f"{path}: tables are Markdown or LaTeX. End the name in .md or .tex.")
    return _TEMPLATES[suffix]


def write_tables(path: PathLike, summary: Summary) -> None:
    tables = paper_tables(summary)
    text = render(template_for(path), tables=tables, conventions=summary.conventions)
    write_text(path, output_kinds.PAPER_TABLES, text)
