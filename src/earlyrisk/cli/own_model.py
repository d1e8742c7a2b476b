"""The command `check`, and the option by which a detector finds a model of the user's own."""

from typing import Annotated

from typer import Option, echo

import earlyrisk as er
from earlyrisk.cli import options
from earlyrisk.cli.grouping import with_groups

OwnModel = Annotated[
    str | None,
    Option("--model", metavar="FILE.py:CLASS", help="Your own model's code; or several, as A,B."),
]


@with_groups
def check(
    data: options.Pooled,
    *,
    model: Annotated[str, Option(metavar="FILE.py:CLASS", help="The model to check.")],
    files: options.Files,
    labels: options.Labels = None,
    labelling: options.Target,
    training: options.Training,
) -> None:
    """Check that a model of your own does not look ahead, and can be saved and served."""
    from earlyrisk.readers import read_cohort

    detector = er.Detector(
        training.models([model])[0],
        training.chosen_policy(),
        use=training.use,
        encoder=er.Encoder(training.encoder, cache=training.cache),
        seed=training.seed,
    )
    cohort = read_cohort(data, labels, labelling.options(), files.options(None))
    for promise in er.check(detector, cohort):
        echo(f"Holds: {promise}")
