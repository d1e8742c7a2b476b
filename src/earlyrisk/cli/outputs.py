"""Check where a command is to write, before it starts on any long work."""

from collections.abc import Sequence
from pathlib import Path

import earlyrisk as er
from earlyrisk.errors import InputError
from earlyrisk.files import check_destination


def check_output(file: Path | None, *inputs: Path | None) -> None:
    """Refuse a file that cannot be written, or that is one of those to be read."""
    from earlyrisk.readers.formats import source_files

    if file is None:
        return
    check_destination(file, folder=False)
    sources = [source for path in inputs if path for source in source_files(path)]
    if file.exists() and any(map(file.samefile, sources)):
        raise InputError(f"{file} is part of the input, and would be replaced. Name another.")


def check_csv(file: Path | None, *inputs: Path | None) -> None:
    """Also refuse the name of another format, under which nothing would open it."""
    from earlyrisk.readers.compression import is_compressed
    from earlyrisk.readers.table import format_of, is_delimited

    if file and (is_compressed(file) or (format_of(file) and not is_delimited(file))):
        raise InputError(f"{file}: this is written as CSV. End its name in .csv.")
    check_output(file, *inputs)


def check_results(out: Path, rounds: Path | None) -> None:
    check_destination(out, folder=True)
    if rounds and _is_taken(rounds.resolve(), out.resolve()):
        raise InputError(f"--out writes {rounds} too. Give --rounds another name.")


def check_tables(tables: list[Path] | None, rounds: Path | None, *inputs: Path | None) -> None:
    for file in tables or []:
        from earlyrisk.report.papers import template_for

        template_for(file)
    check_csv(rounds)
    _check_all([*(tables or []), rounds], inputs)


def check_chunk_files(
    prefix: Path | None,
    chunks: "er.Chunks | None",
    others: Sequence[Path | None],
    *inputs: Path | None,
) -> None:
    from earlyrisk.run import chunk_files

    if prefix and not chunks:
        raise InputError("--chunk-files needs chunks. Give --task erisk-chunks, or --chunks.")
    if prefix and chunks:
        _check_all([*chunk_files(prefix, chunks.count), *others], inputs)


def _is_taken(file: Path, out: Path) -> bool:
    """Whether an evaluation written to the folder `out` needs this path."""
    is_result = any(map(file.match, ["run.csv", "run-*.csv", "metrics.json", "report.html"]))
    return out.is_relative_to(file) or (is_result and file.parent == out)


def _check_all(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
    written = set()
    for file in filter(None, outputs):
        check_output(file, *inputs)
        if file.resolve() in written:
            raise InputError(f"{file} would be written twice. Give each output its own name.")
        written.add(file.resolve())
