"""Tell which of an export's authors is the participant who donated it."""

import unicodedata
from collections.abc import Sequence

from earlyrisk.errors import InputError, examples
from earlyrisk.readers.bundle import Bundle
from earlyrisk.readers.exports.export import Export
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.plain import table_in
from earlyrisk.readers.table import read_table


def declared_authors(bundle: Bundle, options: ReadOptions) -> dict[str, list[str]]:
    """Return the names that the column `author` of subjects.csv gives each participant."""
    file = table_in(bundle.root, "subjects")
    table = read_table(file, options) if file else None
    if table is None or table.named("author") in ([], table.named("subject")):
        return {}
    declared: dict[str, list[str]] = {}
    for subject, names in zip(table.subjects(), table.text("author"), strict=True):
        declared.setdefault(subject, []).extend(filter(str.strip, names.split("|")))
    return declared


def donor_ids(export: Export, participant: str, names: Sequence[str]) -> list[str]:
    """Return the donor's id, or none if no one wrote. `names` are what the user calls them."""
    if export.donor is not None:
        return [export.donor]
    authors = export.messages["author"].value_counts(name="n").sort("n", "author", descending=True)
    spellings = {one: (one, export.shown_as.get(one, one)) for one in authors["author"]}
    wanted = set(map(_plain, names))
    found = [one for one, known in spellings.items() if wanted.intersection(map(_plain, known))]
    if len(found) == 1 or not spellings:
        return found
    candidates = [
        one if shown == one else f"{shown} ({one})"
        for one, shown in map(spellings.__getitem__, found or spellings)
    ]
    fault = (
        f"several authors go by {examples(names)}"
        if found
        else f"no author goes by {examples(names)}"
        if names
        else "the export does not say who made it"
    )
    raise InputError(
        f"{export.file}: {fault}. Which of {examples(candidates, 12)} is the participant "
        f"{participant!r}? Name one in the column 'author' of subjects.csv, or with --author. "
        "--all-authors reads everyone."
    )


def _plain(name: str) -> str:
    """Return a name regardless of case, spacing, invisible marks and a phone number's hyphens."""
    letters = unicodedata.normalize("NFKC", name).casefold()
    return "".join(
        one
        for one in letters
        if unicodedata.category(one) not in ("Cf", "Zs", "Pd") and one not in "~@()"
    )
