"""The command `purge`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

import earlyrisk as er
from earlyrisk.cli import options
from earlyrisk.cli.options import with_groups

log = logging.getLogger(__name__)


# SECTION: The command `download`.


def download(
    *,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to make, or to add to.")],
    encoder: Annotated[
        list[str] | None,
        Option(metavar="NAME[@COMMIT]", help="A text encoder on the hub, besides the default."),
    ] = None,
    picture_encoder: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="For pictures: siglip (the default model's), dinov2-small, vgg16 "
            "(multimodal-cnn's) or all.",
        ),
    ] = None,
) -> None:
    """Make a folder of models, to carry to a machine with no internet."""
    from earlyrisk.features.encoder.store import VARIABLE

    names = er.download(out, encoders=_split(encoder), picture_encoders=_split(picture_encoder))
    echo("\n".join(names))
    log.info("Wrote %s. Carry it over, and set %s to its path there.", out, VARIABLE)
    if not picture_encoder:
        log.info("A cohort with pictures also needs --picture-encoder siglip.")


def _split(values: list[str] | None) -> list[str]:
    return [name.strip() for value in values or [] for name in value.split(",") if name.strip()]


# SECTION: The command `purge`.


@with_groups
def purge(
    cache: Annotated[Path, Argument(metavar="CACHE", help="The folder that --cache named.")],
    data: options.Pooled,
    *,
    subject: Annotated[
        list[str] | None,
        Option(metavar="ID", help="Who has withdrawn, if their posts are still in DATA."),
    ] = None,
    files: options.Files,
) -> None:
    """Erase a withdrawn subject from a cache.

    Only vectors of the other subjects in DATA are kept.
    """
    from earlyrisk.readers.reading import read_posts

    cohorts = [read_posts(path, files.options()) for path in data]
    removed, kept = er.purge(cache, cohorts, subject or ())
    others = {one for cohort in cohorts for one in cohort.subjects}.difference(subject or ())
    echo(f"Removed {removed} vectors. Kept {kept}, from the {len(others)} subjects who remain.")
    log.info("Only the cache has changed: posts, runs and detectors still hold what they held.")
