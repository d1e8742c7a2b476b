"""What a client does slowly at its start, done once in the process that clients are forked from."""

import campaigns  # noqa: F401
import httpx  # noqa: F401

from earlyrisk.energy import Meter

Meter("ESP")
