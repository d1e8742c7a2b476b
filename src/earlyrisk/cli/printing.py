"""Print results on standard output."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from earlyrisk.metrics.corpora import Corpora
from earlyrisk.metrics.groups import Breakdown
from earlyrisk.metrics.summary import Summary
from earlyrisk.report.headlines import audit_lines, headlines
from earlyrisk.report.tables import CORPORA, GROUPS, INTERVALS, group_tables, tables

if TYPE_CHECKING:
    from earlyrisk.report.findings import Finding


def print_summary(
    summary: Summary,
    description: str,
    audit: "Sequence[Finding] | None" = None,
    groups: Mapping[str, Breakdown] | None = None,
    corpora: Corpora | None = None,
) -> None:
    console = _console()
    console.print(description, "", *headlines(summary), sep="\n")
    if audit is not None:
        console.print(*audit_lines(audit), sep="\n")
    for metrics in [*tables(summary), *group_tables(groups or {})]:
        rows = (
            [Text(title), *(Text.assemble(value, " ", (span, "dim")) for value, span in cells)]
            for title, cells in metrics.rows.items()
        )
        console.print(_table([metrics.title, *metrics.columns], rows))
    if summary.corpora:
        console.print(f"{corpora.legend() if corpora else ''} {CORPORA}".strip())
    console.print(INTERVALS, *[f"By group: {GROUPS}"] * bool(groups), summary.conventions, sep="\n")


def print_ranking(ranking: pl.DataFrame, cohorts: Sequence[Path]) -> None:
    """Print the features that selection keeps in one cohort at least."""
    console, scores = _console(), ranking.select("^chi2.*$")
    for cohort, chi2 in zip(cohorts, scores, strict=True):
        side = chi2.name.removeprefix("chi2").strip("_")
        console.print(
            f"{cohort}{f' ({side})' * bool(side)}: {(chi2 > 0).sum()} of the {chi2.count()} "
            "features that it has score above 0, and are kept."
        )
    kept = ranking.filter(scores.select(pl.any_horizontal(pl.all() > 0)).to_series())
    cells = kept.with_columns(pl.col(pl.Float64).round(1)).cast(pl.String).fill_null("-")
    console.print(_table(cells.columns, cells.iter_rows()))


def _console() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 1000  # a file has no edge to wrap at
    return console


def _table(columns: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for column in columns:
        table.add_column(column, overflow="fold")
    for cells in rows:
        table.add_row(*cells)
    return table
