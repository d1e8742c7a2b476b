"""Read any system's run, as a table or as a campaign's files, and its readings of energy use."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from earlyrisk._utils.energy import TOTALS
from earlyrisk._utils.errors import InputError, examples
from earlyrisk._utils.files import PathLike
from earlyrisk.data.columns.table import Table
from earlyrisk.data.run import Run
from earlyrisk.metrics.tasks.catalogue import find_task
from earlyrisk.metrics.tasks.task import Task
from earlyrisk.readers.journal_file import is_journal
from earlyrisk.readers.runs import answers, chunks
from earlyrisk.readers.runs.table import read_objects, read_records, run_in
from earlyrisk.readers.table.loading import format_of, read_table


def read_run(
    path: PathLike,
    *,
    task: Task | PathLike | None = None,
    totals: PathLike | Sequence[PathLike] = (),
) -> Run:
    r"""Read any system's run, so that `score` can score it.

    Parameters
    ----------
    path : str or path
        A table with the columns subject, k, score and alert; a campaign's file of answers; or a
        folder of eRisk's chunk files, or of answers and rankings.
    task : str, path or Task, optional
        The campaign's task, which says what the answers mean.
    totals : str, path or list of them, optional
        Chunk files need each subject's number of writings. Give the file that lists them, or
        folders to search for it besides the run's own.

    Returns
    -------
    Run
        The score and the alert for each subject and round.

    Examples
    --------
    >>> import earlyrisk as er
    >>> from pathlib import Path
    >>> rows = ["subject,k,score,alert", "ana,1,0.2,0", "ana,2,0.9,1", "bo,1,0.1,0"]
    >>> _ = Path("run.csv").write_text("\n".join(rows))
    >>> er.read_run("run.csv").alert.tolist()
    [False, True, False]
    """
    path, task = Path(path), find_task(task)
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder. Check the path.")
    if not path.is_dir():
        return _read_file(path, task)
    files = run_files(path)
    if numbered := chunks.numbered(files, ".txt"):
        places = [totals] if isinstance(totals, str | os.PathLike) else [*totals, path]
        return chunks.read_chunks(numbered, [*map(Path, places)], task.chunks or 10)
    rankings = chunks.numbered(files, ".json")
    others = [file for file in files if file not in rankings]
    if len(others) != 1:
        found = examples(file.name for file in files) or "none"
        raise InputError(
            f"{path}: a run's folder holds chunk files, or one file of answers and perhaps "
            f"rankings, and this holds {found}. Name the run's file."
        )
    return answers.with_rankings(_read_file(others[0], task), rankings, task)


def runs_in(path: Path, task: Task) -> list[Path]:
    """Return the task's runs in a folder that `--out` wrote. Any other path is one run."""
    files = run_files(path)
    tables = [file for file in files if re.fullmatch(r"(.+-)?run(-.+)?\.csv", file.name)]
    if not tables or chunks.numbered(files, r"\.(?:txt|json)"):
        return [path]
    return [file for file in tables if file.name.startswith(f"{task.name}-run-")] or tables


def run_files(path: Path) -> list[Path]:
    """Return the files that `read_run` may open."""
    files = sorted(path.glob("[!.]*")) if path.is_dir() else [path]
    return [file for file in files if format_of(file) and file.is_file()]


def read_emissions(file: Path) -> list[dict[str, float]]:
    """Read CodeCarbon's emissions.csv, or a JSON list of readings, of which some may be empty."""
    if file.suffix.lower() != ".json" or not file.is_file():
        return _readings(read_table(file))
    sent = read_objects(file)
    rows = [[ascii(reading.get(name)) for name in TOTALS] for reading in sent if reading]
    if not rows:
        raise InputError(f"{file}: this holds no readings. Is it the right file?")
    frame = pl.DataFrame(rows, list(TOTALS), orient="row")
    places = pl.Series([place for place, reading in enumerate(sent, 1) if reading])
    filled = iter(_readings(Table(frame, str(file), places)))
    return [next(filled) if reading else {} for reading in sent]


def _read_file(file: Path, task: Task) -> Run:
    if not format_of(file) and is_journal(file):
        raise InputError(
            f"{file}: this is a campaign's journal. To get its runs, give the same `campaign run` "
            "again with --out DIR, and score that folder."
        )
    if file.suffix.lower() == ".txt" and not chunks.has_header(file):
        return chunks.read_global(file)
    table = read_records(file)
    is_answers = not table.named("k") and any(map(table.named, ("pred", "decision")))
    return answers.read_answers(table, task) if is_answers else run_in(table)


def _readings(table: Table) -> list[dict[str, float]]:
    return pl.DataFrame({name: table.numbers(name) for name in TOTALS}).to_dicts()
