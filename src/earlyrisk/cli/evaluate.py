"""The command `evaluate`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option, echo

import earlyrisk as er
from earlyrisk._utils import output_kinds
from earlyrisk._utils.errors import InputError
from earlyrisk.cli import options
from earlyrisk.cli.options import with_groups
from earlyrisk.cli.outputs import check_chunk_files, check_results, check_tables
from earlyrisk.features.language import load_identifier

log = logging.getLogger(__name__)


@with_groups
def evaluate(
    data: options.Pooled,
    *,
    model: Annotated[
        str, Option(metavar="A,B", help=f"From: {options.MODELS}, FILE.py:CLASS.")
    ] = "evidence",
    folds: Annotated[
        int | None, Option(metavar="N", help="Folds of cross-validation.  [default: 5]")
    ] = None,
    holdout: Annotated[
        float | None, Option(metavar="SHARE", help="Score this share of subjects instead of folds.")
    ] = None,
    repeats: Annotated[
        int | None, Option(metavar="N", help="Give the mean over N splits.  [default: 5 if small]")
    ] = None,
    permutations: Annotated[
        int | None, Option(metavar="N", help="Test against N shuffles of the labels, or 0.")
    ] = None,
    mask: options.Mask = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Give the errors by this column of subjects or labels."),
    ] = None,
    ablate: Annotated[
        bool, Option("--ablate", help="Score every combination of text, images and behaviour.")
    ] = False,
    test: Annotated[
        Path | None, Option(metavar="DATA", help="Score this cohort instead of folds.")
    ] = None,
    same_ids: Annotated[
        bool, Option("--same-ids", help="An id in both DATA and --test names two people.")
    ] = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the run, metrics, report and figures.")
    ] = None,
    tables: options.Tables = None,
    chunk_files: options.ChunkFiles = None,
    energy: Annotated[
        bool, Option("--energy", help="Estimate each model's energy and CO2 a round.")
    ] = False,
    country: Annotated[
        str | None, Option(metavar="CODE", help="Whose electricity --energy counts, such as ESP.")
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
    scheduler: options.Scheduler = None,
) -> None:
    """Measure models on subjects that they were not trained on."""
    load_identifier()  # for the audit
    from earlyrisk.cli.printing import print_summary
    from earlyrisk.data.columns.formulas import write_table
    from earlyrisk.features.cluster.connecting import connect
    from earlyrisk.readers.reading import read_cohort
    from earlyrisk.report.headlines import audit_lines

    if sum(one is not None for one in (folds, holdout, test)) > 1:
        raise InputError("--folds, --holdout and --test are three ways to measure. Give one.")
    if test_labels and not test:
        raise InputError("--test-labels goes with --test. Name the test cohort too.")
    task, inputs = release.chosen_task(), [*data, labels, test, test_labels]
    check_tables(tables, rounds, *inputs, out=out)
    check_chunk_files(chunk_files, release.chosen(), [rounds], *inputs)
    if chunk_files and ("," in model or ablate or repeats not in (None, 1)):
        raise InputError("--chunk-files writes one run. Name one model, and no repeats.")
    models = training.models(model.split(","))
    if out:
        check_results(out, [] if ablate else [model.name for model in models], *inputs)
    client = connect(scheduler)
    cohort = read_cohort(data, labels, labelling.options(), files.options(task))
    target = cohort.labels.target
    of_test = labelling.options(*((target.classes, target.kind) if target.has_classes else ()))
    result = er.evaluate(
        cohort,
        models,
        training.chosen_policy(),
        folds=5 if folds is None else folds,
        holdout=holdout,
        repeats=1 if chunk_files else repeats,
        permutations=permutations,
        same_ids=same_ids,
        mask=mask,
        by=by and ",".join(by),
        ablate=ablate,
        test=read_cohort(test, test_labels, of_test, files.options(task)) if test else None,
        use=training.use,
        task=task,
        chunks=release.chosen(),
        energy=energy,
        country=country,
        encoder=er.Encoder(training.encoder, cache=training.cache),
        seed=training.seed,
        client=client,
    )
    if out:
        result.write(out, answers=answers)
        log.info("Wrote %s.", out)
    for file in tables or []:
        result.write_tables(file)
    if chunk_files:
        result.run.write_chunks(chunk_files)
    if rounds:
        write_table(rounds, output_kinds.ROUNDS, result.by_round())
    if as_json:
        log.info("\n".join(audit_lines([finding.shareable() for finding in result.audit])))
        echo(result.to_json())
    else:
        corpora = next(iter(result.readings.values()))[0].corpora
        print_summary(result.summary, result.description, result.audit, result.groups, corpora)
