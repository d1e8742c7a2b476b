"""Find the labels that come with a release, in its gold files and the names of its folders."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import polars as pl

from earlyrisk._utils.errors import InputError, examples
from earlyrisk.data.columns.table import Table, as_flags
from earlyrisk.readers.archives import Bundle
from earlyrisk.readers.contents import Gold
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.releases import gold
from earlyrisk.readers.releases.gold import gold_by_subtask
from earlyrisk.readers.releases.subjects import Timeline, class_of, home_of, whole_path

log = logging.getLogger(__name__)

_SPLITS = {"train", "trial", "test"}


def find_gold(
    bundle: Bundle, options: ReadOptions, subjects: Mapping[Timeline, str]
) -> Gold | None:
    """Return the labels of a release's subjects, if it has any.

    `subjects` gives the id that each timeline's subject has in the cohort.
    """
    homes: dict[Path, dict[str, str]] = defaultdict(dict)
    for timeline, subject in subjects.items():
        homes[timeline.home][timeline.id] = subject
    by_subtask = gold_by_subtask(bundle, options.task)
    found = {name: _matched(files, homes, options) for name, files in by_subtask.items()}
    golds = _chosen(bundle, {name: golds for name, golds in found.items() if golds})
    if by_subtask and not golds:
        names = examples(file.name for files in by_subtask.values() for file in files)
        log.warning("%s: no subject here is in any gold file: %s.", bundle.root, names)
    if all(map(_is_binary, golds)):
        golds += _from_folders(subjects)
    return _joined(golds) if golds else None


def gold_for(bundle: Bundle, options: ReadOptions, subjects: Collection[str]) -> Gold | None:
    """Join the gold files that name any of a run's subjects, without reading any post.

    Return None if the labels cannot be matched without the posts, as where ids recur.
    """
    placed = {(file.stem, home_of(file.parent)) for file in bundle.ending(".xml", ".json")}
    if len(placed) > len({name for name, _ in placed}):
        return None
    wanted, found = set(subjects), {}
    for subtask, files in gold_by_subtask(bundle, options.task).items():
        parsed = (gold.parse(file, options) for file in files)
        if golds := [part for part in parsed if not wanted.isdisjoint(part.table.subjects())]:
            ids = [subject for part in golds for subject in set(part.table.subjects())]
            if len(ids) > len(set(ids)) or not wanted.issubset(ids):
                return None
            found[subtask] = golds
    return _joined(_chosen(bundle, found)) if found else None


def _matched(
    files: Sequence[Path], homes: Mapping[Path, Mapping[str, str]], options: ReadOptions
) -> list[Gold]:
    """Match each gold file to the subjects in the folders nearest to it.

    Ids recur in other years, so a file must not label subjects whose own gold file is nearer.
    """
    nearness = {(file, home): _nearness(whole_path(file), home) for file in files for home in homes}
    nearest_file = {home: max(nearness[file, home] for file in files) for home in homes}
    everyone = [subject_id for names in homes.values() for subject_id in names]
    golds = []
    for file in files:
        found, nearest = gold.parse(file, options), max(nearness[file, home] for home in homes)
        own = (home for home in homes if nearness[file, home] == nearest == nearest_file[home])
        names = dict(chain.from_iterable(homes[home].items() for home in own))
        ids = found.table.subjects()
        if nearest[0] and ids.is_in(list(names)).any():
            # Keep the rows of subjects who have no file anywhere, so that they are reported.
            kept = (ids.is_in(list(names)) | ~ids.is_in(everyone)).arg_true()
            frame = found.table.frame.with_columns(ids.replace(names))
            golds.append(replace(found, table=replace(found.table, frame=frame).take(kept)))
    return golds


def _nearness(file: Path, home: Path) -> tuple[bool, int, int]:
    """Return a key that is larger the nearer a gold file is to a folder of subjects.

    Its parts are whether both may be of one split, how many folders their paths share, and how many
    words such as "train" or "2018" they share below those.
    """
    depth = sum(file.is_relative_to(folder) for folder in (home, *home.parents))
    ours, theirs = (
        set(re.findall(r"train|trial|test|20\d\d", "/".join(path.parts[depth:]).lower()))
        for path in (file, home)
    )
    is_other_split = ours & _SPLITS and theirs & _SPLITS and not ours & theirs & _SPLITS
    return not is_other_split, depth, len(ours & theirs)


def _chosen(bundle: Bundle, found: Mapping[str, list[Gold]]) -> list[Gold]:
    """Choose among several subtasks: the binary one, if it is alone and labels everyone."""
    if len(found) < 2:
        return next(iter(found.values()), [])

    def labelled(golds: list[Gold]) -> set[str]:
        return {subject for part in golds for subject in part.table.frame["subject"]}

    def names(golds: list[Gold]) -> str:
        return examples((Path(part.table.source).name for part in golds), 12)

    everything = [part for golds in found.values() for part in golds]
    binary = [
        golds
        for subtask, golds in found.items()
        if all(map(_is_binary, golds)) and not subtask.endswith("b")
    ]
    if len(binary) != 1 or labelled(binary[0]) < labelled(everything):
        raise InputError(
            f"{bundle.root}: there are gold files for several tasks: {names(everything)}. Choose "
            "with --task, or name one with --labels."
        )
    log.warning("The labels are those of %s. --task or --labels picks others.", names(binary[0]))
    return binary[0]


def _is_binary(found: Gold) -> bool:
    if "label" not in found.table.frame.columns:
        return False
    labels = found.table.text("label").str.strip_chars()
    return not as_flags(labels.filter(labels != "")).has_nulls()


def _from_folders(subjects: Mapping[Timeline, str]) -> list[Gold]:
    """Return the labels that folders such as `pos` and `neg` give."""
    by_folder = defaultdict(list)
    for timeline, subject in subjects.items():
        by_folder[timeline.folder].append(subject)
    return [
        Gold(Table.of(pl.DataFrame({"subject": names, "label": label}), str(folder)))
        for folder, names in by_folder.items()
        if (label := class_of(folder))
    ]


def _joined(golds: list[Gold]) -> Gold:
    """Join several gold files, which must be of one kind, into one table."""
    if golds[0].options == gold.OF_TYPES:
        log.warning("Every subject has a type, so read the likeliest class and not the alert.")
    if len(golds) == 1:
        return golds[0]
    tables = [part.table for part in golds]
    if len({(frozenset(part.table.frame.columns), part.options) for part in golds}) > 1:
        raise InputError(
            f"{tables[0].source} and the release's other gold files hold labels of different "
            "kinds. Name one with --labels, or give the folder of one task."
        )
    names = tables[0].frame.columns
    frames = [table.frame.select(*names, _source=pl.lit(table.source)) for table in tables]
    frame = pl.concat(frames)
    _check_agreement(frame)
    first, second, *rest = (table.source for table in tables)
    source = f"{first} and {f'{len(rest) + 1} more' if rest else second}"
    return Gold(
        Table(frame.drop("_source"), source, pl.concat([table.rows.cast(int) for table in tables])),
        golds[0].options,
    )


def _check_agreement(frame: pl.DataFrame) -> None:
    """Refuse a subject who has different labels in two files."""
    distinct = frame.unique(frame.drop("_source").columns, maintain_order=True)
    conflicts = distinct.filter(pl.col("subject").is_duplicated()).sort("subject")
    if len(conflicts):
        first, second = conflicts["_source"][:2]
        raise InputError(
            f"The subject {conflicts['subject'][0]!r} has one label in {first} and another in "
            f"{second}. Mend one, or name the right file with --labels."
        )
