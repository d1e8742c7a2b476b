"""Pseudonymising an invented study, and cleaning its photos against Pillow saving them again."""

import random
import tempfile
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from io import BytesIO
from pathlib import Path

import numpy as np
import polars as pl
from common import print_header, print_row
from PIL import Image, ImageOps

import earlyrisk as er
from earlyrisk.demo import invented_cohort
from earlyrisk.pseudonymising.metadata import without_metadata

SUBJECTS, POSTS_EACH, PHOTOS = (60, 600), 1500, 30


def write_study(folder: Path, subjects: int) -> None:
    chance = random.Random(0)

    def word() -> str:
        return "".join(chance.choice("bdfgklmrtz") + chance.choice("aeiou") for _ in "abc").title()

    ids, count = [f"p{number:03}" for number in range(subjects)], subjects * POSTS_EACH
    names = [f"{word()} {word()}" for _ in ids]
    sentences = invented_cohort().posts["text"].to_list()
    endings = chance.choices(["", *names], [10 * subjects] + [1] * subjects, k=count)
    times = [datetime(2024, 1, 1) + timedelta(hours=hour) for hour in range(POSTS_EACH)]
    posts = {
        "subject": np.repeat(ids, POSTS_EACH),
        "text": [f"{chance.choice(sentences)} {ending}" for ending in endings],
        "time": times * subjects,
    }
    folder.mkdir()
    pl.DataFrame(posts).write_csv(folder / "posts.csv")
    pl.DataFrame({"subject": ids, "name": names}).write_csv(folder / "subjects.csv")
    pl.DataFrame({"subject": ids, "date": "2024-02-20", "phq9": 9}).write_csv(folder / "labels.csv")


def photo() -> bytes:
    grain = np.random.default_rng(0).integers(0, 255, (300, 400, 3), dtype=np.uint8)
    Image.fromarray(grain).resize((2000, 1500)).save(file := BytesIO(), "JPEG", quality=85)
    return file.getvalue()


def saved_again(content: bytes) -> None:
    ImageOps.exif_transpose(Image.open(BytesIO(content))).save(BytesIO(), "JPEG", quality=95)


def measure(title: str, work: Callable[..., object], *arguments: object, **options: object) -> None:
    start, cpu = time.perf_counter(), time.process_time()
    work(*arguments, **options)
    print_row([title, time.perf_counter() - start, time.process_time() - cpu])


def main() -> None:
    print_header("Work", "Seconds", "CPU seconds")
    for subjects in SUBJECTS:
        with tempfile.TemporaryDirectory() as scratch:
            study, plain, clean, key = (Path(scratch, name) for name in "abck")
            write_study(study, subjects)
            key.write_text("for this benchmark alone")
            size = f"{subjects * POSTS_EACH:,} posts"
            measure(f"convert, {size}", er.convert, study, plain)
            measure(f"convert --pseudonymise, {size}", er.convert, study, clean, pseudonymise=key)
    photos = [photo()] * PHOTOS
    for title, clean_one in (("earlyrisk", without_metadata), ("Pillow", saved_again)):
        measure(f"{title}, {PHOTOS} photos of 3 megapixels", list, map(clean_one, photos))


if __name__ == "__main__":
    main()
