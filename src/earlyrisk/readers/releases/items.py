"""Read JSON files that each list messages, writings or threads, of one subject or of many."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any

import polars as pl

from earlyrisk._utils.errors import InputError
from earlyrisk.data.read_report import ReadReport
from earlyrisk.readers.archives import Bundle, read_head
from earlyrisk.readers.contents import Contents
from earlyrisk.readers.exports.instagram.layout import instagram_files
from earlyrisk.readers.frames import times_before
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.releases.cleaning import as_times, text_columns
from earlyrisk.readers.releases.release import contents_of
from earlyrisk.readers.releases.rounds import Item, left_out, posts_of
from earlyrisk.readers.releases.subjects import Timeline, place_of
from earlyrisk.readers.table.encoding import as_utf8
from earlyrisk.readers.table.json_rows import json_values

#: How many files of each folder are looked into, to tell whether this is a release at all.
_SAMPLE = 20


@dataclass(frozen=True)
class Layout:
    """One layout of a release in JSON."""

    name: str
    #: Whether an object with these keys, its own or nested ones, is an item of this layout.
    is_item: Callable[[frozenset[str]], bool]
    #: Makes a file's items into those that a server would send, which name their subject.
    as_served: Callable[[Path, list[Item]], list[Item]]


def read_items(bundle: Bundle, options: ReadOptions, layout: Layout) -> Contents | None:
    """Read DATA if its JSON files are in this layout, and return None otherwise."""
    if not any(sampled(bundle, [layout])):
        return None
    lists = {file: _items_in(file, layout, options.encoding) for file in _candidates(bundle)}
    files = {file: items for file, items in lists.items() if items}
    if not files:
        return None
    timelines, posts = _posts(files)
    if (posts["text"] == "").all():
        raise InputError(
            f"{bundle.root}: every post is blank. If these are threads, flag the subject's words "
            "with 'target', or name each file after its subject."
        )
    once = _without_repeats(posts)
    skipped = Counter(
        "JSON files of another kind" if items is None else "files with an empty list"
        for items in lists.values()
        if not items
    )
    skipped["posts that were saved twice"] = len(posts) - len(once)
    skipped += left_out([item for items in files.values() for item in items])
    read_report = ReadReport(Counter({layout.name: len(files)}), skipped)
    return contents_of(bundle, options, timelines, once, read_report)


def sampled(bundle: Bundle, layouts: list[Layout]) -> Iterator[Path]:
    """Yield those of each folder's first files that are in any of these layouts."""
    for _, files in groupby(_candidates(bundle), lambda file: file.parent):
        for file in islice(files, _SAMPLE):
            keys = _first_keys(file)
            if any(layout.is_item(keys) for layout in layouts):
                yield file


def subjects_in(file: Path, items: list[Item], key: str) -> list[Any]:
    """Return the subject that each item names or, if none does, the file's name for each."""
    named = [item.get(key) not in (None, "") for item in items]
    if not any(named):
        return [file.stem] * len(items)
    if not all(named):
        raise InputError(f"{file}, item {named.index(False) + 1}: this has no {key!r}. Fill it in.")
    return [item[key] for item in items]


def _candidates(bundle: Bundle) -> list[Path]:
    """Return the JSON files, except Instagram's, which may be private."""
    return sorted(set(bundle.ending(".json")) - instagram_files(bundle))


def _first_keys(file: Path) -> frozenset[str]:
    """Return the keys, at any depth, near the start of a list of objects."""
    head = read_head(file, 2**16).replace(b"\0", b"")  # UTF-16 has a zero beside each letter
    if not re.match(rb"[^\w{\[]*\[\s*\{", head):
        return frozenset()
    return frozenset(map(bytes.decode, re.findall(rb'"(\w+)"\s*:', head)))


def _keys(item: Item) -> frozenset[str]:
    return frozenset(item).union(*(value for value in item.values() if isinstance(value, dict)))


def _items_in(file: Path, layout: Layout, encoding: str | None) -> list[Item] | None:
    """Return a file's items as a server would send them, or None if it is of another kind."""
    values = json_values(file, as_utf8(file, encoding))
    if not values:
        raise InputError(f"{file}: this file is empty or cut off. Get it again, or remove it.")
    if len(values) > 1 and all(isinstance(value, list) for value in values):  # a round a line
        values = [list(chain.from_iterable(values))]
    items = values[0] if len(values) == 1 else None
    if not isinstance(items, list):
        return None

    def fits(item: object) -> bool:
        return isinstance(item, dict) and layout.is_item(_keys(item))

    if items and not any(map(fits, items)):
        return None
    if not all(isinstance(item, dict) for item in items):
        number = [*map(fits, items)].index(False) + 1
        raise InputError(
            f"{file}, item {number}: this is unlike the others. Mend it, or get the file again."
        )
    return layout.as_served(file, items)


def _posts(files: dict[Path, list[Item]]) -> tuple[list[Timeline], pl.DataFrame]:
    """Return the timelines, and the posts with the numbers of their timeline and their file."""
    items = [item for listed in files.values() for item in listed]
    identifiers = text_columns(
        round=[item.get("round", item.get("number")) for item in items],
        item=[item.get("id_message", item.get("submissionId", item.get("id"))) for item in items],
        date=[item.get("date") for item in items],
    )
    numbers = [number for number, listed in enumerate(files.values()) for _ in listed]
    posts = posts_of(items).hstack(identifiers).with_columns(file=pl.Series(numbers))
    paths, folders = list(files), [place_of(file)[0] for file in files]
    owner = pl.struct(pl.col("subject").str.strip_chars(), "file")
    runs = posts.select(owner.rle().struct.field("value").struct.unnest())
    timelines: dict[tuple[str, Path], tuple[int, Path]] = {}
    owners = [
        timelines.setdefault((subject, folders[number]), (len(timelines), paths[number]))[0]
        for subject, number in runs.iter_rows()
    ]
    posts = posts.with_columns(
        pl.col("round").cast(pl.Int64, strict=False),
        timeline=pl.lit(pl.Series(owners)).gather(owner.rle_id()),
    )
    if "targetSubject" in items[0]:
        posts = posts.with_columns(place=_place_of_threads(posts))
    return [Timeline(*key, file) for key, (_, file) in timelines.items()], posts


def _place_of_threads(posts: pl.DataFrame) -> pl.Expr:
    """Return the time to order each thread by.

    It is when the thread was opened, if the files list threads in that order. Otherwise it is when
    the subject first wrote in it.
    """
    opened = pl.lit(as_times(posts["date"]))
    is_in_order = (opened.dt.epoch().diff() >= 0).all()
    return pl.when(is_in_order.over("timeline")).then(opened).otherwise("time")


def _without_repeats(posts: pl.DataFrame) -> pl.DataFrame:
    """Drop a round or a file that was saved twice. What a subject's own file repeats is kept."""
    same = ["timeline", "round", "item", "date", "text"]
    nth = pl.when(pl.col("round").is_null()).then(times_before("file", *same))
    return posts.with_columns(nth=nth).unique([*same, "nth"], keep="first", maintain_order=True)
