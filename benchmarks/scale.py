"""How time and memory grow: a post at k = 2,000, and a million posts."""

import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from common import COMPOSED, parser
from printing import print_header, print_row

import earlyrisk as er
from earlyrisk.features.sentences import split_sentences


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def cost_of_a_post(data: Path) -> None:
    cohort = er.read(data / COMPOSED[2])
    detector, texts = er.Detector().fit(cohort), cohort.posts["text"]

    def written(posts: pl.Series) -> er.Cohort:
        return er.Cohort.from_frame(pl.DataFrame({"subject": "a", "text": posts}))

    states = {k: detector.advance(written(texts[: k - 1]), {})[1] for k in (2, 2000)}
    times = [
        [
            seconds(partial(detector.advance, written(texts[row : row + 1]), state))
            for state in states.values()
        ]
        for row in range(2000, 2200)
    ]
    print_header("k", "Median ms a post", "Bytes of state")
    for (k, state), median in zip(states.items(), np.median(times, axis=0), strict=True):
        print_row([k, f"{1000 * median:.1f}", sum(array.nbytes for array in state["a"].values())])


class StandIn(er.Encoder):
    """Random vectors of the real width: the memory of the real encoder's output, at no cost."""

    def _embed(self, texts: list[str], report: Callable[[int], None]) -> np.ndarray:
        return np.random.default_rng(len(texts[0])).random((len(texts), self._backend.width), "f4")


def write_large_cohort(data: Path, posts: int, folder: Path) -> None:
    """Deal real posts out, 500 a subject. A serial number makes each sentence distinct."""
    source = [split_sentences(text) for text in er.read(data / COMPOSED[0]).posts["text"]]
    drawn = np.random.default_rng(0).integers(len(source), size=posts)
    texts = [
        "\n".join(f"{row}x{place} {sentence}" for place, sentence in enumerate(source[pick]))
        for row, pick in enumerate(drawn)
    ]
    subjects = np.arange(posts) // 500
    table = {"subject": subjects, "text": texts, "label": subjects % 5 == 0}
    pl.DataFrame(table).write_csv(folder / "posts.csv")


def train(folder: Path) -> None:
    er.Detector(encoder=StandIn()).fit(er.read(folder)).save(folder / "detector")


def predict(folder: Path) -> None:
    detector = er.Detector.load(folder / "detector")
    detector.encoder = StandIn()
    detector.predict(er.read(folder)).write_csv(folder / "run.csv")


def measured(job: Callable[[Path], None], folder: Path) -> Iterable[str]:
    return f"{seconds(partial(job, folder)):.0f}", f"{peak_gigabytes():.2f}"


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def memory(data: Path) -> None:
    print_header("Job", "Posts", "Seconds, without encoding", "Peak GB")
    jobs = [(train, 50_000), (train, 500_000), (predict, 100_000), (predict, 1_000_000)]
    fresh = multiprocessing.get_context("forkserver").Pool(1, maxtasksperchild=1)
    with tempfile.TemporaryDirectory() as scratch, fresh:
        for job, posts in jobs:
            fresh.apply(write_large_cohort, (data, posts, Path(scratch)))
            print_row([job.__name__, f"{posts:,}", *fresh.apply(measured, (job, Path(scratch)))])


def main() -> None:
    parts = {"memory": memory, "post": cost_of_a_post}
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=parts)
    options = arguments.parse_args()
    for name in [options.only] if options.only else parts:
        parts[name](options.data)


if __name__ == "__main__":
    main()
