"""Read any system's run."""

from pathlib import Path

from earlyrisk.files import PathLike
from earlyrisk.readers.table import read_table
from earlyrisk.run import Run


def read_run(path: PathLike) -> Run:
    """Read a table with the columns subject, k, score and alert."""
    return Run.from_table(read_table(Path(path)))
