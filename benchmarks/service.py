"""`earlyrisk serve` beside a plain FastAPI service, and beside the encoder's own batch rate.

The servers are processes of their own. All sides take turns, on the same distinct chat messages.
The large database is filled directly, with copies of real rows.
"""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

import polars as pl
import psutil
from common import parser
from printing import print_header, print_row
from timing.measuring import ENVIRONMENT, RIVALS
from timing.peers import CLIENTS, port_of, send, send_together

import earlyrisk as er
from earlyrisk.features.sentences import split_sentences
from earlyrisk.service.monitor import Monitor
from earlyrisk.service.schemas import Point, PostWithSubject

LONG = 2000


@dataclass
class Side:
    process: psutil.Process
    port: int
    #: With a place for the client's number.
    path: str
    rates: list[float] = field(default_factory=list)
    costs: list[float] = field(default_factory=list)
    latencies: list[float] = field(default_factory=list)

    async def turn(self, texts: list[str], lone: list[str]) -> None:
        start, spent = time.perf_counter(), sum(self.process.cpu_times()[:2])
        await send_together(self.port, self.path, texts)
        self.rates.append(len(texts) / (time.perf_counter() - start))
        self.costs.append((sum(self.process.cpu_times()[:2]) - spent) / len(texts))
        for client, text in enumerate(lone):
            self.latencies += await send(self.port, self.path.format(client), iter([text]))


def fill(detector: er.Detector, path: Path, texts: list[str], subjects: int) -> None:
    """Store so many subjects with three posts each, and one at k = 2,000 for each client."""
    with Monitor.opened(detector, path) as monitor:
        store, cases = monitor.store, []
        for client in range(CLIENTS):
            name, own = f"long-{client}", texts[client::CLIENTS][:3]
            monitor.add(
                [PostWithSubject(subject=name, id=f"_{k}", text=t) for k, t in enumerate(own)]
            )
            cases.append(store.load(name))
        copies = [replace(cases[n % CLIENTS], id=f"stored-{n}") for n in range(subjects)]
        with store.database:
            for case in [*copies, *cases]:
                first = 1
                if case.id.startswith("long"):
                    first, case.k = 4, LONG
                    for name in ("k", "model.written"):
                        case.state[name] = case.state[name] + LONG - 3
                store.save(case)
                for k in range(first, case.k + 1):
                    point = Point(k=k, score=case.score, alert=case.alert, time=None)
                    store.add_post(case, (os.urandom(16), os.urandom(16)), point, urgent=False)


def started(stack: ExitStack, *command: object) -> subprocess.Popen[str]:
    server = subprocess.Popen(
        [sys.executable, *map(str, command)],
        env=ENVIRONMENT,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )
    stack.enter_context(server)
    stack.callback(server.kill)
    return server


def sides_of(stack: ExitStack, work: Path, texts: list[str], subjects: int) -> dict[str, Side]:
    detector = er.Detector.load(work / "detector")
    serve = ["-m", "earlyrisk", "serve", work / "detector", "--port", 0, "--db"]
    servers = [
        started(stack, RIVALS / "web_service.py"),
        started(stack, *serve, work / "empty"),
    ]
    fill(detector, work / "full", texts, subjects)
    servers.append(started(stack, *serve, work / "full"))
    plain, empty, full = ((psutil.Process(server.pid), port_of(server)) for server in servers)
    return {
        "Plain FastAPI, in threads": Side(*plain, "/in-threads/{}"),
        "Plain FastAPI, one at a time": Side(*plain, "/subjects/{}"),
        "earlyrisk": Side(*empty, "/subjects/{}"),
        f"earlyrisk, {subjects:,} subjects stored": Side(*full, "/subjects/{}"),
        f"earlyrisk, those and k = {LONG:,}": Side(*full, "/subjects/long-{}"),
    }


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--subjects", type=int, default=100_000, help="in the large database")
    arguments.add_argument("--turns", type=int, default=3)
    arguments.add_argument("--posts", type=int, default=320, help="in a turn")
    options = arguments.parse_args()
    chats = er.read(options.data / "esconv")
    texts = chats.posts["text"].unique(maintain_order=True).shuffle(0).to_list()
    few = chats.posts.filter(pl.col("subject").is_in(chats.subjects[:100]))
    encoder, batch_rates, batch_costs = er.Encoder(), [], []
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        training = er.Cohort.from_frame(few, chats.labels.of(chats.subjects[:100]))
        er.Detector(encoder=encoder).fit(training).save(Path(scratch) / "detector")
        sides = sides_of(stack, Path(scratch), texts, options.subjects)
        for side in sides.values():
            asyncio.run(send(side.port, side.path.format(0), iter(texts[-5:])))
        for turn in range(options.turns):
            some = texts[turn * options.posts : (turn + 1) * options.posts]
            for side in sides.values():
                asyncio.run(side.turn(some, texts[::-1][turn * CLIENTS : (turn + 1) * CLIENTS]))
            sentences = [sentence for text in some for sentence in split_sentences(text)]
            start, spent = time.perf_counter(), time.process_time()
            encoder.encode(sentences)
            batch_rates.append(len(some) / (time.perf_counter() - start))
            batch_costs.append((time.process_time() - spent) / len(some))

    batch, plain = median(batch_rates), list(sides.values())[:2]
    best_rate = max(median(side.rates) for side in plain)
    best_latency = min(median(side.latencies) for side in plain)
    print_header(
        *("", "Posts/s", "Of the batch rate", "Of the better plain one", "CPU ms a post"),
        *("A lone post, ms", "Of the better plain one"),
    )
    cost = f"{median(batch_costs) * 1e3:.1f}"
    print_row(["The encoder, in one batch", round(batch), "100%", "", cost, "", ""])
    for name, side in sides.items():
        rate, cost, latency = map(median, (side.rates, side.costs, side.latencies))
        load = [round(rate), f"{rate / batch:.0%}", f"{rate / best_rate:.2f}x", f"{cost * 1e3:.1f}"]
        print_row([name, *load, f"{latency * 1e3:.1f}", f"{latency / best_latency:.2f}x"])


if __name__ == "__main__":
    main()
