"""Print results on standard output."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from earlyrisk.evaluation.audit.finding import audit_lines
from earlyrisk.metrics.corpora import Corpora
from earlyrisk.metrics.groups import Breakdown
from earlyrisk.metrics.summary import Summary
from earlyrisk.report import tables
from earlyrisk.report.headlines import Compared, headlines
from earlyrisk.report.tables import MetricTable

if TYPE_CHECKING:
    from earlyrisk.evaluation.result import Evaluation

_MOST_COLUMNS = 100
#: The spaces between two columns of a table.
_GAP = 2


def print_evaluation(result: "Evaluation", *, details: bool = False) -> None:
    print_summary(
        result.summary,
        result.description,
        compared="model",
        audit=audit_lines(result.audit),
        groups=result.groups,
        corpora=next(iter(result.readings.values()))[0].corpora,
        details=details,
    )


def print_summary(
    summary: Summary,
    description: str,
    *,
    compared: Compared = "run",
    audit: Sequence[str] = (),
    groups: Mapping[str, Breakdown] | None = None,
    corpora: Corpora | None = None,
    details: bool = False,
) -> None:
    """Print the findings and a small table or, with `details`, every table."""
    console = _console()
    _print_text(console, description, "", *headlines(summary, compared), *audit, "")
    main = tables.detailed_tables(summary) if details else tables.brief_tables(summary)
    for table in [*main, *tables.group_tables(groups or {})]:
        for part in _parts_that_fit(table, console.width):
            _print_metrics(console, part)

    erde = "ERDE30 is the cost of late, missed and false alerts: lower is better."
    notes = [
        corpora.legend() if corpora else "",
        tables.CORPORA_NOTE if details and summary.corpora else "",
        tables.WITHHELD_NOTE if groups else "",
        tables.INTERVALS_NOTE,
        summary.conventions if details or summary.shown else erde,
    ]
    _print_text(console, *filter(None, notes))


def print_ranking(ranking: pl.DataFrame, cohorts: Sequence[Path]) -> None:
    """Print the features that selection keeps in at least one cohort."""
    console, scores = _console(), ranking.select("^chi2.*$")
    for cohort, chi2 in zip(cohorts, scores, strict=True):
        side = chi2.name.removeprefix("chi2").strip("_")
        name = f"{cohort} ({side})" if side else cohort
        kept = f"{(chi2 > 0).sum()} of the {chi2.count()} features that it has"
        _print_text(console, f"{name}: {kept} score above 0, and are kept.")
    ranking = ranking.filter(scores.select(pl.any_horizontal(pl.all() > 0)).to_series())
    cells = ranking.with_columns(pl.col(pl.Float64).round(1)).cast(pl.String).fill_null("-")
    console.print()
    _print_table(console, cells.columns, cells.iter_rows())


def _console() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = min(console.width, _MOST_COLUMNS) if console.is_terminal else _MOST_COLUMNS
    return console


def _print_text(console: Console, *paragraphs: str) -> None:
    """Wrap only at spaces, so that a path or an option can still be copied."""
    for text in paragraphs:
        wrapped = textwrap.fill(text, console.width, break_long_words=False, break_on_hyphens=False)
        console.print(wrapped, soft_wrap=True)


def _parts_that_fit(table: MetricTable, width: int) -> list[MetricTable]:
    """Split a table into as few parts as fit the width."""
    for most_columns in range(len(table.columns), 1, -1):
        parts = table.split(most_columns)
        if all(sum(_widths(part)) + _GAP * len(part.columns) <= width for part in parts):
            return parts
    return table.split(1)


def _widths(table: MetricTable) -> list[int]:
    """Return the width that each column needs, the row names first. A heading may wrap."""
    rows = ([name, *(" ".join(cell).strip() for cell in row)] for name, row in table.rows.items())
    return [
        max(map(cell_len, [*heading.split(), *texts]))
        for heading, *texts in zip(["", *table.columns], *rows, strict=True)
    ]


def _print_metrics(console: Console, table: MetricTable) -> None:
    rows = (
        [Text(name), *(Text.assemble(value, (span and f" {span}", "dim")) for value, span in cells)]
        for name, cells in table.rows.items()
    )
    if table.title:
        _print_text(console, table.title)
    # Wrap the headings only if the table would not fit otherwise.
    headings, widths = ["", *table.columns], _widths(table)
    unwrapped = sum(map(max, widths, map(cell_len, headings))) + _GAP * len(table.columns)
    if unwrapped > console.width:
        headings = [
            textwrap.fill(heading, max(width, 1), break_on_hyphens=False)
            for heading, width in zip(headings, widths, strict=True)
        ]
    _print_table(console, headings, rows)


def _print_table(
    console: Console, headings: Sequence[str], rows: Iterable[Sequence[str | Text]]
) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for cells in rows:
        table.add_row(*cells)
    console.print(table)
    console.print()
