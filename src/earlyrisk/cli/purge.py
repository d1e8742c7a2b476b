"""The command `purge`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

import earlyrisk as er
from earlyrisk.cli import options
from earlyrisk.cli.grouping import with_groups

log = logging.getLogger(__name__)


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
    from earlyrisk.readers import read_posts

    cohorts = [read_posts(path, files.options()) for path in data]
    removed, kept = er.purge(cache, cohorts, subject or ())
    others = {one for cohort in cohorts for one in cohort.subjects}.difference(subject or ())
    echo(f"Removed {removed} vectors. Kept {kept}, from the {len(others)} subjects who remain.")
    log.info("Only the cache has changed: posts, runs and detectors still hold what they held.")
