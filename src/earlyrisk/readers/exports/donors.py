"""Tell which of the authors in a participant's exports is the participant."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NoReturn

import polars as pl

from earlyrisk._utils.errors import InputError, counted, examples
from earlyrisk.data.read_report import ReadReport
from earlyrisk.readers.exports.export import Export
from earlyrisk.readers.frames import compacted

HOW_TO_NAME = (
    "Name one in the column 'author' of subjects.csv, or with --author. --all-authors reads "
    "everyone."
)


@dataclass
class Donor:
    """One participant's exports, less the messages of those who cannot be the participant."""

    subject: str
    #: The names or ids that the user gave for the participant.
    names: Sequence[str]
    #: Whether the names are theirs alone. Those of --author may be any participant's.
    are_own_names: bool
    #: Each export's authors, starting with the one who wrote most.
    authors: dict[Export, list[str]] = field(default_factory=dict)
    messages_seen: int = 0

    def add(self, export: Export) -> None:
        """Add an export, and keep only the messages of authors who may be the participant."""
        counts = export.messages["author"].value_counts(name="n")
        authors = counts.sort("n", "author", descending=[True, False])["author"].to_list()
        stated = [
            other.donor for other in (export, *self.authors) if other.platform == export.platform
        ]
        possible = {*stated, *self._by_id(authors), *self._by_name(export, authors)} - {None}
        narrowed = replace(export, messages=compacted(_written_by(export, possible)))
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
            _normalised(spelling)
            for export, ids in self.ids().items()
            for author in ids
            for spelling in (author, export.shown_as.get(author, author))
        }
        return {name for name in self.names if _normalised(name) in found}

    def absences(self, misspelt: Collection[str]) -> Iterator[Export]:
        """Yield the chats in which the participant never wrote.

        Refuse if the likelier cause is a missing or misspelt name.
        """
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
        """Return the participant's ids in exports whose ids are comparable.

        The id that an export states comes first, then an id that the user gave, and then a name.
        """
        stated = [export.donor for export in exports if export.donor is not None]
        given = [author for export in exports for author in self._by_id(self.authors[export])]
        named = [
            author for export in exports for author in self._by_name(export, self.authors[export])
        ]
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
        """Return the authors whose id the user gave. Among lookalikes, an exact match wins."""
        wanted = set(map(_normalised, self.names))
        alike = [author for author in authors if _normalised(author) in wanted] if wanted else []
        exact = {_normalised(author) for author in alike if author in self.names}
        return [
            author for author in alike if author in self.names or _normalised(author) not in exact
        ]

    def _by_name(self, export: Export, authors: list[str]) -> list[str]:
        """Return the authors who are shown under a name that the user gave."""
        wanted = set(map(_normalised, self.names))
        shown = export.shown_as if wanted else {}
        return [
            author for author in authors if author in shown and _normalised(shown[author]) in wanted
        ]

    def _refuse(self, exports: list[Export], fault: str, ids: list[str]) -> NoReturn:
        shown = {author: name for export in exports for author, name in export.shown_as.items()}
        # A message cuts each example short, and the id must stay whole.
        candidates = (
            f"{shown[author][:20]} ({author})" if author in shown else author for author in ids
        )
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
    if refusals:  # Name them all, so that the user need not read the study again for each.
        first, *more = refusals
        message = str(refusals[first])
        if more:
            count = counted(len(more), "more participant")
            message += f" A name is also needed for {count}: {examples(more, 100)}."
        raise InputError(message)
    owners = defaultdict(set)
    for donor, export, own in ids:
        for author in own if export.has_global_ids else ():
            owners[export.platform, author].add(donor.subject)
    sharing = sorted({subject for group in owners.values() if len(group) > 1 for subject in group})
    notes = [
        note.format(counted(len(cases), noun), examples(cases))
        for cases, noun, note in (
            (absences, "chat", "In {} the participant never wrote, or has another name: {}."),
            (unused, "name", "No donor goes by {} given with --author: {}."),
            (sharing, "participant", "{} share an account, and may be one person: {}."),
        )
        if cases
    ]
    kept = [
        (donor.subject, replace(export, messages=_written_by(export, own)))
        for donor, export, own in ids
    ]
    seen = sum(donor.messages_seen for donor in donors)
    others = seen - sum(len(export.messages) for _, export in kept)
    return kept, ReadReport(
        skipped=Counter({"other people's messages": others}), notes=tuple(notes)
    )


def _written_by(export: Export, ids: Collection[str | None]) -> pl.DataFrame:
    return export.messages.filter(
        pl.col("author").is_in(pl.Series(list(ids), dtype=pl.String).implode())
    )


def _normalised(name: str) -> str:
    """Return a name without case, spacing, invisible marks or a phone number's signs."""
    letters = "".join(
        letter
        for letter in unicodedata.normalize("NFKC", name).casefold()
        if unicodedata.category(letter) not in ("Cf", "Zs", "Pd") and letter not in "~@()+"
    )
    return re.sub(r"^user(?=\d+$)", "", letters) or name
