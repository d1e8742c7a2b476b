"""Posts of random English words, drawn as often as they are used, so that hardly two are alike."""

from datetime import datetime
from importlib.resources import files

import numpy as np
import polars as pl

#: The mean number of words in a post.
CHAT, FORUM = 9, 30
_SIGNS = ["hopeless", "lonely", "empty", "tired", "crying", "worthless"]


def invented(count: int, *, words: int = FORUM, each: int = 100, seed: int = 0) -> pl.DataFrame:
    """Return `subject`, `time` and `text`, in order. There are 30 subjects or more."""
    random = np.random.default_rng([seed, count])
    row = pl.int_range(count, eager=True)
    number = row * max(30, count // each) // count
    since_start = pl.duration(seconds=pl.col("gap").cum_sum().over("number"))
    posts = pl.DataFrame({"number": number, "gap": random.integers(60, 200_000, count)})
    signs = (number % 3 == 0).to_numpy() & (random.random(count) < 0.3)
    return posts.select(
        subject=pl.format("subject{}x{}", seed, "number"),
        time=pl.lit(datetime(2024, 1, 1)) + since_start,
        text=_texts(random, words, signs),
    )


def labels_of(posts: pl.DataFrame) -> pl.DataFrame:
    """Every third subject is at risk."""
    subjects = posts.select(pl.col("subject").unique(maintain_order=True))
    return subjects.with_columns(label=(pl.int_range(pl.len()) % 3 == 0).cast(pl.Int8))


def _texts(random: np.random.Generator, words: int, signs: np.ndarray) -> pl.Series:
    listed = (files("textblob") / "en" / "en-spelling.txt").read_text().splitlines()
    known, uses = zip(*(line.split() for line in listed if line[0] != ";"), strict=True)
    shares = np.cumsum(np.array(uses, float))
    lengths = 3 + random.geometric(1 / (words - 3), len(signs))
    drawn = np.searchsorted(shares, random.random(lengths.sum()) * shares[-1])
    last = lengths.cumsum() - 1
    drawn[last[signs]] = len(known) + random.integers(len(_SIGNS), size=signs.sum())
    ends = random.random(len(drawn)) < 0.04
    ends[last] = True
    spelt = [*known, *_SIGNS]
    forms = pl.Series([*spelt, *(f"{word}." for word in spelt)])
    post = np.repeat(np.arange(len(signs), dtype=np.uint32), lengths)
    tokens = pl.DataFrame({"post": post, "text": forms[drawn + ends * len(spelt)]})
    joined = tokens.set_sorted("post").group_by("post", maintain_order=True).agg("text")
    return joined["text"].list.join(" ")
