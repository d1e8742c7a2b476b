"""Tell what format DATA is in, and hand it to that format's reader."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from earlyrisk.errors import InputError
from earlyrisk.readers import plain
from earlyrisk.readers.archives import is_zip
from earlyrisk.readers.bundle import Bundle
from earlyrisk.readers.compression import COMPRESSIONS, plain_name_of
from earlyrisk.readers.contents import Contents, Reader
from earlyrisk.readers.exports import reddit
from earlyrisk.readers.exports.dump_lines import is_dump, is_dump_named_posts
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.plain import has_subjects, table_in, unwrapped
from earlyrisk.readers.table import format_of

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
    for reader in [plain.read] if is_plain(path, options) else _readers():
        if (contents := reader(bundle, options)) is not None:
            return contents
    raise InputError(
        f"{path}: this holds no posts.csv or other table named posts, and no campaign release or "
        "export that is known. Rename the table of posts, or give its own path."
    )


def is_plain(path: Path, options: ReadOptions) -> bool:
    """Whether it can only be a plain cohort. Its folder may hold anything else, such as exports."""
    if path.is_file() and format_of(path) and not plain_name_of(path).lower().endswith(_SUFFIXES):
        return not reddit.is_own(path, options.columns)
    table = table_in(path, "posts")
    if table is None or reddit.is_own(table, options.columns):
        return False
    if options.authors or options.all_authors:
        return not is_dump(table, is_expected=bool(options.authors))
    return not is_dump_named_posts(table, is_labelled=has_subjects(path))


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
    files = [path, *(table_in(path, stem) for stem in ("posts", "labels", "subjects"))]
    if not is_plain(path, ReadOptions()):
        from earlyrisk.readers.releases.gold_files import gold_files

        bundle = Bundle(path)
        files += bundle.ending(*_SUFFIXES, *COMPRESSIONS)
        files += [*filter(reddit.is_own, bundle.ending(".csv")), *gold_files(bundle)]
        files += {one for file in bundle.files for one in file.parents if is_zip(one)}
    return [file for file in files if file and file.is_file()]
