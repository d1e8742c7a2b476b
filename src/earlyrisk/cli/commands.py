"""The commands. Each imports the library only when it runs, so that --help answers at once."""

import json
import logging
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer, echo

import earlyrisk as er
from earlyrisk.cli import options
from earlyrisk.errors import InputError
from earlyrisk.files import check_destination

if TYPE_CHECKING:
    from earlyrisk.models import Model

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
def evaluate(
    data: options.Data,
    model: Annotated[
        str, Option(metavar="A,B", help="Models to compare: evidence, tfidf, mean-embedding.")
    ] = "evidence",
    folds: Annotated[
        int | None, Option(metavar="N", help="Folds of cross-validation.  [default: 5]")
    ] = None,
    test: Annotated[
        Path | None, Option(metavar="DATA", help="Score this cohort instead of folds.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write run.csv, metrics.json and report.html.")
    ] = None,
    as_json: options.Json = False,
    labels: options.Labels = None,
    test_labels: Annotated[
        Path | None, Option(metavar="FILE", help="The same as --labels, for --test.")
    ] = None,
    target: options.Target = None,
    optimize: options.Optimize = None,
    max_false_alerts: options.MaxFalseAlerts = None,
    threshold: options.Threshold = None,
    least_k: options.LeastK = None,
    consecutive: options.Consecutive = None,
    settings: options.Settings = None,
    encoder: options.Encoder = None,
    cache: options.Cache = None,
    seed: options.Seed = 0,
) -> None:
    """Measure models on subjects that they were not trained on."""
    from earlyrisk.cli.printing import print_summary

    if test and folds is not None:
        raise InputError("--folds and --test are two ways to measure. Give one.")
    if test_labels and not test:
        raise InputError("--test-labels goes with --test. Name the test cohort too.")
    if out:
        check_destination(out, folder=True)
    result = er.evaluate(
        er.read(data, labels=labels, target=target),
        _models(model.split(","), settings),
        er.Threshold(
            threshold=threshold,
            least_k=least_k,
            consecutive=consecutive,
            optimize=optimize,
            max_false_alerts=max_false_alerts,
        ),
        folds=5 if folds is None else folds,
        test=er.read(test, labels=test_labels, target=target) if test else None,
        encoder=er.Encoder(encoder, cache=cache),
        seed=seed,
    )
    if out:
        result.write(out)
        log.info("Wrote %s.", out)
    if as_json:
        echo(result.to_json())
    else:
        print_summary(result.summary, result.description)


@app.command()
def train(
    data: options.Data,
    out: Annotated[Path, Option(metavar="DETECTOR", help="The folder to save the detector in.")],
    model: Annotated[
        str, Option(metavar="A", help="evidence, tfidf or mean-embedding.")
    ] = "evidence",
    labels: options.Labels = None,
    target: options.Target = None,
    optimize: options.Optimize = None,
    max_false_alerts: options.MaxFalseAlerts = None,
    threshold: options.Threshold = None,
    least_k: options.LeastK = None,
    consecutive: options.Consecutive = None,
    settings: options.Settings = None,
    encoder: options.Encoder = None,
    cache: options.Cache = None,
    seed: options.Seed = 0,
) -> None:
    """Train a detector on a labelled cohort, and save it."""
    from earlyrisk.storage import check_replaceable

    check_replaceable(out)
    detector = er.Detector(
        _models([model], settings)[0],
        er.Threshold(
            threshold=threshold,
            least_k=least_k,
            consecutive=consecutive,
            optimize=optimize,
            max_false_alerts=max_false_alerts,
        ),
        encoder=er.Encoder(encoder, cache=cache),
        seed=seed,
    )
    detector.fit(er.read(data, labels=labels, target=target)).save(out)
    log.info("Wrote %s. Its rule: %s.", out, detector.rule)


@app.command()
def predict(
    detector: Annotated[Path, Argument(metavar="DETECTOR", help="A folder that train wrote.")],
    data: options.Data,
    out: Annotated[Path, Option(metavar="FILE", help="The CSV file to write the run to.")],
    encoder: options.Encoder = None,
    cache: options.Cache = None,
) -> None:
    """Replay timelines, and write the score and alert after each post."""
    from earlyrisk.readers import read_posts, source_files

    check_destination(out, folder=False)
    if out.exists() and any(map(out.samefile, [*source_files(data), *detector.glob("*")])):
        raise InputError(f"{out} is part of the input, and the run would replace it. Name another.")
    run = er.Detector.load(detector, encoder=encoder, cache=cache).predict(read_posts(data))
    run.write_csv(out)
    log.info(
        "Wrote %s: %d of %d subjects alerted.", out, (run.alert_k > 0).sum(), len(run.subjects)
    )


@app.command()
def score(
    run: Annotated[Path, Argument(metavar="RUN", help="A table of subject, k, score and alert.")],
    labels: Annotated[Path, Option(metavar="FILE", help="A table of subject and label.")],
    target: options.Target = None,
    task: Annotated[str, Option(metavar="NAME", help="Whose conventions to score by.")] = "erisk",
    as_json: options.Json = False,
    seed: options.Seed = 0,
) -> None:
    """Score a run, from earlyrisk or any other system."""
    from earlyrisk.cli.printing import print_summary
    from earlyrisk.readers import read_label_file
    from earlyrisk.scoring.metrics import Outcomes
    from earlyrisk.scoring.summary import summarise
    from earlyrisk.scoring.tasks import find_task

    rows = er.read_run(run)
    outcomes = Outcomes.of(rows, read_label_file(labels, target, rows.subjects), find_task(task))
    if as_json:
        log.info(outcomes.task.conventions)
        echo(json.dumps(outcomes.metrics(), indent=2))
    else:
        summary = summarise({"run": outcomes}, seed)
        print_summary(
            summary, f"{run}: {summary.subjects:,} subjects, {summary.at_risk:,} at risk."
        )


def _models(names: list[str], settings: list[str] | None) -> list["Model"]:
    from earlyrisk.models import find_model
    from earlyrisk.models.settings import configured

    pairs = dict(setting.partition("=")[::2] for setting in settings or [])
    return configured([find_model(name.strip()) for name in names], pairs)
