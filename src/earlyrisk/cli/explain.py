"""The command `explain`."""

import logging
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import earlyrisk as er
from earlyrisk import output_kinds
from earlyrisk.cli import options
from earlyrisk.cli.grouping import with_groups
from earlyrisk.cli.outputs import check_output
from earlyrisk.cli.own_model import OwnModel
from earlyrisk.errors import InputError

log = logging.getLogger(__name__)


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
    from earlyrisk.readers import read_cohort, read_posts

    is_page = out.suffix.lower() in (".html", ".htm")
    kind = output_kinds.SUBJECT_PAGE if is_page else output_kinds.EXPLANATION
    check_output(out, kind, data, labels, files.authors, *detector.glob("*"))
    if not is_page and out.suffix.lower() != ".csv":
        raise InputError(f"{out}: end the name in .html for the page, or in .csv for its table.")
    loaded = er.Detector.load(detector, encoder=encoder, cache=cache, model=model)
    moment: Any = int(k) if k.isdecimal() else k.lower()
    reading = files.options(release.chosen_task())
    if labels or labelling != options.Target():
        cohort = read_cohort(data, labels, labelling.options(), reading)
    else:
        cohort = read_posts(data, reading)
    found = loaded.explain(cohort, subject, k=moment, symptoms=symptoms, chunks=release.chosen())
    (found.write_html if is_page else found.write_csv)(out)
    alert = f"alerted at post {found.alert_k}" if found.alert_k else "not alerted"
    log.info("Wrote %s: %s. It holds posts, so keep it as you keep the data.", out, alert)
