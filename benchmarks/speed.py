"""Time every feature through each interface, start-up included, beside an alternative.

Every side is a new process, and the sides take turns. Quick jobs run three times, and the best
counts. With --data, the whole job is timed on the real cohorts too, with each side's quality.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from importlib import import_module
from multiprocessing import get_context
from multiprocessing.pool import Pool
from pathlib import Path

from printing import print_header, print_row
from timing.jobs import HEADLINE, JOBS, Job
from timing.measuring import Cost, Side, measure

HEADLINE_COHORTS = ("cssrs", "esconv", "worry")
SIZES = ("small", "large", "tenfold")
#: A job is not run again once it has taken so many seconds at one size.
ENOUGH_SECONDS = 4
QUALITY = {"auc": "AUC", "macro_f1": "Macro F1", "erde5": "ERDE5", "erde30": "ERDE30"}


def write_input(writer: str, folder: Path, size: int) -> None:
    for old in (folder, folder.with_name("start")):
        shutil.rmtree(old, ignore_errors=True)
    folder.mkdir()
    module, name = writer.split(".")
    getattr(import_module(f"inputs.{module}"), name)(folder, size)


def count_rows(table: Path) -> int:
    import polars as pl

    return len(pl.read_parquet(table) if table.suffix == ".parquet" else pl.read_csv(table))


class Bench:
    """`helper` does the heavy work between timings, which keeps this process small."""

    def __init__(self, rivals: str, folder: Path, helper: Pool) -> None:
        self.rivals, self.folder, self.helper = rivals, folder, helper
        self._prepared: tuple[Side, ...] = ()

    def prepare(self, job: Job) -> None:
        if set(job.before) <= set(self._prepared):
            return
        writer, size = job.training
        self.helper.apply(write_input, (writer, self.folder / "training", size))
        shutil.rmtree(self.folder / "detector", ignore_errors=True)
        for side in job.before:
            measure(side, self.folder, self.rivals)
        self._prepared = job.before

    def costs(self, job: Job, size: int) -> dict[Side, Cost]:
        self.helper.apply(write_input, (job.input, self.folder / "data", size))
        turns, deadline = [], time.monotonic() + ENOUGH_SECONDS
        while len(turns) < 3 and time.monotonic() < deadline:
            turns.append(self._turn(job))
        return dict(zip(job.sides, map(min, zip(*turns, strict=True)), strict=True))

    def _turn(self, job: Job) -> list[Cost]:
        costs, rows = [], {}
        for side in job.sides:
            costs.append(measure(side, self.folder, self.rivals, job.setting))
            if job.result:
                rows[side.name] = self.helper.apply(count_rows, (self.folder / "out" / job.result,))
        if len(set(rows.values())) > 1:
            raise RuntimeError(f"The sides of {job.name} wrote unlike numbers of rows: {rows}")
        return costs

    def quality(self) -> list[float]:
        words = ["-m", "earlyrisk", "score", "out/run.csv", "--labels", "data/labels.csv", "--json"]
        metrics = json.loads(subprocess.check_output([sys.executable, *words], cwd=self.folder))
        return [metrics[name] for name in QUALITY]


def print_job(bench: Bench, job: Job, wanted: list[str]) -> None:
    """A lead is the alternative's time over that of the slower of our interfaces."""
    small, large = job.sizes
    sizes = dict(zip(SIZES, (small, large, 10 * large), strict=True))
    sizes = {name: sizes[name] for name in wanted if sizes[name]}
    if not sizes:
        return
    bench.prepare(job)
    costs = [bench.costs(job, size) for size in sizes.values()]
    ours = [max(cost for side, cost in by_side.items() if not side.is_rival) for by_side in costs]
    interfaces = {side.name: side for side in job.sides if not side.is_rival}
    shown = [interfaces.get("command") or interfaces.get("HTTP"), interfaces.get("Python")]
    for rival in (side for side in job.sides if side.is_rival):
        theirs = [by_side[rival] for by_side in costs]
        leads = (them.seconds / us.seconds for them, us in zip(theirs, ours, strict=True))
        print_row(
            [
                job.name,
                " / ".join(f"{size:,}" for size in sizes.values()),
                *(_seconds(by_side[side] for by_side in costs) if side else "" for side in shown),
                rival.name,
                _seconds(theirs),
                " / ".join(f"{lead:.1f}" for lead in leads),
                *(" / ".join(f"{cost.megabytes:.0f}" for cost in side) for side in (ours, theirs)),
            ]
        )


def _seconds(costs: Iterable[Cost]) -> str:
    return " / ".join(f"{cost.seconds:.{2 if cost.seconds < 1 else 1}f}" for cost in costs)


def print_headline(bench: Bench, cohorts: list[Path]) -> None:
    bench.prepare(HEADLINE)
    print_header("Cohort", "Side", "Seconds", "Lead", "Peak MB", *QUALITY.values())
    for cohort in cohorts:
        shutil.rmtree(bench.folder / "data", ignore_errors=True)
        shutil.copytree(cohort, bench.folder / "data")
        ours = None
        for side in HEADLINE.sides:
            cost = measure(side, bench.folder, bench.rivals)
            ours = ours or cost
            lead = f"{cost.seconds / ours.seconds:.2f}" * side.is_rival
            timing = round(cost.seconds), lead, round(cost.megabytes)
            print_row([cohort.name, side.name, *timing, *bench.quality()])


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("python", help="a Python with rivals/requirements.txt")
    arguments.add_argument("--data", type=Path, help="the folder that holds the cohorts")
    arguments.add_argument("--only", nargs="*", default=[""], help="jobs with these in their names")
    arguments.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder, get_context("spawn").Pool(1) as helper:
        bench = Bench(str(Path(options.python).absolute()), Path(folder), helper)
        if options.data:
            print_headline(bench, [options.data / name for name in HEADLINE_COHORTS])
        titles = "Command, s", "Python, s", "Alternative", "Its seconds", "Lead", "MB", "Its MB"
        print_header("Job", "Sizes", *titles)
        for job in JOBS:
            if any(word in job.name for word in options.only):
                print_job(bench, job, options.sizes)


if __name__ == "__main__":
    main()
