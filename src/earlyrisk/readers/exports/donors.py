"""Tell which of the authors in a participant's exports is the participant."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NoReturn

import polars as pl

from earlyrisk._utils.errors import InputError, examples
from earlyrisk.data.read_report import ReadReport
from earlyrisk.readers.exports.export import Export

HOW_TO_NAME = (
    "Name one in the column 'author' of subjects.csv, or with --author. --all-authors reads "
    "everyone."
)


@dataclass
class Donor:
    """One participant's exports, less the messages of those who cannot be the participant."""

    subject: str
    #: What the user calls them.
    names: Sequence[str]
    #: Whether the names are theirs alone. Those of --author may be any participant's.
    are_own_names: bool
    #: By export, its authors, from the one who wrote most.
    authors: dict[Export, list[str]] = field(default_factory=dict)
    messages_seen: int = 0

    def add(self, export: Export) -> None:
        counts = export.messages["author"].value_counts(name="n")
        authors = counts.sort("n", "author", descending=[True, False])["author"].to_list()
        stated = [one.donor for one in (export, *self.authors) if one.platform == export.platform]
        possible = {*stated, *self._by_id(authors), *self._by_name(export, authors)} - {None}
        narrowed = replace(export, messages=_compacted(_written_by(export, possible)))
        self.authors[narrowed] = authors
        self.messages_seen += len(export.messages)

    def ids(self) -> dict[Export, list[str]]:
        """Return the participant's ids for each export: none where they are not found."""
        ids: dict[Export, list[str]] = {}
        for exports in self._comparable():
            ids |= dict.fromkeys(exports, self._ids_in(exports))
        return ids

    def names_found(self) -> set[str]:
        """Return those of the names that the participant goes by in some export."""
        found = {
            _plain(spelling)
            for export, ids in self.ids().items()
            for one in ids
            for spelling in (one, export.shown_as.get(one, one))
        }
        return {name for name in self.names if _plain(name) in found}

    def absences(self, misspelt: Collection[str]) -> Iterator[Export]:
        """Yield the chats in which they never wrote. Refuse where a name may be at fault."""
        ids = self.ids()
        platforms = {export.platform for export in ids if ids[export]}
        for export, authors in self.authors.items():
            if authors and export.donor is None and not set(ids[export]).intersection(authors):
                if export.platform not in platforms and (misspelt or not self.names_found()):
                    unknown = f"no author goes by {examples(misspelt or self.names)}"
                    fault = unknown if self.names else "the export does not say who made it"
                    self._refuse([export], fault, authors)
                yield export

    def _comparable(self) -> Iterator[list[Export]]:
        """Group the exports in which one id is one person.

        Of the names of --author, only one is the participant's: a chat in which they never wrote
        may hold another participant.
        """
        platforms: dict[str, list[Export]] = {}
        for export in self.authors:
            if export.has_global_ids or (export.donor is None and not self.are_own_names):
                platforms.setdefault(export.platform, []).append(export)
            else:
                yield [export]
        yield from platforms.values()

    def _ids_in(self, exports: list[Export]) -> list[str]:
        """The export's own word comes first, then an id that the user gives, then a name."""
        stated = [export.donor for export in exports if export.donor is not None]
        given = [one for export in exports for one in self._by_id(self.authors[export])]
        named = [one for export in exports for one in self._by_name(export, self.authors[export])]
        if self.are_own_names and exports[0].has_global_ids:
            listed = {*given, *self._by_id(stated)}
            if listed and listed.issuperset(stated):  # one person may have two accounts
                return sorted(listed)
        found = list(dict.fromkeys(stated or given or named))
        if len(found) > 1 and stated:
            raise InputError(
                f"{exports[0].file}: the participant {self.subject!r} has exports of several "
                f"{exports[0].platform} accounts, {examples(found)}. Give each person a subfolder "
                "of their own or, if all are one person's, list them in the column 'author' of "
                "subjects.csv, parted by |."
            )
        if len(found) > 1:
            self._refuse(exports, f"several authors go by {examples(self.names)}", found)
        return found

    def _by_id(self, authors: list[str]) -> list[str]:
        """Where two ids differ only in how they are written, the very spelling decides."""
        wanted = set(map(_plain, self.names))
        alike = [one for one in authors if _plain(one) in wanted] if wanted else []
        exact = {_plain(one) for one in alike if one in self.names}
        return [one for one in alike if one in self.names or _plain(one) not in exact]

    def _by_name(self, export: Export, authors: list[str]) -> list[str]:
        wanted = set(map(_plain, self.names))
        shown = export.shown_as if wanted else {}
        return [one for one in authors if one in shown and _plain(shown[one]) in wanted]

    def _refuse(self, exports: list[Export], fault: str, ids: list[str]) -> NoReturn:
        shown = {one: name for export in exports for one, name in export.shown_as.items()}
        # A message cuts each example short, and the id must stay whole.
        candidates = (f"{shown[one][:20]} ({one})" if one in shown else one for one in ids)
        raise InputError(
            f"{exports[0].file}: {fault}. Which of {examples(candidates, 12)} is the participant "
            f"{self.subject!r}? {HOW_TO_NAME}"
        )


def find_donors(donors: Sequence[Donor]) -> tuple[list[tuple[str, Export]], ReadReport]:
    """Return each export, with its participant's id and their own messages alone."""
    ids = [(donor, export, own) for donor in donors for export, own in donor.ids().items()]
    shared = [donor for donor in donors if not donor.are_own_names]
    found = {name for donor in shared for name in donor.names_found()}
    unused = [name for name in shared[0].names if name not in found] if shared else []
    absences, refusals = [], {}
    for donor in donors:
        own_unused = sorted(set(donor.names) - donor.names_found())
        try:
            chats = list(donor.absences(own_unused if donor.are_own_names else unused))
        except InputError as error:
            refusals[donor.subject] = error
        else:
            absences += [f"{donor.subject}: {chat.file.name}" for chat in chats]
    if refusals:  # all at once, or the user would read the whole study again for each
        first, *more = refusals
        also = f" {len(more)} more participant(s) need a name too: {examples(more, 100)}."
        raise InputError(f"{refusals[first]}{also * bool(more)}")
    givers = defaultdict(set)
    for donor, export, own in ids:
        for one in own if export.has_global_ids else ():
            givers[export.platform, one].add(donor.subject)
    twins = sorted({subject for group in givers.values() if len(group) > 1 for subject in group})
    notes = [
        note.format(len(cases), examples(cases))
        for cases, note in (
            (absences, "In {} chat(s) the participant never wrote, or has another name: {}."),
            (unused, "{} name(s) given with --author are no donor's: {}."),
            (twins, "{} participants share an account, and may be one person: {}."),
        )
        if cases
    ]
    kept = [
        (donor.subject, replace(export, messages=_written_by(export, own)))
        for donor, export, own in ids
    ]
    others = sum(donor.messages_seen for donor in donors) - sum(
        len(one.messages) for _, one in kept
    )
    return kept, ReadReport(
        skipped=Counter({"other people's messages": others}), notes=tuple(notes)
    )


def _written_by(export: Export, ids: Collection[str | None]) -> pl.DataFrame:
    return export.messages.filter(
        pl.col("author").is_in(pl.Series(list(ids), dtype=pl.String).implode())
    )


def _compacted(frame: pl.DataFrame) -> pl.DataFrame:
    """Return a copy. A filtered frame's strings are views, which keep everyone's text alive."""
    packed = frame.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest())
    return pl.read_ipc_stream(packed.getvalue())


def _plain(name: str) -> str:
    """Return a name regardless of case, spacing, invisible marks and a phone number's signs."""
    letters = "".join(
        one
        for one in unicodedata.normalize("NFKC", name).casefold()
        if unicodedata.category(one) not in ("Cf", "Zs", "Pd") and one not in "~@()+"
    )
    return re.sub(r"^user(?=\d+$)", "", letters) or name
