"""The files of eRisk 2017 and 2018: one for each chunk, or the summary that is made of them."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Ints
from earlyrisk._utils.errors import InputError, counted, examples
from earlyrisk.data.chunk_files import ALERT, CLOSE
from earlyrisk.data.columns.table import Table
from earlyrisk.data.run import Run, first_decisions
from earlyrisk.data.timelines import Timelines
from earlyrisk.metrics.decisions import delay_after
from earlyrisk.metrics.matching import marked
from earlyrisk.readers.table.encoding import as_utf8

log = logging.getLogger(__name__)


def numbered(files: Sequence[Path], suffix: str) -> dict[Path, int]:
    """Return the files named as `anything_12.txt`, with their numbers."""
    found = {file: re.search(rf"_(\d{{1,6}}){suffix}$", file.name.lower()) for file in files}
    return {file: int(match[1]) for file, match in found.items() if match}


def read_chunks(files: Mapping[Path, int], totals: Sequence[Path], count: int) -> Run:
    """Read a run from its chunk files. A subject's first code other than 0 is final.

    `files` gives each file's chunk, `totals` the places to look for each subject's number of
    writings, and `count` the number of chunks.
    """
    first, numbers = next(iter(files)), {*files.values()}
    folder = first.parent
    teams = {file.stem.rpartition("_")[0].casefold() for file in files}
    if len(teams) > 1 or len(numbers) < len(files) or not numbers <= {*range(1, count + 1)}:
        raise InputError(
            f"{folder}: the chunk files must be one run's, ORG_1.txt to ORG_{count}.txt, and are "
            f"{examples((file.name for file in files), 12)}. Keep one run in a folder."
        )
    sent = {files[file]: _by_subject(file, "code", CLOSE) for file in files if _has_lines(file)}
    if not sent:
        raise InputError(f"{folder}: every chunk file is empty. Write them again.")
    if len(sent) < count:
        missing = counted(count - len(sent), "chunk file")
        log.warning("%s: %s missing or empty: no new decisions.", folder, missing)
    subjects = list(dict.fromkeys(subject for codes in sent.values() for subject in codes))
    timelines = Timelines.of([count] * len(subjects))
    codes = np.array(
        [
            sent.get(chunk, {}).get(subject, 0)
            for subject in subjects
            for chunk in range(1, count + 1)
        ]
    )
    chunk, posts = timelines.k, _totals(totals, subjects, folder)[timelines.owner]
    alert, closed = first_decisions(timelines, codes == ALERT, (codes == CLOSE) | (chunk == count))
    k, unscored = delay_after(chunk, posts, count), np.full(len(chunk), np.nan)
    run = Run(subjects, timelines, k, unscored, alert, chunk=chunk, closed=closed)
    # The organisers' format cannot say who was trained on, so they are listed in a file beside it.
    known = first.with_name(f"{first.stem.rpartition('_')[0]}_trained_on.txt")
    return marked(run, set(as_utf8(known).decode().split())) if known.is_file() else run


def read_global(file: Path) -> Run:
    """Read `ORG_global.txt`, in which 0 is a negative, and so is a 2 left from the last chunk."""
    table = _lines(file, "decision", "delay")
    alert, k = _counts(table, "decision", CLOSE) == ALERT, _counts(table, "delay")
    timelines, unscored = Timelines.of([1] * len(k)), np.full(len(k), np.nan)
    return Run(table.subjects().to_list(), timelines, k, unscored, alert, is_whole=False)


def has_header(file: Path) -> bool:
    """Whether a text file is a table: each line of the campaign's files ends in a number."""
    first = as_utf8(file).strip().splitlines()[:1]
    return any(not re.search(rb'\d[\s,;"]*$', line) for line in first)


def _totals(places: Sequence[Path], subjects: Sequence[str], run: Path) -> Ints:
    """Return the subjects' numbers of writings, from the first file that has them all."""
    fault = f"{run}: chunks are charged by each subject's number of writings"
    for place in places:
        if not place.exists():
            raise InputError(f"{place}: there is no such file. Check the path.")
        near = [*sorted(place.glob("*")), *sorted(place.glob("*/*"))]
        for file in filter(_is_totals, near) if place.is_dir() else [place]:
            totals = _by_subject(file, "writings")
            if not (lacking := [subject for subject in subjects if subject not in totals]):
                return np.array([totals[subject] for subject in subjects])
            fault = f"{file}: this gives no number of writings for {examples(lacking)}"
    raise InputError(f"{fault}. Name the release's writings-per-subject file with --totals.")


def _is_totals(file: Path) -> bool:
    return bool(re.fullmatch(r"[^.]*writings.per.subject.*\.txt", file.name.lower()))


def _has_lines(file: Path) -> bool:
    return bool(as_utf8(file).strip())


def _by_subject(file: Path, name: str, most: int = 2**31) -> dict[str, int]:
    """Read lines of a subject and one whole number."""
    table = _lines(file, name)
    return dict(zip(table.subjects(), _counts(table, name, most).tolist(), strict=True))


def _lines(file: Path, *names: str) -> Table:
    """Read lines of a subject and some numbers, with no header."""
    lines = pl.Series("line", as_utf8(file).decode().splitlines(), pl.String)
    table = Table.of(lines.to_frame(), str(file))
    columns = ["subject", *names]
    gap, cell = r'[\s,;"]', r'([^\s,;"]+)'
    pattern = f"^{gap}*" + f"{gap}+".join([cell] * len(columns)) + f"{gap}*$"
    cells = table.frame["line"].str.extract_groups(pattern).struct.rename_fields(columns)
    table = replace(table, frame=cells.struct.unnest())
    fault = f"this line must hold {', '.join(columns)}"
    if len(names) > 1:
        fault += ". For chunk files, name their folder"
    table.require(table.frame["subject"].is_not_null(), fault)
    subjects = table.subjects()
    table.require(subjects.is_first_distinct(), "subject {} is in an earlier line too", subjects)
    return table


def _counts(table: Table, name: str, most: int = 2**31) -> Ints:
    counts = table.numbers(name)
    is_count = counts.is_between(0, most) & (counts == counts.floor())
    fault = f"{name!r} is {{}}. Write a whole number from 0 to {most:,}"
    table.require(is_count, fault, table.text(name))
    return counts.cast(pl.Int64).to_numpy()
