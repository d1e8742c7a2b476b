"""Whose each export is, and what subjects.csv says of them."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NoReturn

import polars as pl

from earlyrisk._utils.errors import InputError, examples
from earlyrisk.data.columns.table import BLANKS, Table
from earlyrisk.data.columns.zones import from_local
from earlyrisk.readers.archives import Bundle, is_system_file, is_zip
from earlyrisk.readers.compression import COMPRESSIONS
from earlyrisk.readers.exports.donors import Donor
from earlyrisk.readers.exports.export import Export
from earlyrisk.readers.exports.whatsapp import reader as whatsapp
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.plain import is_about_subjects, is_readme, table_in
from earlyrisk.readers.table.loading import FORMATS, read_table

_NAMED_BY_A_PLATFORM = re.compile(r"(?:ChatExport_|DataExport_|instagram-.+-)\d{4}-\d\d-\d\d")


@dataclass(frozen=True)
class Participants:
    """The participants of a study: one for each subfolder, as subjects.csv describes them."""

    bundle: Bundle
    options: ReadOptions

    def subfolder_of(self, root: Path) -> str | None:
        """Return the id that an export's subfolder gives, or None if it starts at DATA itself."""
        inside = root.parts[len(self._top.parts) :]
        return _name(self._top / inside[0]) if inside else None

    @property
    def sole(self) -> str:
        """The participant's id where DATA is itself one export."""
        return _name(self.bundle.root.resolve())

    @property
    def subfolders(self) -> set[str]:
        """The ids that the study's subfolders and zips give."""
        depth = len(self._top.parts)
        names = {file.parts[depth] for file in self.bundle.files if len(file.parts) > depth + 1}
        if self._top.is_dir():  # An empty subfolder is not among the files.
            names |= {
                entry.name for entry in self._top.iterdir() if entry.is_dir() or is_zip(entry)
            }
        return {_name(self._top / name) for name in names if not is_system_file(name)}

    @property
    def have_authors(self) -> bool:
        """Whether the table of subjects names the author of any subfolder, as in a study."""
        return bool(self._authors) and not self.subfolders.isdisjoint(self._authors)

    def refuse_loose(self, file: Path) -> NoReturn:
        """Refuse an export that lies in no participant's subfolder."""
        raise InputError(
            f"{self.bundle.root}: each subfolder is one participant, and {examples([file.name])} "
            "is in none. Move it into its participant's. If all is one person's, put this folder "
            "in another, and give that."
        )

    def check_depth(self, root: Path) -> None:
        """Refuse an export in a study within DATA, whose people would all become one."""
        if folder := next(iter(self._studies_within.intersection(root.parents)), None):
            raise InputError(
                f"{folder}: this has labels or subjects of its own, so it looks like a study and "
                "not one participant. Give it as DATA, unpacked if it is in a zip."
            )

    def unread(self, exports: Collection[Export]) -> list[str]:
        """Return the files that may hold posts, but belong to none of these exports."""
        read = {export.file for export in exports}
        # Files below an export's root belong to that export, with two exceptions. A WhatsApp chat
        # is one file, so its folder is no root; and a .txt file right in a root may be a chat.
        roots = {export.root for export in exports if export.platform != whatsapp.PLATFORM}
        return [
            Path(*file.parts[len(self._top.parts) :]).as_posix()
            for file in self.bundle.ending(*FORMATS, *COMPRESSIONS, ".js")
            if not (file in read or is_about_subjects(file) or is_readme(file))
            if roots.isdisjoint(file.parents[1:] if file.suffix.lower() == ".txt" else file.parents)
        ]

    def is_listed(self, subject: str) -> bool:
        """Whether the table of subjects has this id."""
        return self._table is not None and subject in self._table.subjects()

    def donor(self, subject: str) -> Donor:
        """Return a participant with their names from subjects.csv, or else from --author."""
        own = self._authors.get(subject)
        return Donor(subject, own or self.options.authors, are_own_names=bool(own))

    def timezone(self, subject: str) -> str | None:
        """Return a participant's zone from subjects.csv, or else from --timezone."""
        if self.options.timezone:
            _check_zone(self.options.timezone)
        return self._timezones.get(subject, self.options.timezone)

    @cached_property
    def _top(self) -> Path:
        """DATA or, if that only wraps one folder, the folder."""
        root = self.bundle.root
        depth = len(root.parts)
        names = {file.parts[depth] for file in self.bundle.files if len(file.parts) > depth}
        if len(names) != 1 or (only := root / names.pop()) in self.bundle.files:
            return root
        return only if is_zip(root) or _NAMED_BY_A_PLATFORM.match(only.name) else root

    @cached_property
    def _studies_within(self) -> set[Path]:
        folders = {file.parent for file in self.bundle.ending(*FORMATS) if is_about_subjects(file)}
        within = {folder for folder in folders if folder.parent == self._top}
        return set() if self._top in folders else within

    @cached_property
    def _table(self) -> Table | None:
        file = table_in(self.bundle.root, "subjects")
        return read_table(file, self.options) if file else None

    @cached_property
    def _authors(self) -> dict[str, list[str]]:
        authors: dict[str, list[str]] = {}
        for subject, names in self._cells("author"):
            authors.setdefault(subject, []).extend(filter(None, map(str.strip, names.split("|"))))
        return authors

    @cached_property
    def _timezones(self) -> dict[str, str]:
        zones = dict(self._cells("timezone") or self._cells("time_zone"))
        for subject, zone in zones.items():
            try:
                _check_zone(zone)
            except InputError as error:
                file = table_in(self.bundle.root, "subjects")
                raise InputError(f"{file}, subject {subject!r}: {error}") from None
        return zones

    def _cells(self, column: str) -> list[tuple[str, str]]:
        """Return each subject's cell, if filled. A column `author` may be the subjects' ids."""
        table = self._table
        if table is None or table.named(column) in ([], table.named("subject")):
            return []
        cells = zip(table.subjects(), table.text(column).str.strip_chars(), strict=True)
        # "Na" and "Nan" are names, so only capitals make them blanks.
        blanks = {*map(str.upper, BLANKS), "NaN", "nan"}
        return [(subject, cell) for subject, cell in cells if cell not in blanks]


def _name(path: Path) -> str:
    """Return the id that a file or folder gives, spelt as a table's ids are."""
    name = path.stem if is_zip(path) or path.is_file() else path.name
    return unicodedata.normalize("NFC", name.strip())


def _check_zone(zone: str) -> None:
    """Refuse a time zone that does not exist."""
    from_local(pl.Series([0], dtype=pl.Datetime), zone)
