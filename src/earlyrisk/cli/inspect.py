"""The command `inspect`."""

from typer import echo

import earlyrisk as er
from earlyrisk.cli import options
from earlyrisk.cli.options import with_groups


@with_groups
def inspect(
    data: options.Pooled,
    *,
    files: options.Files,
    labels: options.Labels = None,
    labelling: options.Target,
    json: options.Json = False,
) -> None:
    """Say what was recognised, read and skipped, and what the cohort is like."""
    from earlyrisk.readers import read_cohort

    found = er.inspect(read_cohort(data, labels, labelling.options(), files.options()))
    echo(found.to_json() if json else found)
