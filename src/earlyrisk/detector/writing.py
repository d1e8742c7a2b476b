"""Write a run that comes in parts."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from earlyrisk import output_kinds
from earlyrisk.columns.formulas import with_guards
from earlyrisk.files import check_replaceable, draft_of
from earlyrisk.run import Run


def write_runs(path: Path, runs: Iterable[Run], *, answers: bool) -> int:
    """Write what `write_csv` would of the whole, and return how many subjects are alerted.

    Only the end tells whether the column trained_on is needed. Until then the parts wait beside
    `path` in a file without a name, which even a killed process does not leave behind.
    """
    check_replaceable(path, output_kinds.RUN)
    home = next(folder for folder in path.resolve().parents if folder.exists())
    sizes, alerted, is_marked = [], 0, False
    with tempfile.TemporaryFile(dir=home) as waiting:
        for run in runs:
            packed = run.to_frame(answers=answers).write_ipc(None, compression="lz4")
            sizes.append(waiting.write(packed.getvalue()))
            alerted += int((run.alert_k > 0).sum())
            is_marked |= run.trained_on is not None and bool(run.trained_on.any())
        waiting.seek(0)
        with draft_of(path, output_kinds.RUN) as draft, draft.open("wb") as whole:
            for number, size in enumerate(sizes):
                frame = pl.read_ipc(waiting.read(size))
                frame = frame if is_marked else frame.drop("trained_on")
                with_guards(frame).write_csv(whole, include_header=number == 0)
    return alerted
