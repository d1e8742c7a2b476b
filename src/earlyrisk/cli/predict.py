"""The command `predict`."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Option

import earlyrisk as er
from earlyrisk import output_kinds
from earlyrisk.cli import options
from earlyrisk.cli.grouping import with_groups
from earlyrisk.cli.outputs import check_chunk_files, check_csv
from earlyrisk.cli.own_model import OwnModel
from earlyrisk.errors import InputError
from earlyrisk.features.identifier import load_identifier

log = logging.getLogger(__name__)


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
    if _checks_languages(detector):
        load_identifier()
    from earlyrisk.cluster import connect
    from earlyrisk.detector.replay import subjects_of
    from earlyrisk.detector.window import cut_cases, in_words
    from earlyrisk.readers import read_cohort
    from earlyrisk.readers.streaming import Scan, scan_posts

    if labels is None and labelling != options.Target():
        raise InputError("--target, --window and the like go with --labels. Name that file too.")
    check_csv(out, output_kinds.RUN, data, labels, *detector.glob("*"))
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
        alerted = int((run.alert_k > 0).sum())
    else:
        alerted = loaded.predict_to(out, scan, answers=answers, chunks=chunks, client=client)
    if loaded.window:
        log.info(
            "Each score rests on %s of posts at most, as in training.", in_words(loaded.window)
        )
    log.info("Wrote %s: %d of %s alerted.", out, alerted, subjects_of(scan))


def _checks_languages(detector: Path) -> bool:
    """Look before the libraries load. `Detector.load` says what is amiss with the folder."""
    with suppress(OSError):
        return b'"languages"' in (detector / "detector.json").read_bytes()
    return False
