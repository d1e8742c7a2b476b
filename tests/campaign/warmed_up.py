"""What a client does slowly at its start, done once in the process that clients are forked from."""

import campaigns  # noqa: F401
import httpx
from typer.testing import CliRunner

from earlyrisk._utils.energy import Meter
from earlyrisk.cli.main import app

with Meter("ESP").running():
    pass
httpx.Client().close()
CliRunner().invoke(app, "campaign run none --task erisk --url none --journal none --runs 1")
