"""Make the page of one long invented timeline, open it in Chromium, and scroll through it."""

import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import sync_playwright
from printing import print_header, print_row

import earlyrisk as er
from earlyrisk.cli.demo_cohort import invented_cohort

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]
#: Gives the milliseconds of each frame, at 100 pixels a frame from the middle of the page.
SCROLL = """async () => {
    const frame = () => new Promise(requestAnimationFrame), times = [];
    scrollTo(0, document.documentElement.scrollHeight / 2);
    for (let n = 0; n < 200; n++) { times.push(await frame()); scrollBy(0, 100); }
    return times.slice(1).map((time, n) => time - times[n]);
}"""


def main() -> None:
    detector = er.Detector().fit(invented_cohort(60))
    posts = invented_cohort(1400, seed=1).posts.with_columns(subject=pl.lit("long"))
    print_header("Posts", "Explain, s", "Write, s", "MB", "Open, s", "Frame, ms", "95th percentile")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for count in (2000, 20_000):
            path, page = Path(folder) / f"{count}.html", browser.new_page(offline=True)
            times = [time.perf_counter()]
            found = detector.explain(er.Cohort(posts.head(count)), "long")
            times.append(time.perf_counter())
            found.write_html(path)
            times.append(time.perf_counter())
            page.goto(path.as_uri())
            explain, write, opening = np.diff([*times, time.perf_counter()])
            frames = np.percentile(page.evaluate(SCROLL), [50, 95])
            print_row([count, explain, write, path.stat().st_size / 1e6, opening, *frames])


if __name__ == "__main__":
    main()
