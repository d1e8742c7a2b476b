"""The commands that make and use a detector: `check`, `train`, `predict` and `explain`."""

import logging
from pathlib import Path
from typing import Annotated, Any

from typer import Option, echo

import earlyrisk as er
from earlyrisk._utils import output_kinds
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import check_replaceable
from earlyrisk.cli import options
from earlyrisk.cli.options import with_groups
from earlyrisk.cli.outputs import check_chunk_files, check_csv, check_output

log = logging.getLogger(__name__)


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
    from earlyrisk.readers.reading import read_cohort

    detector = er.Detector(
        training.models([model])[0],
        training.chosen_policy(),
        use=training.use,
        encoder=training.chosen_encoder(),
        seed=training.seed,
    )
    cohort = read_cohort(data, labels, labelling.options(), files.options(None))
    for promise in er.check(detector, cohort):
        echo(f"Holds: {promise}")


@with_groups
def train(
    data: options.Pooled,
    *,
    out: Annotated[Path, Option(metavar="DETECTOR", help="The folder to save the detector in.")],
    model: Annotated[
        str,
        Option(metavar="A", help=f"One of: {options.MODELS}, {options.BUILT_IN}, FILE.py:CLASS."),
    ] = "evidence",
    files: options.Files,
    labels: options.Labels = None,
    labelling: options.Target,
    release: options.Release,
    training: options.Training,
    scheduler: options.Scheduler = None,
) -> None:
    """Train a detector on a labelled cohort, and save it."""
    from earlyrisk.features.cluster.connecting import connect
    from earlyrisk.readers.reading import read_cohort

    check_replaceable(out, output_kinds.DETECTOR)
    task = release.chosen_task()
    detector = er.Detector(
        training.models([model])[0],
        training.chosen_policy(),
        use=training.use,
        task=task,
        chunks=release.chosen(),
        encoder=training.chosen_encoder(),
        seed=training.seed,
    )
    client = connect(scheduler)
    cohort = read_cohort(data, labels, labelling.options(), files.options(task))
    detector.fit(cohort, client=client).save(out)
    training_set = detector.fitted.training
    log.info(f"Trained on {training_set}. {training_set.definition}".strip())
    log.info("Wrote %s. Its target: %s. Its rule: %s.", out, detector.target, detector.rule)


@with_groups
def predict(
    detector: options.Detector,
    data: options.Data,
    *,
    out: Annotated[Path, Option(metavar="FILE", help="The CSV file to write the run to.")],
    chunk_files: options.ChunkFiles = None,
    answers: options.Answers = False,
    release: options.Release,
    files: options.Files,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="Dated labels, to replay their cases.")
    ] = None,
    labelling: options.Target,
    model: OwnModel = None,
    encoder: options.Encoder = None,
    cache: options.Cache = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Replay timelines, and write the score and alert after each post."""
    from earlyrisk.detector.replay import subjects_of
    from earlyrisk.detector.window import cut_cases, in_words
    from earlyrisk.features.cluster.connecting import connect
    from earlyrisk.features.symptoms.urgent import UrgentCount
    from earlyrisk.readers.reading import read_cohort
    from earlyrisk.readers.streaming.scan import Scan, scan_posts

    if labels is None and labelling != options.Target():
        raise InputError("--target, --window and the like go with --labels. Name that file too.")
    check_csv(out, output_kinds.RUN, data, labels, *Path(detector).glob("*"))
    loaded = er.Detector.load(detector, encoder=encoder, cache=cache, model=model)
    check_chunk_files(chunk_files, release.chosen() or loaded.chunks, [out], data)
    reading = files.options(release.chosen_task())
    client, chunks = connect(scheduler), release.chosen()
    scan = (
        Scan.of(cut_cases(read_cohort(data, labels, labelling.options(), reading), loaded.window))
        if labels
        else scan_posts(data, reading)
    )
    if chunk_files:
        run = loaded.predict(scan, chunks=chunks, client=client)
        run.write_chunks(chunk_files)
        run.write_csv(out, answers=answers)
        UrgentCount().add(run).warn(f"the column urgent of {out}")
        alerted = int((run.alert_k > 0).sum())
    else:
        alerted = loaded.predict_to(out, scan, answers=answers, chunks=chunks, client=client)
    if loaded.window:
        log.info(
            "Each score rests on %s of posts at most, as in training.", in_words(loaded.window)
        )
    log.info("Wrote %s: %d of %s alerted.", out, alerted, subjects_of(scan))


@with_groups
def explain(
    detector: options.Detector,
    data: options.Data,
    *,
    subject: Annotated[str, Option(metavar="ID", help="The subject to explain.")],
    out: Annotated[
        Path, Option(metavar="FILE", help="The page to write (.html), or its table (.csv).")
    ],
    k: Annotated[
        str,
        Option("--k", metavar="last|alert|N", help="The post after which to explain the score."),
    ] = "last",
    symptoms: Annotated[bool, Option(help="Add the symptom profile, with the encoder.")] = True,
    release: options.Release,
    files: options.Files,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="Dated labels, to explain one of their cases.")
    ] = None,
    labelling: options.Target,
    model: OwnModel = None,
    encoder: options.Encoder = None,
    cache: options.Cache = None,
) -> None:
    """Write one subject's page: their score over time, and what in their posts it comes from."""
    from earlyrisk.features.symptoms.urgent import urgent_notice
    from earlyrisk.readers.reading import read_cohort, read_posts

    is_page = out.suffix.lower() in (".html", ".htm")
    kind = output_kinds.SUBJECT_PAGE if is_page else output_kinds.EXPLANATION
    check_output(out, kind, data, labels, files.authors, *Path(detector).glob("*"))
    if not is_page and out.suffix.lower() != ".csv":
        raise InputError(f"{out}: end the name in .html for the page, or in .csv for its table.")
    loaded = er.Detector.load(detector, encoder=encoder, cache=cache, model=model)
    after: Any = int(k) if k.isdecimal() else k.lower()
    reading = files.options(release.chosen_task())
    if labels or labelling != options.Target():
        cohort = read_cohort(data, labels, labelling.options(), reading)
    else:
        cohort = read_posts(data, reading)
    explanation = loaded.explain(
        cohort, subject, k=after, symptoms=symptoms, chunks=release.chosen()
    )
    (explanation.write_html if is_page else explanation.write_csv)(out)
    if urgent := sum(bool(post.urgent) for post in explanation.posts):
        where = "the top" if is_page else "the column urgent"
        log.warning("%s", urgent_notice(urgent, 1, f"{where} of {out}"))
    alert = f"alerted at post {explanation.alert_k}" if explanation.alert_k else "not alerted"
    log.info("Wrote %s: %s. It holds posts, so keep it as you keep the data.", out, alert)
