"""The command `symptoms`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Exit, Option, echo

import earlyrisk as er
from earlyrisk.cli import options
from earlyrisk.cli.grouping import with_groups
from earlyrisk.cli.outputs import check_output
from earlyrisk.files import check_destination

log = logging.getLogger(__name__)


def _print_anchors(language: str | None) -> None:
    if language is not None:
        from earlyrisk.features.symptoms import built_in_list

        echo(built_in_list(language).encode(), nl=False)  # TOML is UTF-8, whatever the console uses
        raise Exit


@with_groups
def symptoms(
    data: options.Data,
    *,
    out: Annotated[
        Path,
        Option(metavar="DIR", help="The folder for profile.csv, summary.csv and sentences.csv."),
    ],
    condition: Annotated[
        str,
        Option(metavar="A,B", help="Of depression, eating, anxiety, suicide, or single symptoms."),
    ] = "all",
    anchors: Annotated[
        Path | None, Option(metavar="FILE", help="Anchor sentences in TOML, in place of ours.")
    ] = None,
    top: Annotated[
        int, Option(metavar="N", min=0, help="Sentences to keep for each subject and symptom.")
    ] = 3,
    files: options.Files,
    encoder: options.Encoder = None,
    cache: options.Cache = None,
    print_anchors: Annotated[
        str | None,
        Option(
            metavar="en|es|zh", callback=_print_anchors, is_eager=True, help="Print our anchors."
        ),
    ] = None,
) -> None:
    """Write how similar each subject's posts are to symptoms, over time. It needs no labels."""
    from earlyrisk.features.symptoms import read_anchors
    from earlyrisk.profiles import files_in, in_parts, write_parts
    from earlyrisk.readers import read_posts

    check_destination(out, folder=True)
    for file, kind in files_in(out).items():
        check_output(file, kind, data, anchors, files.authors)
    chosen, cohort = read_anchors(anchors, condition), read_posts(data, files.options())
    write_parts(in_parts(cohort, chosen, er.Encoder(encoder, cache=cache), top), out)
    log.info(
        "Wrote the profiles of %d subject(s) to %s. They hold similarities, which are neither "
        "probabilities nor a questionnaire's scores. Read sentences.csv before relying on one.",
        len(cohort.subjects),
        out,
    )
