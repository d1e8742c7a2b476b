"""One and two one-core Dask workers, and the memory of a streamed `predict`."""

import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from common import COMPOSED, parser
from distributed import Client, LocalCluster
from printing import print_header, print_row

import earlyrisk as er
from earlyrisk._utils.errors import counted

SIZES = (100_000, 1_000_000)
POSTS_A_SUBJECT = 500


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def pin(core: int) -> None:
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), {core})


def distinct_posts(source: er.Cohort, posts: int, each: int) -> pl.DataFrame:
    """Deal real posts out. A serial number after each sentence's first word makes it distinct."""
    texts = source.posts["text"].sample(posts, with_replacement=True, seed=0)
    row = pl.int_range(pl.len())
    marked = pl.col("text").str.replace_all(r"(^|[.!?\n]\s*)(\w+)", "$1$2 \0").str.split("\0")
    return texts.to_frame().select(
        subject=(row // each).cast(pl.String).str.zfill(7),
        text=marked.list.join(row.cast(pl.String)),
    )


def workers(source: er.Cohort, posts: int) -> None:
    """Print the rate of one process, and of one and two workers."""
    few = [
        subject
        for risk in (0, 1)
        for subject in [s for s in source.subjects if source.labels[s] == risk][:8]
    ]
    training = source.posts.filter(pl.col("subject").is_in(few)).group_by("subject").head(10)
    detector = er.Detector().fit(
        er.Cohort.from_frame(training, {subject: source.labels[subject] for subject in few})
    )
    cohort = er.Cohort.from_frame(distinct_posts(source, posts, 20))
    wanted, rates = [], {}
    alone = posts / seconds(lambda: wanted.append(detector.predict(cohort)))
    titles = "Posts/s", "Against one", "Posts a worker's CPU second", "Largest difference in score"
    print_header("Work is done by", *titles)
    print_row(["one process, on all cores", f"{alone:.1f}", "", "", ""])
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, **options) as cluster, Client(cluster) as client:
        for count in (1, 2):
            cluster.scale(count)
            client.wait_for_workers(count)
            for address, core in zip(client.nthreads(), os.sched_getaffinity(0), strict=False):
                client.run(pin, core, workers=[address])
            warming = er.Cohort(cohort.posts.head(posts // 8))  # so that each loads the encoder
            detector.predict(warming, client=client)
            used, start = sum(client.run(time.process_time).values()), time.perf_counter()
            run = detector.predict(cohort, client=client)
            rates[count] = posts / (time.perf_counter() - start)
            used = sum(client.run(time.process_time).values()) - used
            gap = np.abs(run.score - wanted[0].score).max()
            cells = f"{rates[count]:.1f}", f"{rates[count] / rates[1]:.2f}x", f"{posts / used:.1f}"
            print_row([f"{counted(count, 'worker')} of one core", *cells, f"{gap:.0e}"])


def measured(folder: Path, file: str) -> tuple[float, float, float]:
    """Return the seconds and peak GB of `predict`, and the seconds of a client's share of it."""
    detector, start = er.Detector.load(folder / "detector"), time.perf_counter()
    scan = er.scan(folder / file)
    surveying = time.perf_counter() - start
    detector.predict_to(folder / "run.csv", scan)
    taken = time.perf_counter() - start
    peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e9
    reading = seconds(lambda: [detector.trained_on(part) for part in scan.parts()])
    return taken, peak, surveying + reading


def memory(source: er.Cohort, *, shuffled: bool) -> None:
    """Print the time and peak memory of a streamed `predict` at each size."""
    print_header("File", "Posts", "MB", "Seconds", "Of which reading", "Peak GB")
    fresh = multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1)
    with tempfile.TemporaryDirectory() as scratch, fresh:
        folder, file = Path(scratch), "shuffled.parquet" if shuffled else "sorted.csv"
        er.Detector("tfidf").fit(source).save(folder / "detector")
        for posts in SIZES:
            frame = distinct_posts(source, posts, POSTS_A_SUBJECT)
            if shuffled:
                frame.sample(fraction=1, shuffle=True, seed=0).write_parquet(folder / file)
            else:
                frame.write_csv(folder / file)
            taken, peak, reading = fresh.apply(measured, (folder, file))
            megabytes = (folder / file).stat().st_size / 1e6
            cells = (f"{figure:.0f}" for figure in (megabytes, taken, reading))
            print_row([file, f"{posts:,}", *cells, f"{peak:.2f}"])


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--posts", type=int, default=1400, help="for the workers to score")
    arguments.add_argument("--shuffled", action="store_true", help="Parquet, for sorted CSV")
    options = arguments.parse_args()
    source = er.read(options.data / COMPOSED[0])
    workers(source, options.posts)
    memory(source, shuffled=options.shuffled)


if __name__ == "__main__":
    main()
