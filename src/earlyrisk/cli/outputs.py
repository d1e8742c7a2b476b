"""Check where a command is to write, before it starts on any long work."""

from collections.abc import Sequence
from pathlib import Path

import earlyrisk as er
from earlyrisk._utils import output_kinds
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import check_destination, check_replaceable
from earlyrisk._utils.output_kinds import OutputKind


def check_output(file: Path | None, kind: OutputKind, *inputs: Path | None) -> None:
    """Refuse a file that is one of those to be read, or where `kind` may not be written."""
    from earlyrisk.readers.formats import check_not_input

    if file is None:
        return
    check_not_input(file, inputs)
    check_replaceable(file, kind)


def check_csv(file: Path | None, kind: OutputKind, *inputs: Path | None) -> None:
    """Check a CSV output. Its name must not be that of another format, or it would not open."""
    from earlyrisk.readers.compression import is_compressed
    from earlyrisk.readers.table.loading import format_of, is_delimited

    if file and (is_compressed(file) or (format_of(file) and not is_delimited(file))):
        raise InputError(f"{file}: this is written as CSV. End its name in .csv.")
    check_output(file, kind, *inputs)


def check_results(out: Path, models: Sequence[str], *inputs: Path | None) -> None:
    """Check what an evaluation is sure to write. The rest is checked when it is known."""
    from earlyrisk.evaluation.result import run_stem

    check_destination(out, folder=True)
    check_destination(out / "figures", folder=True)
    check_output(out / "metrics.json", output_kinds.METRICS, *inputs)
    check_output(out / "report.html", output_kinds.REPORT, *inputs)
    for model in models:
        stem = run_stem(model, is_alone=len(models) == 1)
        check_output(out / f"{stem}.csv", output_kinds.RUN, *inputs)
    for file in out.glob("run*.csv"):
        if file.is_file() and output_kinds.RUN.resembles(file):
            check_output(file, output_kinds.RUN, *inputs)


def check_tables(
    tables: list[Path] | None, rounds: Path | None, *inputs: Path | None, out: Path | None = None
) -> None:
    """Check --table and --rounds. `out` is the folder of an evaluation that is written too."""
    from earlyrisk.report.tables import template_for

    for file in tables or []:
        template_for(file)
        check_output(file, output_kinds.PAPER_TABLES, *inputs)
    check_csv(rounds, output_kinds.ROUNDS, *inputs)
    _check_distinct([*(tables or []), rounds])
    if out and rounds and _is_taken(rounds.resolve(), out.resolve()):
        raise InputError(f"--out writes {rounds} too. Give --rounds another name.")


def check_chunk_files(
    prefix: Path | None,
    chunks: "er.Chunks | None",
    others: Sequence[Path | None],
    *inputs: Path | None,
) -> None:
    """Check --chunk-files. `others` are the command's other outputs."""
    from earlyrisk.data.chunk_files import chunk_files

    if prefix and not chunks:
        raise InputError("--chunk-files needs chunks. Give --task erisk-chunks, or --chunks.")
    if prefix and chunks:
        files = chunk_files(prefix, chunks.count)
        for file in files:
            check_output(file, output_kinds.CHUNK, *inputs)
        _check_distinct([*files, *others])


def _is_taken(file: Path, out: Path) -> bool:
    """Whether an evaluation written to the folder `out` needs this path."""
    is_result = any(map(file.match, ["run.csv", "run-*.csv", "metrics.json", "report.html"]))
    return out.is_relative_to(file) or (is_result and file.parent == out)


def _check_distinct(outputs: Sequence[Path | None]) -> None:
    written = set()
    for file in filter(None, outputs):
        if file.resolve() in written:
            raise InputError(f"{file} would be written twice. Give each output its own name.")
        written.add(file.resolve())
