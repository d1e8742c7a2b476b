"""Write the report of eight models on invented cohorts, and open it in Chromium."""

import shutil
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
from page import QUIET
from playwright.sync_api import sync_playwright
from printing import print_header, print_row

import earlyrisk as er
from earlyrisk._utils.arrays import Arrays, Bools, Floats
from earlyrisk.features.batch import Batch

POSTS_EACH = 100


@dataclass(frozen=True)
class Noise(er.Model):
    """It takes no time, and its curves are as jagged as any."""

    name = "noise"
    gives_probability = True
    number: int = 0

    def fit(self, batch: Batch, labels: Bools, seed: int) -> tuple[Arrays, None]:
        return {}, None

    def advance(
        self, learned: Arrays, batch: Batch, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        return batch.posts["text"].hash(self.number).to_numpy() / 2**64, [{} for _ in states]


def cohort_of(count: int) -> er.Cohort:
    rows = np.arange(count * POSTS_EACH)
    posts = pl.DataFrame({"subject": rows // POSTS_EACH, "text": rows.astype(str)})
    cohort = er.Cohort.from_frame(posts, {number: number % 4 == 0 for number in range(count)})
    ages = np.random.default_rng(0).integers(18, 80, count).astype(str)
    return replace(cohort, attributes=pl.DataFrame({"subject": cohort.subjects, "age": ages}))


def main() -> None:
    models = [Noise(number) for number in range(8)]
    policy = er.Threshold(threshold=0.99, least_k=1, consecutive=1)
    print_header("Subjects", "Posts", "Write, s", "CPU, s", "MB", "Open, s")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for count in (1000, 10_000):
            result = er.evaluate(cohort_of(count), models, policy, folds=2, by="age")
            path, page = Path(folder) / f"{count}.html", browser.new_page(offline=True)
            start, cpu = time.perf_counter(), time.process_time()
            result.write_html(path)
            written, cpu = time.perf_counter(), time.process_time() - cpu
            page.goto(path.as_uri())
            opening, size = time.perf_counter() - written, path.stat().st_size / 1e6
            print_row([count, count * POSTS_EACH, written - start, cpu, size, opening])


if __name__ == "__main__":
    main()
