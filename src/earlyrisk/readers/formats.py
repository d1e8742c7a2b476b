"""Tell what format DATA is in, and hand it to that format's reader."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from earlyrisk._utils.errors import InputError
from earlyrisk.readers import plain
from earlyrisk.readers.archives import Bundle, is_zip
from earlyrisk.readers.compression import COMPRESSIONS, plain_name_of
from earlyrisk.readers.contents import Contents, Reader
from earlyrisk.readers.exports import reddit
from earlyrisk.readers.exports.dumps import is_dump, is_dump_named_posts
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.plain import (
    check_one,
    has_subjects,
    is_about_subjects,
    table_in,
    tables_in,
    unwrapped,
)
from earlyrisk.readers.table.loading import format_of

#: How the files of releases, dumps and chats end. Some tables end so too.
_SUFFIXES = (".xml", ".json", ".jsonl", ".ndjson", ".txt")


def _readers() -> Iterator[Reader]:
    """The first that knows the format reads it, and waits for no later one to be imported."""
    from earlyrisk.readers import journal
    from earlyrisk.readers.releases import erisk, mentalriskes, threads

    yield from (journal.read, erisk.read, threads.read, mentalriskes.read)
    from earlyrisk.readers.exports import dumps, study

    yield from (study.read, dumps.read, mentalriskes.read_without_ids, plain.read)


def contents_in(path: Path, options: ReadOptions) -> Contents:
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder. Check the path.")
    bundle = Bundle(path)
    table = _table_of_posts(path, options)
    check_one(path, "posts", _places_of_posts(bundle, table))
    for reader in [plain.read] if table else _readers():
        if (contents := reader(bundle, options)) is not None:
            return contents
    raise InputError(
        f"{path}: this holds no posts.csv or other table named posts, and no campaign release or "
        "export that is known. Rename the table of posts, or give its own path."
    )


def is_plain(path: Path, options: ReadOptions) -> bool:
    """Whether it is a table of posts, or holds one and no other posts."""
    table = _table_of_posts(path, options)
    return table is not None and len(_places_of_posts(Bundle(path), table)) < 2


def _table_of_posts(path: Path, options: ReadOptions) -> Path | None:
    """Return DATA itself or its table named posts, unless that may be of another format."""
    if path.is_file() and format_of(path) and not plain_name_of(path).lower().endswith(_SUFFIXES):
        return None if reddit.is_own(path, options.columns) else path
    table = table_in(path, "posts")
    if table is None or reddit.is_own(table, options.columns):
        return None
    if options.authors or options.all_authors:
        return None if is_dump(table, is_expected=bool(options.authors)) else table
    return None if is_dump_named_posts(table, is_labelled=has_subjects(path)) else table


def _places_of_posts(bundle: Bundle, table: Path | None) -> list[str]:
    """Name a file of each format that holds posts here, beside any table or release.

    Exports and dumps may make up one study, so their own reader tells whether they do.
    """
    if bundle.is_one_file:
        return []
    if table and all(
        file == table or is_about_subjects(file) for file in bundle.files if _may_hold_posts(file)
    ):
        return []  # as in most folders, and without the import of every reader
    from earlyrisk.readers.exports import dumps, study
    from earlyrisk.readers.releases import erisk as individuals
    from earlyrisk.readers.releases import items, mentalriskes, threads

    layouts = [threads.THREADS, threads.WRITINGS, mentalriskes.layout(ReadOptions())]
    found: dict[str, Iterable[Path]] = {
        "the table": [table] if table else [],
        "the release in XML with": filter(individuals.is_individual, bundle.ending(".xml")),
        "the release in JSON with": items.sampled(bundle, layouts, besides=table),
    }
    firsts = {name: file for name, files in found.items() for file in islice(files, 1)}
    if firsts:
        # A thread in JSON has the fields of a dump.
        of_release = bundle.ending(".json") if "the release in JSON with" in firsts else []
        besides = {*of_release, *firsts.values()}
        found = {
            "the export": (file for file in study.export_files(bundle) if file != table),
            "the dump": dumps.dumps_in(bundle, is_expected=False, besides=besides),
        }
        firsts |= {name: file for name, files in found.items() for file in islice(files, 1)}
    return [f"{name} {bundle.name_of(file)!r}" for name, file in firsts.items()]


def _may_hold_posts(file: Path) -> bool:
    return Path(plain_name_of(file)).suffix.lower() in ("", ".csv", *_SUFFIXES)


def check_not_input(output: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse to write a file that reading any of `inputs` may open."""
    sources = (source for path in inputs if path for source in source_files(path))
    if output.is_file() and any(map(output.samefile, sources)):
        raise InputError(f"{output} is part of the input, and would be replaced. Name another.")


def source_files(path: Path) -> list[Path]:
    """Return the files on disk that `read` may open."""
    if not path.exists():
        return []
    path = unwrapped(path)
    files = [path]
    files += [file for stem in ("posts", "labels", "subjects") for file in tables_in(path, stem)]
    if not is_plain(path, ReadOptions()):
        from earlyrisk.readers.releases.gold import gold_files

        bundle = Bundle(path)
        files += bundle.ending(*_SUFFIXES, *COMPRESSIONS)
        files += [*filter(reddit.is_own, bundle.ending(".csv")), *gold_files(bundle)]
        files += {one for file in bundle.files for one in file.parents if is_zip(one)}
    return [file for file in files if file.is_file()]
