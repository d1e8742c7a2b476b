"""Reading a made-up release the size of eRisk 2018, beside parsing its files with lxml alone."""

import argparse
import multiprocessing
import random
import resource
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

from common import print_header, print_row
from lxml import etree

from earlyrisk import read

SUBJECTS, WRITINGS = 820, 545_000
PROSE = (
    "the a of to and it that was for on with about garden train evening coffee really never "
    "thought people would something because window letter walked"
)
WORDS = PROSE.split()
DAMAGED = ["didn #8217;t", " amp;", " gt;", "café"]


def write_release(folder: Path, subjects: int, chunks: int) -> None:
    """Newest first. A writing has 35 words on average, and about one in four has no text."""
    chance = random.Random(0)
    weights = [1] * len(WORDS) + [0.04] * len(DAMAGED)

    def words(mean: int) -> str:
        count = 1 + int(chance.expovariate(1 / mean))
        return " ".join(chance.choices(WORDS + DAMAGED, weights, k=count))

    fields = [(words(10), "") if chance.random() < 0.27 else ("", words(44)) for _ in range(50_000)]
    each, longer = divmod(WRITINGS, SUBJECTS)
    for number in range(subjects):
        count = each + (number % SUBJECTS < longer)
        start = datetime(2015, 1, 1) + timedelta(seconds=number)
        writings = [
            f"<WRITING>\n\t<TITLE> {title} </TITLE>\n"
            f"\t<DATE> {start + timedelta(hours=k)} </DATE>\n"
            f"\t<INFO> reddit post </INFO>\n\t<TEXT> {text} </TEXT>\n</WRITING>\n"
            for k, (title, text) in enumerate(chance.choices(fields, k=count))
        ]
        for chunk in range(1, chunks + 1):
            part = writings[count * (chunk - 1) // chunks : count * chunk // chunks]
            name = (
                f"chunk{chunk}/subject{number}_{chunk}" if chunks > 1 else f"data/subject{number}"
            )
            file = folder / f"{name}.xml"
            file.parent.mkdir(exist_ok=True)
            body = "".join(reversed(part))
            file.write_text(f"<INDIVIDUAL>\n<ID>subject{number}</ID>\n{body}</INDIVIDUAL>", "utf-8")
    gold = "".join(f"subject{number} {int(number % 10 == 0)}\n" for number in range(subjects))
    (folder / "risk_golden_truth.txt").write_text(gold)


def bare(folder: Path) -> int:
    """Parse each file, and take nothing from it."""
    return sum(len(etree.fromstring(file.read_bytes())) - 1 for file in folder.rglob("*.xml"))


def whole(folder: Path) -> int:
    return len(read(folder).posts)


def measured(name: str, folder: Path) -> tuple[int, float, float, float]:
    """Return the writings read, the seconds by the clock and on all cores, and the peak in GB."""
    wall, cpu = time.perf_counter(), time.process_time()
    writings = {"bare": bare, "whole": whole}[name](folder)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    in_bytes = peak * (1 if sys.platform == "darwin" else 1024)
    return writings, time.perf_counter() - wall, time.process_time() - cpu, in_bytes / 1e9


def in_new_process(name: str, folder: Path) -> tuple[int, float, float, float]:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(measured, (name, folder))


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--times", type=int, default=10, help="the size of the large release")
    times = arguments.parse_args().times
    print_header("Layout", "Writings", "lxml, s", "`read`, s", "Ratio", "Ratio of CPU", "Peak, GB")
    for chunks, size, repeats in [(1, 1, 2), (10, 1, 2), (1, times, 1)]:
        with tempfile.TemporaryDirectory() as name:
            write_release(Path(name), SUBJECTS * size, chunks)
            pairs = [
                [in_new_process(way, Path(name)) for way in ("bare", "whole")]
                for _ in range(repeats)
            ]
        rival, ours = (min(runs, key=lambda run: run[1]) for runs in zip(*pairs, strict=True))
        if rival[0] != ours[0]:
            raise SystemExit(f"lxml found {rival[0]} writings, and read found {ours[0]}.")
        figures = rival[1], ours[1], ours[1] / rival[1], ours[2] / rival[2], ours[3]
        layout = "flat" if chunks == 1 else "ten chunks"
        print_row([layout, f"{ours[0]:,}", *(f"{one:.2f}" for one in figures)])


if __name__ == "__main__":
    main()
