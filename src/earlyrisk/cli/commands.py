"""The commands. Each imports the library only when it runs, so that --help answers at once."""

import json
import logging
import tempfile
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer, echo

import earlyrisk as er
from earlyrisk.cli import options
from earlyrisk.cli.options import with_groups
from earlyrisk.cli.outputs import check_output, is_taken
from earlyrisk.errors import InputError
from earlyrisk.files import check_destination

log = logging.getLogger(__name__)

app = Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        echo(f"earlyrisk {version('earlyrisk')}")
        raise Exit


@app.callback()
def earlyrisk(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Read timelines post by post, and alert early on signs of risk.

    A research aid, never a diagnosis. Data stays on this machine.
    """


@app.command()
def demo(
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the cohort, report, detector and run here.")
    ] = None,
) -> None:
    """Run the whole job on a small invented cohort."""
    from earlyrisk.cli.printing import print_summary
    from earlyrisk.demo import run_demo

    log.info("This cohort is invented. Its figures say nothing about real people.")
    with tempfile.TemporaryDirectory() as scratch:
        result, new_run = run_demo(out or Path(scratch))
    print_summary(result.summary, f"Invented cohort. {result.description}")
    alerted = (new_run.alert_k > 0).sum()
    echo(
        f"\nA detector trained on the whole cohort, saved and loaded, alerted {alerted} of "
        f"{len(new_run.subjects)} new invented subjects."
    )
    log.info(f"Wrote {out}; open report.html there." if out else "Add --out DIR to keep the files.")


@app.command()
@with_groups
def evaluate(
    data: options.Data,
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
    timezone: options.Timezone = None,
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
    check_output(rounds, data, labels, test, test_labels)
    if out and rounds and is_taken(rounds.resolve(), out.resolve()):
        raise InputError(f"--out writes {rounds} too. Give --rounds another name.")
    cohort = read_cohort(data, labels, labelling.options(), timezone)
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
        test=read_cohort(test, test_labels, of_test, timezone) if test else None,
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


@app.command()
@with_groups
def train(
    data: options.Data,
    *,
    out: Annotated[Path, Option(metavar="DETECTOR", help="The folder to save the detector in.")],
    model: Annotated[str, Option(metavar="A", help=f"One of: {options.MODELS}.")] = "evidence",
    timezone: options.Timezone = None,
    labels: options.Labels = None,
    labelling: options.Target,
    release: options.Release,
    training: options.Training,
) -> None:
    """Train a detector on a labelled cohort, and save it."""
    from earlyrisk.detector.storage import check_replaceable
    from earlyrisk.readers import read_cohort

    check_replaceable(out)
    detector = er.Detector(
        training.models([model])[0],
        training.chosen_policy(),
        use=training.use,
        chunks=release.chosen(),
        encoder=er.Encoder(training.encoder, cache=training.cache),
        seed=training.seed,
    )
    detector.fit(read_cohort(data, labels, labelling.options(), timezone)).save(out)
    log.info("Wrote %s. Its target: %s. Its rule: %s.", out, detector.target, detector.rule)


@app.command()
@with_groups
def predict(
    detector: Annotated[Path, Argument(metavar="DETECTOR", help="A folder that train wrote.")],
    data: options.Data,
    *,
    out: Annotated[Path, Option(metavar="FILE", help="The CSV file to write the run to.")],
    answers: options.Answers = False,
    release: options.Release,
    timezone: options.Timezone = None,
    encoder: options.Encoder = None,
    cache: options.Cache = None,
) -> None:
    """Replay timelines, and write the score and alert after each post."""
    from earlyrisk.readers import read_posts

    check_output(out, data, *detector.glob("*"))
    loaded = er.Detector.load(detector, encoder=encoder, cache=cache)
    run = loaded.predict(read_posts(data, timezone), chunks=release.chosen())
    run.write_csv(out, answers=answers)
    log.info(
        "Wrote %s: %d of %d subjects alerted.", out, (run.alert_k > 0).sum(), len(run.subjects)
    )


@app.command()
@with_groups
def score(
    run: Annotated[Path, Argument(metavar="RUN", help="A table of subject, k, score and alert.")],
    *,
    labels: Annotated[Path, Option(metavar="FILE", help="A table of subject and label.")],
    labelling: options.Target,
    task: Annotated[str, Option(metavar="NAME", help="Whose conventions to score by.")] = "erisk",
    rounds: options.Rounds = None,
    as_json: options.Json = False,
    seed: options.Seed = 0,
) -> None:
    """Score a run, from earlyrisk or any other system."""
    from earlyrisk.cli.printing import print_summary
    from earlyrisk.columns.table import write_table
    from earlyrisk.readers import read_label_file
    from earlyrisk.scoring.readings import Readings
    from earlyrisk.scoring.summary import summarise
    from earlyrisk.scoring.tasks import find_task

    check_output(rounds, run, labels)
    rows = er.read_run(run)
    truth = read_label_file(labels, labelling.options(known=rows.classes), rows.subjects)
    readings = Readings.of(rows, truth, find_task(task))
    if rounds:
        write_table(rounds, readings.by_round())
    if as_json:
        log.info(readings.task.conventions)
        echo(json.dumps(readings.metrics(), indent=2))
    else:
        summary = summarise({"run": [readings]}, seed)
        print_summary(
            summary, f"{run}: {summary.subjects:,} subjects, {summary.at_risk:,} at risk."
        )


@app.command()
@with_groups
def features(
    data: options.Data,
    *,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write each subject's features to this CSV file.")
    ] = None,
    ranking: Annotated[
        Path | None, Option(metavar="FILE", help="Write the whole ranking to this CSV file.")
    ] = None,
    compare: Annotated[
        Path | None, Option(metavar="DATA", help="Rank another cohort's features beside these.")
    ] = None,
    lexicon: Annotated[
        Path | None, Option(metavar="FILE", help="Word lists to use in place of the built-in ones.")
    ] = None,
    timezone: options.Timezone = None,
    labels: options.Labels = None,
    labelling: options.Target,
) -> None:
    """Write the 256 features of feature-forest or, without --out, print their ranking."""
    from earlyrisk.cli.printing import print_ranking
    from earlyrisk.columns.table import write_table
    from earlyrisk.readers import read_cohort

    for file in (out, ranking):
        check_output(file, data, labels, compare, lexicon)
    if out and ranking and out.resolve() == ranking.resolve():
        raise InputError("--out and --ranking name one file. Give each its own.")
    cohort, ranks = read_cohort(data, labels, labelling.options(), timezone), None
    if ranking or compare or not out:
        ranks = er.rank_features(cohort, lexicon=lexicon)
        if compare:
            other = read_cohort(compare, None, labelling.options(), timezone)
            ranks = er.compare_rankings(ranks, er.rank_features(other, lexicon=lexicon))
        print_ranking(ranks, [data, compare] if compare else [data])
    for file, table in (
        (out, er.feature_table(cohort, lexicon=lexicon) if out else None),
        (ranking, ranks),
    ):
        if file and table is not None:
            write_table(file, table)
            log.info("Wrote %s.", file)
