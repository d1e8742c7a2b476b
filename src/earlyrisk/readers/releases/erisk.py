"""eRisk's XML releases, 2017 to 2024: a file for each subject, or for each subject and chunk."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from earlyrisk.errors import InputError, examples
from earlyrisk.origin import Origin
from earlyrisk.readers.archives import read_head
from earlyrisk.readers.bundle import Bundle
from earlyrisk.readers.contents import Contents
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.releases.cleaning import from_reddit
from earlyrisk.readers.releases.folders import above_turns, turn_of, whole_path
from earlyrisk.readers.releases.individuals import is_individual, parse
from earlyrisk.readers.releases.release import contents_of
from earlyrisk.readers.releases.subjects import Timeline

CHUNKS = 10


def read(bundle: Bundle, options: ReadOptions) -> Contents | None:
    candidates = bundle.ending(".xml")
    files = [file for file in candidates if is_individual(file)]
    if not files:
        return None
    others = set(candidates).difference(files)
    _refuse_damaged(others)
    timelines, posts, notes = _read_files(sorted(files, key=_numbered))
    skipped = Counter({"XML files that are not eRisk's": len(others)})
    origin = Origin(Counter({"eRisk XML": len(files)}), skipped, tuple(notes))
    return contents_of(bundle, options, timelines, posts, origin)


def _refuse_damaged(others: Iterable[Path]) -> None:
    for file in sorted(others):
        if not re.search(rb"<\w+[^<>]*>", read_head(file).replace(b"\0", b"")):
            raise InputError(f"{file}: this is empty, or not XML. Get it again, or remove it.")


def _numbered(file: Path) -> tuple[int, Path]:
    """Chunk 10 comes after chunk 2."""
    return _split(file)[1] or 0, file


def _split(file: Path) -> tuple[str, int | None]:
    """Return the id and the chunk that a name such as `train_subject42_3.xml` may hold."""
    match = re.fullmatch(r"(.+)_(\d{1,2})", file.stem)
    return (match[1], int(match[2])) if match else (file.stem, None)


def _place(file: Path, stated_id: str) -> tuple[Timeline, int | None]:
    """Return the timeline that a file is all or part of, and its chunk."""
    folder, (named_id, number) = whole_path(file).parent, _split(file)
    chunk = turn_of(folder)
    if chunk is None and stated_id and (stated_id != named_id or number is None):
        return Timeline(stated_id, folder, file), None
    if chunk is None and not stated_id:
        return Timeline(file.stem, folder, file), None
    is_named = not stated_id or (stated_id == file.stem and number == chunk)
    subject = named_id if is_named else stated_id
    return Timeline(subject, above_turns(folder), file), number if chunk is None else chunk


def _read_files(files: Sequence[Path]) -> tuple[list[Timeline], pl.DataFrame, list[str]]:
    timelines: list[Timeline] = []
    chunked: dict[tuple[str, Path], tuple[int, dict[int, Path]]] = {}
    owners, frames, repaired = [], [], []
    for file in files:
        individual = parse(file)
        timeline, chunk = _place(file, individual.id)
        owner = len(timelines)
        if chunk is not None:
            owner, chunks = chunked.setdefault((timeline.id, timeline.folder), (owner, {}))
            if chunks.setdefault(chunk, file) != file:
                raise InputError(
                    f"{chunks[chunk]} and {file} are both chunk {chunk} of the subject "
                    f"{timeline.id!r}. Remove one."
                )
        if owner == len(timelines):
            timelines.append(timeline)
        owners.append(owner)
        frames.append(pl.DataFrame(individual.columns, dict.fromkeys(individual.columns, str)))
        repaired += [file.name] * individual.was_repaired

    raw = pl.concat(frames, rechunk=True).fill_null("")
    numbers = np.repeat(np.arange(len(files)), [len(frame) for frame in frames])
    posts = from_reddit(raw).with_columns(
        raw["date"], file=numbers, timeline=np.array(owners)[numbers]
    )
    notes = _on_chunks([set(chunks) for _, chunks in chunked.values()])
    if repaired:
        notes.append(
            f"{len(repaired)} file(s) are not well-formed XML in UTF-8, and were repaired as they "
            f"were read: {examples(repaired)}."
        )
    return timelines, posts, notes


def _on_chunks(chunks: Sequence[set[int]]) -> list[str]:
    found, notes = set[int]().union(*chunks), []
    if 0 < len(found) < CHUNKS:
        numbers = ", ".join(map(str, sorted(found)))
        notes.append(f"Of the {CHUNKS} chunks, only these are here: {numbers}.")
    if lacking := sum(one != found for one in chunks):
        notes.append(f"{lacking} subject(s) lack the file of a chunk that others have.")
    return notes
