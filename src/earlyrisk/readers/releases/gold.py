"""Read a campaign's gold file, and say what its classes mean."""

import csv
import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from earlyrisk.columns.label_options import LabelOptions
from earlyrisk.columns.table import OTHER_NAMES, Table, as_numbers, plain_name
from earlyrisk.errors import InputError
from earlyrisk.readers.contents import Gold
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.table import as_utf8
from earlyrisk.targets import class_key

log = logging.getLogger(__name__)

STANCES = ("suffer+in favour", "suffer+against", "suffer+other", "control")
SHARES = ("suffer_in_favour", "suffer_against", "suffer_other", "control")
DISORDERS = ("depression", "anxiety", "none")
TYPES = ("betting", "onlinegaming", "trading", "lootboxes")

_OF_SHARES = LabelOptions(SHARES, SHARES[:3], "classes")
#: Everyone has a type, but a target needs classes that alert and ones that do not.
_OF_TYPES = LabelOptions(positive=TYPES[:2], kind="classes", known=TYPES)
_MEANINGS = (
    LabelOptions(positive=STANCES[:3], kind="classes", known=STANCES),
    LabelOptions(positive=DISORDERS[:2], kind="classes", known=DISORDERS),
    _OF_TYPES,
)
_CLASSES = {class_key(name) for name in (*STANCES, *DISORDERS, *TYPES)}
_SUBJECT = {"subject", "nick", *OTHER_NAMES["subject"]}
_CONTEXTS = {"addiction", "emergency", "family", "work", "social", "other", "none"}
_COLUMNS = {"label", "risk", "type", *_CONTEXTS}
#: Columns by which MentalRiskES's stand-alone corpus is known.
_OF_THE_CORPUS = {"bs", "bc"}
_LONGEST_LINE = 10_000
_SUFFIXES = (".txt", ".csv", ".tsv")


def is_named_as_gold(file: Path) -> bool:
    name = file.name.lower()
    is_gold = re.search("gold|truth|label", name) and not re.search("readme|writings", name)
    return bool(is_gold) and name.endswith(_SUFFIXES)


def read(file: Path, options: ReadOptions) -> Gold | None:
    """Return None for an ordinary table of labels."""
    if file.suffix.lower() not in _SUFFIXES or not file.is_file() or options.columns:
        return None
    first = next(_rows(file), (0, [""]))[1]
    names = set(map(plain_name, first))
    if not names & _SUBJECT:
        is_gold = _is_row(first)
    elif file.suffix.lower() == ".txt" or names > set(SHARES) or names > _OF_THE_CORPUS:
        is_gold = True
    else:
        is_gold = names - _SUBJECT <= _COLUMNS and (
            re.search("(?i)gold|truth", file.name) is not None
            or any(row[-1].lower().startswith("suffer+") for _, row in _rows(file))
        )
    return parse(file, options) if is_gold else None


def parse(file: Path, options: ReadOptions) -> Gold:
    """Its table has the columns subject and, unless there are four shares, label."""
    table = _table(file)
    if set(table.frame.columns) >= _OF_THE_CORPUS:
        table = replace(table, frame=_as_in_the_campaign(table.frame, options))
    if "label" not in table.frame.columns:
        return Gold(
            table, _OF_SHARES if set(SHARES) <= set(table.frame.columns) else LabelOptions()
        )
    found = {class_key(label) for label in table.frame["label"].unique() if label}
    meanings = (one for one in _MEANINGS if found <= set(map(class_key, one.known)))
    meaning = next(meanings, LabelOptions())
    if meaning == _OF_TYPES:
        log.warning("%s: everyone has a type, so read the likeliest class, not the alert.", file)
    return Gold(table, meaning)


def _rows(file: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the cells of each line that has any."""
    lines = dict(enumerate(as_utf8(file).decode().splitlines(), 1))
    lines = {number: line.strip() for number, line in lines.items() if line.strip(',;" \t')}
    first = next(iter(lines.values()), "")
    separator = max(",;|", key=first.count)
    has_tabs = all("\t" in line for line in lines.values())
    for number, line in lines.items():
        if len(line) > _LONGEST_LINE:
            cells = [line]
        elif separator in first:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        else:  # tabs, perhaps two, or else any spaces
            cells = re.split(r"\t+" if has_tabs else r"\s+", line)
        yield number, [cell.strip() for cell in cells]


def _is_row(cells: list[str]) -> bool:
    """Whether a first line is a subject and their label, and so no header."""
    label = class_key(cells[-1])
    is_label = label in _CLASSES or re.fullmatch(r"\d+(?:[.,]\d+)?", label)
    return len(cells) == 2 and bool(is_label) and plain_name(cells[0]) not in _SUBJECT


def _table(file: Path) -> Table:
    rows = dict(_rows(file))
    names = ["subject", "label"]
    if rows and not _is_row(rows[min(rows)]):
        names = _names(rows.pop(min(rows)))
    if not rows or "subject" not in names or len(set(names)) < max(len(names), 2):
        raise InputError(
            f"{file}: this is named as a gold file, but does not list subjects and their labels. "
            "Remove it, or name the right file with --labels."
        )
    for number, row in rows.items():
        if len(row) != len(names):
            raise InputError(
                f"{file}, row {number}: this row has {len(row)} field(s), and the others have "
                f"{len(names)}. Give a subject and their label on each line."
            )
    frame = pl.DataFrame(list(rows.values()), names, orient="row")
    return Table(frame, str(file), pl.Series(list(rows)))


def _names(header: list[str]) -> list[str]:
    names = [plain_name(name) for name in header]
    subject = "subject" if "subject" in names else next(filter(_SUBJECT.__contains__, names), None)
    if len(names) == 2 and names[1] in ("risk", "type"):  # as in 2025
        names[1] = "label"
    return ["subject" if name == subject else name for name in names]


def _as_in_the_campaign(corpus: pl.DataFrame, options: ReadOptions) -> pl.DataFrame:
    """Give the stand-alone corpus the columns of the task's gold file, or else those of a."""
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
