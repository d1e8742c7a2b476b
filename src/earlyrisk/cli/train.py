"""The command `train`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

import earlyrisk as er
from earlyrisk import output_kinds
from earlyrisk.cli import options
from earlyrisk.cli.grouping import with_groups
from earlyrisk.files import check_replaceable

log = logging.getLogger(__name__)


@with_groups
def train(
    data: options.Pooled,
    *,
    out: Annotated[Path, Option(metavar="DETECTOR", help="The folder to save the detector in.")],
    model: Annotated[
        str, Option(metavar="A", help=f"One of: {options.MODELS}, FILE.py:CLASS.")
    ] = "evidence",
    files: options.Files,
    labels: options.Labels = None,
    labelling: options.Target,
    release: options.Release,
    training: options.Training,
    scheduler: options.Scheduler = None,
) -> None:
    """Train a detector on a labelled cohort, and save it."""
    from earlyrisk.cluster import connect
    from earlyrisk.readers import read_cohort

    check_replaceable(out, output_kinds.DETECTOR)
    task = release.chosen_task()
    detector = er.Detector(
        training.models([model])[0],
        training.chosen_policy(),
        use=training.use,
        task=task,
        chunks=release.chosen(),
        encoder=er.Encoder(training.encoder, cache=training.cache),
        seed=training.seed,
    )
    client = connect(scheduler)
    cohort = read_cohort(data, labels, labelling.options(), files.options(task))
    detector.fit(cohort, client=client).save(out)
    training_set = detector.fitted.training
    log.info(f"Trained on {training_set}. {training_set.definition}".strip())
    log.info("Wrote %s. Its target: %s. Its rule: %s.", out, detector.target, detector.rule)
