"""Check where a command is to write, before it starts on any long work."""

from pathlib import Path

from earlyrisk.errors import InputError
from earlyrisk.files import check_destination


def is_taken(file: Path, out: Path) -> bool:
    """Whether an evaluation written to the folder `out` needs this path."""
    is_result = any(map(file.match, ["run.csv", "run-*.csv", "metrics.json", "report.html"]))
    return out.is_relative_to(file) or (is_result and file.parent == out)


def check_output(file: Path | None, *inputs: Path | None) -> None:
    """Refuse a file that cannot be written, or that is one of those to be read."""
    from earlyrisk.readers import source_files

    if file is None:
        return
    check_destination(file, folder=False)
    sources = [source for path in inputs if path for source in source_files(path)]
    if file.exists() and any(map(file.samefile, sources)):
        raise InputError(f"{file} is part of the input, and would be replaced. Name another.")
