"""Run one side of a job as a process of its own, from its start to its end."""

import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

RIVALS = Path(__file__).parents[1] / "rivals"
TOKEN = "benchmark"
ENVIRONMENT = os.environ | {"EARLYRISK_TOKEN": TOKEN, "EARLYRISK_CAMPAIGN_TOKEN": TOKEN}

#: Waits for a side to do its work. For a server, it is the client.
Follow = Callable[[subprocess.Popen[str]], object]
#: Makes ready, off the clock, what a side needs in a folder, and gives values for its arguments.
Setting = Callable[[Path], AbstractContextManager[tuple[dict[str, str], Follow]]]


@dataclass(frozen=True)
class Side:
    """`arguments` are Python's own. A rival's run in the rivals' environment."""

    name: str
    arguments: tuple[str, ...]
    is_rival: bool = False


def command(line: str, name: str = "command") -> Side:
    return Side(name, ("-m", "earlyrisk", *shlex.split(line)))


def python(code: str) -> Side:
    return Side("Python", ("-c", f"import earlyrisk as er\n{code}"))


def rival(name: str, line: str) -> Side:
    script, *arguments = shlex.split(line)
    return Side(name, (str(RIVALS / f"{script}.py"), *arguments), is_rival=True)


@contextmanager
def plain(folder: Path) -> Iterator[tuple[dict[str, str], Follow]]:
    yield {}, lambda process: process.stdout.read()


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure(side: Side, folder: Path, rivals: str, setting: Setting = plain) -> Cost:
    """The side works in `folder`. It finds in `out` a copy of `start`, or else nothing."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    (folder / "start").mkdir(exist_ok=True)
    shutil.copytree(folder / "start", folder / "out")
    # Rivals would otherwise ask the hub about models that they already have.
    environment = ENVIRONMENT | ({"HF_HUB_OFFLINE": "1"} if side.is_rival else {})
    with setting(folder) as (values, follow), (folder / "messages").open("w+") as messages:
        words = [rivals if side.is_rival else sys.executable]
        words += [values.get(word, word) for word in side.arguments]
        start = time.perf_counter()
        with subprocess.Popen(
            words,
            cwd=folder,
            env=environment | values,
            stdout=subprocess.PIPE,
            stderr=messages,
            text=True,
        ) as process:
            try:
                follow(process)
            except BaseException:
                process.kill()
                raise
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            messages.seek(0)
            raise RuntimeError(f"{side.name} failed: {messages.read()[-2000:]}")
    return Cost(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
