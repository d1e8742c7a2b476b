"""`earlyrisk symptoms` on invented posts: against sentence-transformers, and on large cohorts.

Each figure is a whole process. The rival only splits, encodes and compares, and writes no profile.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
from common import print_header, print_row

from earlyrisk.demo import invented_cohort

RIVAL = """
import sys
import polars as pl
from sentence_transformers import SentenceTransformer
from earlyrisk.features.encoder import DEFAULT_ENCODER
from earlyrisk.features.sentences import split_sentences
from earlyrisk.features.symptoms import read_anchors

model, ours = SentenceTransformer(DEFAULT_ENCODER, local_files_only=True), read_anchors()
anchors = [*ours.contrasts, *(text for one in ours.symptoms for text in one.sentences)]
sentences = {one for text in pl.read_csv(sys.argv[1])["text"] for one in split_sentences(text)}
model.similarity(model.encode(list(sentences)), model.encode(anchors))
"""


def measured(*arguments: object) -> list[str]:
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("A run failed. The rival needs the extra torch.")
    return [f"{time.perf_counter() - start:.1f}", f"{usage.ru_maxrss / 1024:.0f}"]


def main() -> None:
    texts = invented_cohort(150).posts["text"]
    print_header("Posts", "Sentences", "Seconds", "MB", "Rival's seconds", "Rival's MB")
    with tempfile.TemporaryDirectory() as folder:
        file, out, cache = (Path(folder) / name for name in ("posts.csv", "out", "cache"))
        ours = ("-m", "earlyrisk", "symptoms", file, "--out", out)
        for size in (500, 5000, 50_000, 500_000):
            number = pl.int_range(size)
            text = pl.lit(texts).gather(number % len(texts))
            if is_distinct := size <= 5000:
                text = pl.format("On day {} {}", number, text.str.split(". ").list.first())
            pl.select(subject=number // 25, text=text).write_csv(file)
            if is_distinct:
                print_row([size, "distinct", *measured(*ours), *measured("-c", RIVAL, file)])
            else:
                print_row([size, "repeated", *measured(*ours, "--cache", cache), "", ""])


if __name__ == "__main__":
    main()
