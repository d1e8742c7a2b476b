"""The command `download`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option, echo

import earlyrisk as er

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
    from earlyrisk.features.encoder.store import VARIABLE

    names = er.download(out, encoders=_split(encoder), picture_encoders=_split(picture_encoder))
    echo("\n".join(names))
    log.info("Wrote %s. Carry it over, and set %s to its path there.", out, VARIABLE)
    if not picture_encoder:
        log.info("A cohort with pictures also needs --picture-encoder siglip.")


def _split(values: list[str] | None) -> list[str]:
    return [name.strip() for value in values or [] for name in value.split(",") if name.strip()]
