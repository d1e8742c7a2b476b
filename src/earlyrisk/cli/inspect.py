"""The command `inspect`."""

from typer import echo

import earlyrisk as er
from earlyrisk.cli import options
from earlyrisk.cli.grouping import with_groups
from earlyrisk.features.identifier import load_identifier


@with_groups
def inspect(
    data: options.Pooled,
    *,
    files: options.Files,
    labels: options.Labels = None,
    labelling: options.Target,
    task: options.TaskName = None,
    mask: options.Mask = None,
    json: options.Json = False,
) -> None:
    """Say what was recognised, read and skipped, and audit the cohort."""
    load_identifier()
    from earlyrisk.features.masking import without_terms
    from earlyrisk.readers import read_cohort

    reading = files.options(options.Release(task).chosen_task())
    cohort = read_cohort(data, labels, labelling.options(), reading, needs_labels=False, quiet=True)
    found = er.inspect(without_terms(cohort, mask))
    echo(found.to_json() if json else found)
