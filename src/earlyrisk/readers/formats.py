"""Tell what format DATA is in, and hand it to that format's reader."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from earlyrisk._utils.errors import InputError
from earlyrisk.readers import journal, plain
from earlyrisk.readers.archives import Bundle, can_open, is_zip
from earlyrisk.readers.compression import COMPRESSIONS, plain_name_of
from earlyrisk.readers.contents import Contents
from earlyrisk.readers.exports import dumps, reddit, study
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.plain import check_one_place, has_subjects, table_in, tables_in, unwrapped
from earlyrisk.readers.releases import erisk, mentalriskes, threads
from earlyrisk.readers.releases.gold import gold_files
from earlyrisk.readers.table.loading import format_of


@dataclass(frozen=True)
class Reader:
    """One format that DATA may be in."""

    #: Reads DATA, or quickly returns None if it is in another format.
    read: Callable[[Bundle, ReadOptions], Contents | None]
    #: How the names of its files end, in lower case. `files_in` is asked only where some do.
    suffixes: tuple[str, ...] = ()
    #: Finds files in this format, so that a folder with posts in two formats can be refused.
    files_in: Callable[[Bundle], Iterable[Path]] = lambda bundle: ()
    #: What stands before the name of such a file in that refusal.
    name: str = "the file"
    #: Whether participants give such files. One study may mix these formats.
    is_donated: bool = False


#: The first reader that knows a format reads it.
READERS = [
    Reader(journal.read),
    Reader(erisk.read, (".xml",), erisk.files_in, "the release in XML with"),
    Reader(threads.read, (".json",), threads.files_in, "the release in JSON with"),
    Reader(mentalriskes.read, (".json",), mentalriskes.files_in, "the release in JSON with"),
    Reader(study.read, study.SUFFIXES, study.files_in, "the export", is_donated=True),
    Reader(dumps.read, dumps.SUFFIXES, dumps.files_in, "the dump", is_donated=True),
    Reader(mentalriskes.read_without_ids, (".json",)),
    Reader(plain.read),
]


def contents_in(path: Path, options: ReadOptions) -> Contents:
    """Read a file, folder or zip with the reader of its format."""
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder. Check the path.")
    table = _table_of_posts(path, options)
    bundle = Bundle(path)
    check_one_place(path, "posts", _places_of_posts(bundle, table))
    for read in [plain.read] if table else [reader.read for reader in READERS]:
        if (contents := read(bundle, options)) is not None:
            return contents
    raise InputError(
        f"{path}: this holds no posts.csv or other table named posts, and no campaign release or "
        "export that is known. Rename the table of posts, or give its own path."
    )


def is_plain(path: Path, options: ReadOptions) -> bool:
    """Whether it is a table of posts, or holds one and no other posts."""
    table = _table_of_posts(path, options)
    return table is not None and len(_places_of_posts(Bundle(path), table)) < 2


def check_not_input(output: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse to write a file that is part of the input."""
    if is_input(output, inputs):
        raise InputError(f"{output} is part of the input, and would be replaced. Name another.")


def is_input(file: Path, inputs: Iterable[Path | None]) -> bool:
    """Whether reading any of `inputs` may open this file."""
    sources = (source for path in inputs if path for source in source_files(path))
    return file.is_file() and any(map(file.samefile, sources))


def source_files(path: Path) -> list[Path]:
    """Return the files on disk that `read` may open."""
    if not path.exists():
        return []
    path = unwrapped(path)
    files = [path]
    files += [file for stem in ("posts", "labels", "subjects") for file in tables_in(path, stem)]
    if not is_plain(path, ReadOptions()):
        bundle = Bundle(path)
        files += bundle.ending(*_suffixes_but_csv(), *COMPRESSIONS)
        files += [*reddit.files_in(bundle), *gold_files(bundle)]
        files += {folder for file in bundle.files for folder in file.parents if is_zip(folder)}
    return [file for file in files if file.is_file()]


def _suffixes_but_csv() -> tuple[str, ...]:
    """Return the readers' suffixes. A CSV file is a plain table unless its header is Reddit's."""
    return tuple({suffix for reader in READERS for suffix in reader.suffixes} - {".csv"})


def _table_of_posts(path: Path, options: ReadOptions) -> Path | None:
    """Return DATA itself or its table named posts, unless that may be of another format."""
    may_be_other = plain_name_of(path).lower().endswith(_suffixes_but_csv())
    if path.is_file() and format_of(path) and not may_be_other:
        return None if reddit.is_own_export(path, options.columns) else path
    table = table_in(path, "posts")
    if table is None or reddit.is_own_export(table, options.columns):
        return None
    if options.authors or options.all_authors:
        return None if dumps.is_dump(table, is_expected=bool(options.authors)) else table
    return None if dumps.is_dump_named_posts(table, is_labelled=has_subjects(path)) else table


def _places_of_posts(bundle: Bundle, table: Path | None) -> list[str]:
    """Name a file of each format that holds posts in a folder or a zip.

    Exports and dumps count only beside a table or a release. Alone they may make up one study,
    which their own reader checks.
    """
    if bundle.is_one_file:
        return []
    found = {}
    if table:
        found["the table"] = table
        suffixes = (".zip", ".csv", *_suffixes_but_csv(), *COMPRESSIONS)
        bundle = _BesideTable(bundle.root, table, suffixes)
    for reader in sorted(READERS, key=lambda reader: reader.is_donated):
        if found or not reader.is_donated:
            with suppress(InputError):  # a damaged file is a fault only if it is to be read
                for file in islice(reader.files_in(bundle), 1):
                    found.setdefault(reader.name, file)
    return [f"{name} {bundle.name_of(file)!r}" for name, file in found.items()]


@dataclass(frozen=True, eq=False)
class _BesideTable(Bundle):
    """The files beside a table of posts that may hold other posts, and can be opened.

    A study's folder holds all sorts of things, so a damaged zip or a locked subfolder is passed
    over. So are pictures, of which there may be very many.
    """

    table: Path
    suffixes: tuple[str, ...]

    def _is_wanted(self, name: str) -> bool:
        may_hold_posts = name.lower().endswith(self.suffixes) or "." not in name  # as a dump may
        return may_hold_posts and super()._is_wanted(name)

    def _unzipped(self, path: Path) -> list[Path]:
        with suppress(InputError, OSError):
            files = (file for file in super()._unzipped(path) if self._is_wanted(file.name))
            return [file for file in files if file != self.table and can_open(file)]
        return []

    def _on_error(self, error: OSError) -> None:
        """Pass over what cannot be listed."""
