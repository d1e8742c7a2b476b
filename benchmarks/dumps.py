"""Filtering an invented Reddit dump, beside loops over its lines: taking turns, best of three.

The loops only collect the wanted lines. earlyrisk also cleans their text and makes a cohort.
"""

import importlib.util
import io
import json
import logging
import random
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import zstandard
from common import print_header, print_row

import earlyrisk as er

SIZES = (50_000, 500_000)  # lines
POSTS_WANTED, AUTHORS_WANTED = 2_000, 5_000
#: With these, a comment has some 50 fields and 1.2 kB.
FILLERS = {f"field_number_{n}": [None, False, 0, "text", []][n % 5] for n in range(40)}


def write_dump(file: Path, size: int) -> None:
    """The wanted authors have as many posts at any size."""
    draw = random.Random(0)
    words = ["".join(draw.choices("etaoinshrdlu", k=draw.randint(2, 8))) for _ in range(5_000)]
    fillers = json.dumps(FILLERS, separators=(",", ":"))[1:]
    with zstandard.open(file, "wb") if file.suffix == ".zst" else file.open("wb") as out:
        for number in range(size):
            is_wanted = number % (size // POSTS_WANTED) == 0
            fields = {
                "author": f"{'Wanted' if is_wanted else 'Other'}{draw.randrange(AUTHORS_WANTED)}",
                "body": " ".join(draw.choices(words, k=draw.randint(1, 70))),
                "created_utc": 1_700_000_000 + number,
                "id": f"{number:x}",
                "link_id": f"t3_{draw.getrandbits(32):x}",
                "parent_id": f"t1_{draw.getrandbits(32):x}",
                "subreddit": draw.choice(words),
            }
            out.write(f"{json.dumps(fields, separators=(',', ':'))[:-1]},{fillers}\n".encode())


def loop(loads: Callable[[bytes], Any], file: Path, names: list[str]) -> int:
    wanted = set(names)
    with file.open("rb") as raw:
        lines: Any = raw
        if file.suffix == ".zst":
            unpacker = zstandard.ZstdDecompressor(max_window_size=2**31)
            lines = io.BufferedReader(unpacker.stream_reader(raw), 2**20)
        return len([item for item in map(loads, lines) if item["author"].lower() in wanted])


def ours(file: Path, names: list[str]) -> int:
    return len(er.read(file, author=names).posts)


def seconds(work: Callable[[], int]) -> float:
    start = time.perf_counter()
    assert work() == POSTS_WANTED
    return time.perf_counter() - start


def peak_megabytes(work: Callable[[], int]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def main() -> None:
    logging.disable()
    sides = {"earlyrisk": ours, "json.loads": partial(loop, json.loads)}
    if importlib.util.find_spec("orjson"):
        sides["orjson.loads"] = partial(loop, importlib.import_module("orjson").loads)
    names = [f"wanted{number}" for number in range(AUTHORS_WANTED)]
    leads = [f"Lead over {side}" for side in list(sides)[1:]]
    print_header("Dump", "Lines", *(f"{side} (s)" for side in sides), *leads, "Python's peak (MB)")
    with tempfile.TemporaryDirectory() as folder:
        for name, size in [("RC.jsonl", SIZES[0]), *(("RC.zst", size) for size in SIZES)]:
            write_dump(file := Path(folder, name), size)
            works = [partial(side, file, names) for side in sides.values()]
            rounds = [[seconds(work) for work in works] for _ in range(3)]
            best = [min(times) for times in zip(*rounds, strict=True)]
            leads = [f"{theirs / best[0]:.1f}x" for theirs in best[1:]]
            print_row([name, f"{size:,}", *best, *leads, f"{peak_megabytes(works[0]):.1f}"])


if __name__ == "__main__":
    main()
