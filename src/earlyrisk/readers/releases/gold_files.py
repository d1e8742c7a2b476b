"""Find a release's gold files by their names."""

import re
from collections import defaultdict
from pathlib import Path

from earlyrisk.errors import InputError, examples
from earlyrisk.readers.archives import is_litter
from earlyrisk.readers.bundle import Bundle
from earlyrisk.readers.releases.folders import surroundings, whole_path
from earlyrisk.scoring.tasks import Task

SUFFIXES = (".txt", ".csv", ".tsv")
_SUBTASK = re.compile(r"task\d+[a-d]?$")


def gold_files(bundle: Bundle) -> list[Path]:
    """Return those in DATA or, if it has none, those beside it."""
    files = list(filter(_is_named_as_gold, bundle.files))
    for folder in surroundings(whole_path(bundle.root)):
        if not files:
            near = [*folder.glob("*"), *folder.glob("[gG][oO][lL][dD]*/*")]
            files = sorted(
                file
                for file in near
                if _is_named_as_gold(file) and file.is_file() and not is_litter(file.name)
            )
    return files


def gold_by_subtask(bundle: Bundle, task: Task | None) -> dict[str, list[Path]]:
    """Group them by how their names end, as in "task2a". A task keeps only its own."""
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
