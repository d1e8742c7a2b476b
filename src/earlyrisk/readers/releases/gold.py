"""Find a release's gold files, read them, and say what their classes mean."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import islice
from pathlib import Path

import polars as pl

from earlyrisk._utils.errors import InputError, counted, examples
from earlyrisk.data.columns.label_options import LabelOptions
from earlyrisk.data.columns.names import likeness_to_header, plain_name
from earlyrisk.data.columns.table import Table, as_numbers
from earlyrisk.data.targets import class_key
from earlyrisk.metrics.tasks.task import Task
from earlyrisk.readers.archives import Bundle, is_file, is_system_file
from earlyrisk.readers.contents import Gold
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.releases.subjects import surroundings, whole_path
from earlyrisk.readers.table.encoding import as_utf8
from earlyrisk.readers.table.loading import read_table

SUFFIXES = (".txt", ".csv", ".tsv")
_SUBTASK = re.compile(r"task\d+[a-d]?$")

#: The classes of MentalRiskES's tasks.
STANCES = ("suffer+in favour", "suffer+against", "suffer+other", "control")
SHARES = ("suffer_in_favour", "suffer_against", "suffer_other", "control")
DISORDERS = ("depression", "anxiety", "none")
TYPES = ("betting", "onlinegaming", "trading", "lootboxes")

_OF_SHARES = LabelOptions(SHARES, SHARES[:3], "classes")
#: Every subject has a type of gambling. Two are called positive only because a target needs
#: classes that alert and classes that do not.
OF_TYPES = LabelOptions(positive=TYPES[:2], kind="classes", known=TYPES)
_MEANINGS = (
    LabelOptions(positive=STANCES[:3], kind="classes", known=STANCES),
    LabelOptions(positive=DISORDERS[:2], kind="classes", known=DISORDERS),
    OF_TYPES,
)
_CLASSES = {class_key(name) for name in (*STANCES, *DISORDERS, *TYPES)}
_CONTEXTS = {"addiction", "emergency", "family", "work", "social", "other", "none"}
#: Columns by which MentalRiskES's stand-alone corpus is known.
_OF_THE_CORPUS = {"bs", "bc"}


def read(file: Path, options: ReadOptions) -> Gold | None:
    """Read a campaign's gold file. Return None for an ordinary table of labels."""
    if file.suffix.lower() not in SUFFIXES or not is_file(file):
        return None
    if pairs := _without_header(file, options):
        return _with_meaning(pairs, options)
    table = _renamed(read_table(file, options))
    names = set(table.frame.columns) - _CONTEXTS
    is_gold = names > set(SHARES) or names > _OF_THE_CORPUS
    if names >= {"subject", "label"} and not is_gold:
        has_stances = table.text("label").str.contains(r"(?i)^suffer\+").any()
        is_so_named = re.search(r"(?i)gold|truth|\.txt$", file.name) is not None
        is_gold = has_stances or (is_so_named and len(names) == 2)
    return _with_meaning(table, options) if is_gold else None


def parse(file: Path, options: ReadOptions) -> Gold:
    """Read a file that is known to be gold. Its table has the column subject."""
    table = _without_header(file, options) or _renamed(
        read_table(file, ReadOptions(encoding=options.encoding))
    )
    if "subject" not in table.frame.columns:
        raise InputError(
            f"{file}: this is named as a gold file, but does not list subjects and their labels. "
            "Remove it, or name the right file with --labels."
        )
    return _with_meaning(table, options)


def gold_files(bundle: Bundle) -> list[Path]:
    """Return the files named as gold files in DATA or, if it has none, beside it."""
    files = list(filter(_is_named_as_gold, bundle.files))
    for folder in surroundings(whole_path(bundle.root)):
        if not files:
            near = [*folder.glob("*"), *folder.glob("[gG][oO][lL][dD]*/*")]
            files = sorted(
                file
                for file in near
                if _is_named_as_gold(file) and file.is_file() and not is_system_file(file.name)
            )
    return files


def gold_by_subtask(bundle: Bundle, task: Task | None) -> dict[str, list[Path]]:
    """Group the gold files by how their names end, as in "task2a".

    If the task names its gold file, only that one is kept.
    """
    files, by_subtask = gold_files(bundle), defaultdict(list)
    for file in files:
        match = _SUBTASK.search(_plain(file.stem))
        by_subtask[match[0] if match else ""].append(file)
    if not (task and task.gold and files):
        return by_subtask
    named = [file for file in files if _plain(file.stem).endswith(_plain(task.gold))]
    if not (named or "" in by_subtask):
        raise InputError(
            f"{bundle.root}: the task's gold file has a name that ends in {task.gold!r}, and those "
            f"here are {examples((file.name for file in files), 12)}. Check --task, or name the "
            "file with --labels."
        )
    return {"": named or by_subtask[""]}


def _is_named_as_gold(file: Path) -> bool:
    name = file.name.lower()
    is_gold = re.search("gold|truth|label", name) and not re.search("readme|writings", name)
    return bool(is_gold) and name.endswith(SUFFIXES)


def _plain(name: str) -> str:
    return re.sub(r"gold|[\W_]", "", name.lower())


def _without_header(file: Path, options: ReadOptions) -> Table | None:
    """Read lines of a subject and a label. Return None if the file has a header."""
    lines = enumerate(as_utf8(file, options.encoding).decode().splitlines(), 1)
    rows = {number: line.strip() for number, line in lines if line.strip(',;" \t')}
    first = next(iter(rows.values()), "")
    separator = next((mark for mark in ";,|" if mark in first), None)

    def pair(line: str) -> list[str]:
        gap = r"\t\s*" if "\t" in line else r"\s+"  # beside a tab, an id may hold a space
        cells = line.split(separator) if separator else re.split(gap, line, maxsplit=1)
        return [cell.strip('" \t') for cell in cells]

    label = class_key(pair(first)[1]) if len(pair(first)) == 2 else ""
    if not (label in _CLASSES or re.fullmatch(r"\d+(?:[.,]\d+)?", label)):
        return None
    heads = (re.split("[,;|\t]", line.replace('"', "")) for line in islice(rows.values(), 50))
    # A title such as "Wave 2" looks like a subject and a label, but has a header below it.
    if any(likeness_to_header(cells, {}) for cells in heads):
        return None
    pairs = [pair(line) for line in rows.values()]
    for number, cells in zip(rows, pairs, strict=True):
        if len(cells) != 2:
            raise InputError(
                f"{file}, row {number}: this row has {counted(len(cells), 'field')}. Give a "
                "subject and their label on each line."
            )
    frame = pl.DataFrame(pairs, ["subject", "label"], orient="row")
    return Table(frame, str(file), pl.Series(list(rows)))


def _renamed(table: Table) -> Table:
    """Give the columns the names that they have in most years."""
    names = {column: plain_name(column) for column in table.frame.columns}
    if len(names) == 2:
        names |= {column: "label" for column, name in names.items() if name in ("risk", "type")}
    names |= {found[0]: ours for ours in ("subject", "label") if (found := table.named(ours))}
    if len(set(names.values())) < len(names):
        return table
    return Table(table.frame.rename(names), table.source, table.rows)


def _with_meaning(table: Table, options: ReadOptions) -> Gold:
    """Add the options for a campaign's classes, if the labels are such classes."""
    if _OF_THE_CORPUS.issubset(table.frame.columns):
        table = replace(table, frame=_as_in_the_campaign(table.frame, options))
    if "label" not in table.frame.columns:
        return Gold(table, _OF_SHARES) if set(SHARES).issubset(table.frame.columns) else Gold(table)
    found = {class_key(label) for label in table.text("label").unique()} - {""}
    meanings = (meaning for meaning in _MEANINGS if found <= set(map(class_key, meaning.known)))
    return Gold(table, next(meanings, LabelOptions()))


def _as_in_the_campaign(corpus: pl.DataFrame, options: ReadOptions) -> pl.DataFrame:
    """Give MentalRiskES's stand-alone corpus the columns of a subtask's gold file.

    Without a task, the subtask is a.
    """
    subtask = ((options.task and options.task.gold) or "a")[-1]
    own = dict(zip(SHARES, ("rsf", "rsa", "rso", "rc"), strict=True))
    if subtask not in "cd" or not set(own.values()) <= set(corpus.columns):
        is_share = subtask == "b" and "rbs" in corpus.columns
        return corpus.with_columns(label="rbs" if is_share else "bs")
    if subtask == "d":
        return corpus.with_columns(**own)
    # A class is the largest stance of those who suffer, even where the share of control is larger.
    stances = pl.concat_list(as_numbers(corpus[name]) for name in ("rsf", "rsa", "rso"))
    place = pl.when(stances.list.sum().round(9) >= 0.5).then(stances.list.arg_max()).otherwise(3)
    return corpus.with_columns(label=pl.lit(pl.Series(STANCES)).gather(place))
