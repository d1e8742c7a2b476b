"""The commands `serve` and `reviews`."""

import logging
import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

import earlyrisk as er
from earlyrisk._utils import imports, output_kinds
from earlyrisk._utils.errors import InputError, counted
from earlyrisk.cli import options
from earlyrisk.cli.detectors import OwnModel
from earlyrisk.cli.outputs import check_csv

log = logging.getLogger(__name__)


def serve(
    detector: options.Detector,
    *,
    db: Annotated[Path, Option(metavar="FILE", help="Keeps states, scores and reviews.")],
    port: Annotated[int, Option(metavar="N", help="0 takes a free one.", min=0, max=65535)] = 8000,
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Another name by which clients or a proxy reach it."),
    ] = None,
    max_body: Annotated[int, Option(metavar="MIB", help="The largest request.", min=1)] = 16,
    max_queue: Annotated[int, Option(metavar="N", help="How many requests may wait.", min=1)] = 256,
    timezone: options.Timezone = None,
    encoder: options.Encoder = None,
    model: OwnModel = None,
) -> None:
    """Read posts as they are written, over HTTP, and show alerts to a person for review.

    The token is EARLYRISK_TOKEN, or else one that is made and printed.
    """
    imports.require("serve", "The service", "fastapi", "uvicorn")
    from earlyrisk.service.guard import Limits
    from earlyrisk.service.server import find_token, service

    token, is_new = find_token()
    if not host.strip():
        raise InputError("--host is blank. Give an address, or leave it out for this machine only.")
    # uvicorn finishes its requests and then raises the signal again. As a KeyboardInterrupt, that
    # leaves the `with` block below, so the database is closed cleanly.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        service(
            er.Detector.load(detector, encoder=encoder, model=model),
            db,
            token,
            host=host,
            port=port,
            allowed_hosts=allow_host or (),
            timezone=timezone,
            limits=Limits(max_body * 2**20, max_queue),
        ) as running,
    ):
        echo(f"Serving at {running.url}")
        if is_new:
            echo(f"Token: {token}")
        log.info("To review alerts, open it in a browser: any user name, the token as password.")
        running.run()


def reviews(
    db: Annotated[Path, Argument(metavar="DB", help="The file that serve keeps.")],
    *,
    out: Annotated[Path, Option(metavar="FILE", help="The labels to write, as CSV.")],
) -> None:
    """Write the reviews of a service's alerts as labels, whether or not it is running."""
    from earlyrisk.service.database import opened, write_labels

    check_csv(out, output_kinds.REVIEWS, db, *db.parent.glob(f"{db.name}-*"))
    with opened(db) as database:
        count = write_labels(database, out)
    log.info("Wrote %s: %s.", out, counted(count, "reviewed subject"))
