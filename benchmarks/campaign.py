"""Whole rounds of 149 subjects, as the rehearsal server times them, beside a plain client's.

Both clients are processes of their own. They take turns round by round, on the same messages.
To reach round 1,000 soon, the rounds in between are the same few posts, whose encoding is short.
"""

import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
from common import parser
from printing import print_header, print_row
from timing.measuring import RIVALS
from timing.peers import TASK

import earlyrisk as er
from earlyrisk.campaign.http_server import Request, Response
from earlyrisk.campaign.rehearsal import Rehearsal

SUBJECTS, TIMED = 149, 7


class Timed(Rehearsal):
    """Gives out a round only when `play` says so, and times it up to the next GET."""

    def __init__(self, cohort: er.Cohort, runs: int) -> None:
        super().__init__(cohort, TASK, runs=runs)
        self.asked, self.allowed = threading.Semaphore(0), threading.Semaphore(0)

    def respond(self, request: Request) -> Response:
        if request.method == "GET":
            self.asked.release()
            self.allowed.acquire()
        return super().respond(request)

    def await_get(self) -> None:
        if not self.asked.acquire(timeout=600):
            raise SystemExit("A client has stopped.")

    def play(self) -> float:
        start = time.perf_counter()
        self.allowed.release()
        self.await_get()
        return time.perf_counter() - start


def cohort_of(rounds: list[list[str]]) -> er.Cohort:
    rows = [(f"subject{who}", text) for texts in rounds for who, text in enumerate(texts)]
    return er.Cohort.from_frame(pl.DataFrame(rows, ["subject", "text"], orient="row"))


def started(stack: ExitStack, cohort: er.Cohort, runs: int, command: list[object]) -> Timed:
    server = stack.enter_context(Timed(cohort, runs))
    words = [server.url if word == "URL" else str(word) for word in command]
    client = stack.enter_context(
        subprocess.Popen([sys.executable, *words], stderr=subprocess.DEVNULL)
    )
    stack.callback(client.kill)
    server.await_get()
    return server


def ours(work: Path, runs: int, journal: str) -> list[object]:
    command = ["-m", "earlyrisk", "campaign", "run", *(work / str(run) for run in range(runs))]
    return [
        *command,
        "--task",
        TASK,
        "--country",
        "ESP",
        "--url",
        "URL",
        "--journal",
        work / journal,
    ]


def side_by_side(work: Path, rounds: list[list[str]]) -> None:
    rival = [RIVALS / "campaign_client.py", "URL"]
    cohort = cohort_of(rounds)
    print_header("Runs", "The plain client encodes", "Its round, ms", "earlyrisk's, ms", "Lead")
    for runs, encodings in ((1, ["shared"]), (3, ["shared", "each"])):
        with ExitStack() as stack:
            sides = {way: started(stack, cohort, runs, [*rival, runs, way]) for way in encodings}
            sides["ours"] = started(stack, cohort, runs, ours(work, runs, f"beside-{runs}"))
            times = [{name: side.play() for name, side in sides.items()} for _ in rounds]
        own = median(turn["ours"] for turn in times[1:])
        for encoding in encodings:
            theirs = median(turn[encoding] for turn in times[1:])
            words = "once" if encoding == "shared" else "for each run"
            print_row([runs, words, round(theirs * 1e3), round(own * 1e3), f"{theirs / own:.2f}x"])


def early_and_late(work: Path, timed: list[list[str]], last: int) -> None:
    """One client is taken to round 10 and another to `last`. Then they take turns."""
    with ExitStack() as stack:
        sides = {}
        for start in (10, last):
            filler = [[f"Day {k}."] * SUBJECTS for k in range(1, start)]
            sides[start] = started(
                stack, cohort_of(filler + timed), 1, ours(work, 1, f"to-{start}")
            )
            for _ in filler:
                sides[start].play()
        times = [[side.play() for side in sides.values()] for _ in timed]
    print_header("From round", "A round, ms")
    for start, seconds in zip(sides, np.median(times, axis=0), strict=True):
        print_row([start, round(seconds * 1e3)])


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--last", type=int, default=1000, help="the late round")
    options = arguments.parse_args()
    os.environ["EARLYRISK_CAMPAIGN_TOKEN"] = "benchmark"
    chats = er.read(options.data / "esconv")
    texts = chats.posts["text"].unique(maintain_order=True).shuffle(0).to_list()
    rounds = [texts[k * SUBJECTS : (k + 1) * SUBJECTS] for k in range(TIMED + 1)]
    few = chats.posts.filter(pl.col("subject").is_in(chats.subjects[:100]))
    training = er.Cohort.from_frame(few, chats.labels.of(chats.subjects[:100]))
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        encoder = er.Encoder(cache=work / "cache")
        for run in range(3):
            er.Detector(encoder=encoder, seed=run).fit(training).save(work / str(run))
        side_by_side(work, rounds)
        early_and_late(work, rounds[1:], options.last)


if __name__ == "__main__":
    main()
