"""eRisk's XML releases, 2017 to 2024: a file for each subject, or for each subject and chunk."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl
from lxml import etree

from earlyrisk._utils.errors import InputError, counted, examples
from earlyrisk.data.read_report import ReadReport
from earlyrisk.readers.archives import Bundle, read_bytes, read_head, size_of
from earlyrisk.readers.contents import Contents
from earlyrisk.readers.exports.reddit_text import GONE_TEXTS, is_gone
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.releases.cleaning import from_reddit
from earlyrisk.readers.releases.release import contents_of
from earlyrisk.readers.releases.subjects import Timeline, place_of
from earlyrisk.readers.table.encoding import as_utf8

Element: TypeAlias = etree._Element

FIELDS = {"title": "TITLE", "body": "TEXT", "date": "DATE"}
_ROOT = b"<INDIVIDUAL"
_RAW_AMPERSAND = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos);)")
_RAW_BRACKET = re.compile(rb"<(?!/?(?:INDIVIDUAL|ID|WRITING|TITLE|DATE|INFO|TEXT)\b[^<>]*>)")
_FORBIDDEN = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]")

CHUNKS = 10
_CHUNK_NAME = re.compile(r"(.+)_(\d{1,2})")
#: Files are cleaned in batches of this size, for few calls to polars and little raw text in memory.
_BATCH_BYTES = 2**22
#: More threads would not help, since a third of the work holds Python's global lock.
_MOST_THREADS = 4


@dataclass(frozen=True)
class Individual:
    """The content of one XML file."""

    id: str
    #: A list of values for each of title, body and date.
    columns: dict[str, list[str | None]]
    was_repaired: bool


def read(bundle: Bundle, options: ReadOptions) -> Contents | None:
    """Read DATA if it holds eRisk's XML files, and return None otherwise."""
    files: list[Path] = []
    others: list[Path] = []
    for file in bundle.ending(".xml"):
        (files if is_individual(file) else others).append(file)
    if not files:
        return None
    _refuse_damaged(others)
    files.sort(key=lambda file: _split_name(file)[1] or 0)  # chunk 10 comes after chunk 2
    ids, posts, repaired = _parse_all(files, options.encoding)
    timelines, owners, chunks = _timelines(files, ids)
    notes = _notes_on_chunks(chunks)
    if repaired:
        notes.append(
            f"Repaired {counted(len(repaired), 'file')} of XML that was not well-formed UTF-8, "
            f"in memory only: {examples(repaired)}."
        )
    skipped = Counter(
        {"XML files that are not eRisk's": len(others), GONE_TEXTS: int(posts["gone"].sum())}
    )
    read_report = ReadReport(Counter({"eRisk XML": len(files)}), skipped, tuple(notes))
    posts = posts.drop("gone").with_columns(timeline=pl.Series(owners).gather(posts["file"]))
    return contents_of(bundle, options, timelines, posts, read_report)


def files_in(bundle: Bundle) -> Iterator[Path]:
    """Yield the XML files that are eRisk's."""
    return filter(is_individual, bundle.ending(".xml"))


def is_individual(file: Path) -> bool:
    """Whether a file starts as eRisk's XML does."""
    return _ROOT in read_head(file).replace(b"\0", b"")  # UTF-16 has a zero beside each letter


def parse(file: Path, encoding: str | None = None) -> Individual:
    """Parse one file strictly and, if that fails, again after repairs."""
    try:
        root, was_repaired = _root(read_bytes(file)), False
    except etree.XMLSyntaxError:
        root, was_repaired = _repaired(file, encoding), True
    if root.getroottree().docinfo.internalDTD:  # an entity would cut its field's text short
        root = _repaired(file, encoding)
    return Individual((root.findtext("ID") or "").strip(), _columns(root), was_repaired)


def _root(data: bytes) -> Element:
    """Parse XML without expanding entities or loading anything from outside."""
    parser = etree.XMLParser(
        resolve_entities=False,
        no_network=True,
        remove_blank_text=True,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
    )
    return etree.fromstring(data, parser)


def _repaired(file: Path, encoding: str | None) -> Element:
    """Escape raw & and <, and parse. libxml2's own recovery would silently drop text."""
    before, root, rest = as_utf8(file, encoding).partition(_ROOT)
    if b"<!ENTITY" in before:
        raise InputError(
            f"{file}: this XML declares entities of its own, which are never expanded. No eRisk "
            "release has any. Remove its DOCTYPE."
        )
    data = _RAW_AMPERSAND.sub(b"&amp;", _FORBIDDEN.sub(b" ", root + rest))
    try:
        return _root(_RAW_BRACKET.sub(b"&lt;", data).replace(b"]]>", b"]]&gt;"))
    except etree.XMLSyntaxError as error:  # its message may quote a post
        line = before.count(b"\n") + (error.lineno or 1)
        raise InputError(
            f"{file}, line {line}: this XML is cut off, has a tag out of place, or has over 10 MB "
            "in one field. Mend it, or get the file again."
        ) from None


def _columns(root: Element) -> dict[str, list[str | None]]:
    """Return the title, body and date of every writing."""
    columns = {name: [field.text for field in root.iter(tag)] for name, tag in FIELDS.items()}
    is_whole = {len(values) for values in columns.values()} == {root.xpath("count(WRITING)")}
    if is_whole and not root.xpath("count(*/*/*)"):
        return columns
    # A field is missing or has markup within it. Going through the writings one by one copes with
    # that, but takes 6 seconds more for a million.
    writings = list(root.iter("WRITING"))
    return {
        name: [_text(writing.find(tag)) for writing in writings] for name, tag in FIELDS.items()
    }


def _text(field: Element | None) -> str | None:
    return None if field is None else "".join(map(str, field.itertext()))


def _refuse_damaged(others: Iterable[Path]) -> None:
    """Refuse a file that is named .xml but holds no tag, as a failed download may."""
    for file in others:
        if not re.search(rb"<\w+[^<>]*>", read_head(file).replace(b"\0", b"")):
            raise InputError(f"{file}: this is empty, or not XML. Get it again, or remove it.")


def _split_name(file: Path) -> tuple[str, int | None]:
    """Return the id and the chunk that a name such as `train_subject42_3.xml` may hold."""
    match = _CHUNK_NAME.fullmatch(file.stem)
    return (match[1], int(match[2])) if match else (file.stem, None)


def _subject_and_chunk(file: Path, stated_id: str, chunk: int | None) -> tuple[str, int | None]:
    """Return a file's subject and chunk, given those that its ID and its folder state."""
    named_id, number = _split_name(file)
    if chunk is None:  # `user_1.xml` may be all of user_1
        return (named_id, number) if stated_id == named_id else (stated_id or file.stem, None)
    is_in_name = number == chunk and stated_id in ("", file.stem)
    return named_id if is_in_name else stated_id or file.stem, chunk


def _parse_all(
    files: Sequence[Path], encoding: str | None
) -> tuple[list[str], pl.DataFrame, list[str]]:
    """Return each file's ID, the posts of all, and the names of the files that were repaired."""
    batches: dict[int, dict[int, Path]] = defaultdict(dict)
    for number, end in enumerate(accumulate(map(size_of, files))):
        batches[end // _BATCH_BYTES][number] = files[number]
    with ThreadPoolExecutor(min(_MOST_THREADS, pl.thread_pool_size())) as threads:
        ids, frames, repaired = zip(
            *threads.map(partial(_parse_batch, encoding=encoding), batches.values()), strict=True
        )
    return [*chain(*ids)], pl.concat(frames), [*chain(*repaired)]


def _parse_batch(
    files: Mapping[int, Path], encoding: str | None
) -> tuple[list[str], pl.DataFrame, list[str]]:
    ids, repaired = [], []
    columns: dict[str, list[Any]] = defaultdict(list)
    for number, file in files.items():
        individual = parse(file, encoding)
        ids.append(individual.id)
        if individual.was_repaired:
            repaired.append(file.name)
        for name, values in individual.columns.items():
            columns[name] += values
        columns["file"] += [number] * len(individual.columns["date"])
    raw = pl.DataFrame(columns, {**dict.fromkeys(FIELDS, pl.String), "file": pl.UInt32})
    gone = pl.sum_horizontal(is_gone(pl.lit(raw[name])) for name in ("title", "body")).alias("gone")
    return ids, from_reddit(raw).with_columns(raw["date"], gone), repaired


def _timelines(
    files: Sequence[Path], ids: Sequence[str]
) -> tuple[list[Timeline], list[int], list[set[int]]]:
    """Return the timelines, each file's timeline, and the chunks that each chunked one has."""
    timelines: list[Timeline] = []
    chunked: dict[tuple[str, Path], tuple[int, dict[int, Path]]] = {}
    owners = []
    for file, stated_id in zip(files, ids, strict=True):
        folder, turn = place_of(file)
        subject, chunk = _subject_and_chunk(file, stated_id, turn)
        owner = len(timelines)
        if chunk is not None:
            owner, chunks = chunked.setdefault((subject, folder), (owner, {}))
            if chunks.setdefault(chunk, file) is not file:
                raise InputError(
                    f"{chunks[chunk]} and {file} are both chunk {chunk} of the subject "
                    f"{subject!r}. Remove one."
                )
        if owner == len(timelines):
            timelines.append(Timeline(subject, folder, file))
        owners.append(owner)
    return timelines, owners, [set(chunks) for _, chunks in chunked.values()]


def _notes_on_chunks(chunks: Sequence[set[int]]) -> list[str]:
    found, notes = set[int]().union(*chunks), []
    if 0 < len(found) < CHUNKS:
        numbers = ", ".join(map(str, sorted(found)))
        notes.append(f"Of the {CHUNKS} chunks, only these are here: {numbers}.")
    if lacking := sum(own != found for own in chunks):
        notes.append(f"A chunk that others have is missing for {counted(lacking, 'subject')}.")
    return notes
