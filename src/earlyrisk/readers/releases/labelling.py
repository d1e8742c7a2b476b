"""Find the labels that come with a release, in its gold files and the names of its folders."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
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
    """`subjects` gives the name that each timeline's subject goes by in the cohort."""
    homes: dict[Path, dict[str, str]] = defaultdict(dict)
    for timeline, subject in subjects.items():
        homes[timeline.home][timeline.id] = subject
    by_subtask = gold_by_subtask(bundle, options.task)
    found = {name: _matched(files, homes, options) for name, files in by_subtask.items()}
    golds = _chosen(bundle, {name: golds for name, golds in found.items() if golds})
    if by_subtask and not golds:
        names = examples(file.name for files in by_subtask.values() for file in files)
        log.warning("%s: no subject here is in the gold file(s) %s.", bundle.root, names)
    if all(map(_is_binary, golds)):
        golds += _from_folders(subjects)
    return _joined(golds) if golds else None


def gold_for(bundle: Bundle, options: ReadOptions, subjects: Collection[str]) -> Gold | None:
    """Join the gold files that name any of a run's subjects, and so leave out the other splits.

    No post is read. None means that it takes the posts to tell, as where ids recur.
    """
    placed = {(file.stem, home_of(file.parent)) for file in bundle.ending(".xml", ".json")}
    if len(placed) > len({name for name, _ in placed}):
        return None
    wanted, found = set(subjects), {}
    for subtask, files in gold_by_subtask(bundle, options.task).items():
        parsed = (gold.parse(file, options) for file in files)
        if golds := [one for one in parsed if not wanted.isdisjoint(one.table.subjects())]:
            ids = [subject for one in golds for subject in set(one.table.subjects())]
            if len(ids) > len(set(ids)) or not wanted.issubset(ids):
                return None
            found[subtask] = golds
    return _joined(_chosen(bundle, found)) if found else None


def _matched(
    files: Sequence[Path], homes: Mapping[Path, Mapping[str, str]], options: ReadOptions
) -> list[Gold]:
    """Read each file as the gold of the folders nearest to it, as ids recur in other years."""
    nearness = {(file, home): _nearness(whole_path(file), home) for file in files for home in homes}
    nearest_file = {home: max(nearness[file, home] for file in files) for home in homes}
    everyone = [one for names in homes.values() for one in names]
    golds = []
    for file in files:
        found, nearest = gold.parse(file, options), max(nearness[file, home] for home in homes)
        own = (home for home in homes if nearness[file, home] == nearest == nearest_file[home])
        names = {one: subject for home in own for one, subject in homes[home].items()}
        ids = found.table.subjects()
        if nearest[0] and ids.is_in(list(names)).any():
            # Rows for subjects who are nowhere stay, so that missing files are counted.
            kept = (ids.is_in(list(names)) | ~ids.is_in(everyone)).arg_true()
            frame = found.table.frame.with_columns(ids.replace(names))
            golds.append(replace(found, table=replace(found.table, frame=frame).take(kept)))
    return golds


def _nearness(file: Path, home: Path) -> tuple[bool, int, int]:
    """Return whether both may be of one split, how deep they part, and the words they share."""
    depth = sum(file.is_relative_to(folder) for folder in (home, *home.parents))
    ours, theirs = (
        set(re.findall(r"train|trial|test|20\d\d", "/".join(path.parts[depth:]).lower()))
        for path in (file, home)
    )
    is_other_split = ours & _SPLITS and theirs & _SPLITS and not ours & theirs & _SPLITS
    return not is_other_split, depth, len(ours & theirs)


def _chosen(bundle: Bundle, found: Mapping[str, list[Gold]]) -> list[Gold]:
    """Of several subtasks take the binary one, if it is alone and labels everyone."""
    if len(found) < 2:
        return next(iter(found.values()), [])

    def labelled(golds: list[Gold]) -> set[str]:
        return {subject for one in golds for subject in one.table.frame["subject"]}

    def names(golds: list[Gold]) -> str:
        return examples((Path(one.table.source).name for one in golds), 12)

    everything = [one for golds in found.values() for one in golds]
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
    by_folder = defaultdict(list)
    for timeline, subject in subjects.items():
        by_folder[timeline.folder].append(subject)
    return [
        Gold(Table.of(pl.DataFrame({"subject": names, "label": label}), str(folder)))
        for folder, names in by_folder.items()
        if (label := class_of(folder))
    ]


def _joined(golds: list[Gold]) -> Gold:
    if golds[0].options == gold.OF_TYPES:
        log.warning("Every subject has a type, so read the likeliest class and not the alert.")
    if len(golds) == 1:
        return golds[0]
    tables = [one.table for one in golds]
    if len({(frozenset(one.table.frame.columns), one.options) for one in golds}) > 1:
        raise InputError(
            f"{tables[0].source} and the release's other gold files hold labels of different "
            "kinds. Name one with --labels, or give the folder of one task."
        )
    frames = [
        one.frame.select(*tables[0].frame.columns, _source=pl.lit(one.source)) for one in tables
    ]
    frame = pl.concat(frames)
    _check_agreement(frame)
    first, second, *rest = (one.source for one in tables)
    source = f"{first} and {f'{len(rest) + 1} more' if rest else second}"
    return Gold(
        Table(frame.drop("_source"), source, pl.concat([one.rows.cast(int) for one in tables])),
        golds[0].options,
    )


def _check_agreement(frame: pl.DataFrame) -> None:
    distinct = frame.unique(frame.drop("_source").columns, maintain_order=True)
    torn = distinct.filter(pl.col("subject").is_duplicated()).sort("subject")
    if len(torn):
        raise InputError(
            f"The subject {torn['subject'][0]!r} has one label in {torn['_source'][0]} and another "
            f"in {torn['_source'][1]}. Mend one, or name the right file with --labels."
        )
