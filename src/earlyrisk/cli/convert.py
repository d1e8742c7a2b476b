"""The command `convert`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from earlyrisk.cli import options
from earlyrisk.cli.grouping import with_groups

_OUT = "A .csv, .jsonl or .parquet file, or a new folder for posts, labels and subjects."
_KEY = "Replace ids, clean texts and pictures, and shift dates, by this key. An absent one is made."
_KEEP = "With --pseudonymise: columns of labels or subjects to keep though they may identify."


@with_groups
def convert(
    data: options.Pooled,
    *,
    out: Annotated[Path, Option(metavar="FILE|DIR", help=_OUT)],
    pseudonymise: Annotated[Path | None, Option(metavar="KEYFILE", help=_KEY)] = None,
    keep: Annotated[str | None, Option(metavar="A,B", help=_KEEP)] = None,
    files: options.Files,
    labels: options.Labels = None,
    labelling: options.Target,
    task: options.TaskName = None,
) -> None:
    """Write a plain cohort, with our names for columns and times in ISO 8601."""
    from earlyrisk.converting import Output

    output = Output(out, pseudonymise, keep)
    reading = files.options(options.Release(task).chosen_task())
    output.convert(data, labels, labelling.options(), reading)
