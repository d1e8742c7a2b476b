"""The commands that look after encoders and their caches: `download` and `purge`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

import earlyrisk as er
from earlyrisk._utils.errors import counted
from earlyrisk.cli import options
from earlyrisk.cli.options import with_groups

log = logging.getLogger(__name__)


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
    from earlyrisk.features.encoder.models_folder import VARIABLE

    names = er.download(out, encoders=_split(encoder), picture_encoders=_split(picture_encoder))
    echo("\n".join(names))
    log.info("Wrote %s. Carry it over, and set %s to its path there.", out, VARIABLE)
    if not picture_encoder:
        log.info("A cohort with pictures also needs --picture-encoder siglip.")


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
    others = {name for cohort in cohorts for name in cohort.subjects}.difference(subject or ())
    remaining = counted(len(others), "subject who remains", "subjects who remain")
    echo(f"Removed {counted(removed, 'vector')}. Kept {kept:,}, from the {remaining}.")
    log.info("Only the cache has changed: posts, runs and detectors still hold what they held.")


def _split(values: list[str] | None) -> list[str]:
    """Return the names in an option that may be repeated, and may hold several as A,B."""
    return [name.strip() for value in values or [] for name in value.split(",") if name.strip()]
