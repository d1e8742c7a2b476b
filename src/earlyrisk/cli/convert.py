"""The command `convert`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

import earlyrisk as er
from earlyrisk.cli import options
from earlyrisk.cli.options import with_groups
from earlyrisk.cli.outputs import check_output

log = logging.getLogger(__name__)

_OUT = "A .csv, .jsonl or .parquet file, or a new folder for posts, labels and subjects."


@with_groups
def convert(
    data: options.Pooled,
    *,
    out: Annotated[Path, Option(metavar="FILE|DIR", help=_OUT)],
    files: options.Files,
    labels: options.Labels = None,
    labelling: options.Target,
) -> None:
    """Write a plain cohort, with our names for columns and times in ISO 8601."""
    from earlyrisk.converting import check_place, is_one_file
    from earlyrisk.readers import read_cohort

    check_place(out)
    if is_one_file(out):
        check_output(out, *data, labels, files.authors)
    cohort = read_cohort(data, labels, labelling.options(), files.options())
    er.write(cohort, out)
    log.info("Wrote %s: %d posts of %d subjects.", out, len(cohort.posts), len(cohort.subjects))
