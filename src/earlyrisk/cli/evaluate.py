"""The command `evaluate`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option, echo

import earlyrisk as er
from earlyrisk.cli import options
from earlyrisk.cli.options import with_groups
from earlyrisk.cli.outputs import check_output, is_taken
from earlyrisk.errors import InputError
from earlyrisk.files import check_destination

log = logging.getLogger(__name__)


@with_groups
def evaluate(
    data: options.Pooled,
    *,
    model: Annotated[
        str, Option(metavar="A,B", help=f"Models to compare, from: {options.MODELS}.")
    ] = "evidence",
    folds: Annotated[
        int | None, Option(metavar="N", help="Folds of cross-validation.  [default: 5]")
    ] = None,
    holdout: Annotated[
        float | None, Option(metavar="SHARE", help="Score this share of subjects instead of folds.")
    ] = None,
    repeats: Annotated[int, Option(metavar="N", help="Give the mean over N fresh splits.")] = 1,
    ablate: Annotated[
        bool, Option("--ablate", help="Score every combination of text, images and behaviour.")
    ] = False,
    test: Annotated[
        Path | None, Option(metavar="DATA", help="Score this cohort instead of folds.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write run.csv, metrics.json and report.html.")
    ] = None,
    answers: options.Answers = False,
    rounds: options.Rounds = None,
    as_json: options.Json = False,
    files: options.Files,
    labels: options.Labels = None,
    test_labels: Annotated[
        Path | None, Option(metavar="FILE", help="The same as --labels, for --test.")
    ] = None,
    labelling: options.Target,
    release: options.Release,
    training: options.Training,
) -> None:
    """Measure models on subjects that they were not trained on."""
    from earlyrisk.cli.printing import print_summary
    from earlyrisk.columns.table import write_table
    from earlyrisk.readers import read_cohort

    if sum(one is not None for one in (folds, holdout, test)) > 1:
        raise InputError("--folds, --holdout and --test are three ways to measure. Give one.")
    if test_labels and not test:
        raise InputError("--test-labels goes with --test. Name the test cohort too.")
    if out:
        check_destination(out, folder=True)
    check_output(rounds, *data, labels, test, test_labels)
    if out and rounds and is_taken(rounds.resolve(), out.resolve()):
        raise InputError(f"--out writes {rounds} too. Give --rounds another name.")
    cohort = read_cohort(data, labels, labelling.options(), files.options())
    target = cohort.labels.target
    of_test = labelling.options(*((target.classes, target.kind) if target.has_classes else ()))
    result = er.evaluate(
        cohort,
        training.models(model.split(",")),
        training.chosen_policy(),
        folds=5 if folds is None else folds,
        holdout=holdout,
        repeats=repeats,
        ablate=ablate,
        test=read_cohort(test, test_labels, of_test, files.options()) if test else None,
        use=training.use,
        chunks=release.chosen(),
        encoder=er.Encoder(training.encoder, cache=training.cache),
        seed=training.seed,
    )
    if out:
        result.write(out, answers=answers)
        log.info("Wrote %s.", out)
    if rounds:
        write_table(rounds, result.by_round())
    if as_json:
        echo(result.to_json())
    else:
        print_summary(result.summary, result.description)
