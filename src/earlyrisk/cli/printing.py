"""Print a summary on standard output."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from earlyrisk.report.tables import INTERVALS, headlines, tables
from earlyrisk.scoring.summary import Summary


def print_summary(summary: Summary, description: str) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 1000  # a file has no edge to wrap at
    console.print(description, "", *headlines(summary), sep="\n")
    for metrics in tables(summary):
        table = Table(metrics.title, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for column in metrics.columns:
            table.add_column(column, overflow="fold")
        for title, cells in metrics.rows.items():
            table.add_row(
                title, *(Text.assemble(value, " ", (span, "dim")) for value, span in cells)
            )
        console.print(table)
    console.print(INTERVALS, summary.conventions, sep="\n")
