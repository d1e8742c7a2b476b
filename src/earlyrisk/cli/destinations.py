"""Check the further files that a command is to write, before it starts on any long work."""

from collections.abc import Sequence
from pathlib import Path

from earlyrisk.cli.outputs import check_output, is_taken
from earlyrisk.errors import InputError
from earlyrisk.files import check_destination
from earlyrisk.policies import Chunks
from earlyrisk.report.papers import template_for
from earlyrisk.run import chunk_files


def check_results(out: Path, rounds: Path | None) -> None:
    check_destination(out, folder=True)
    if rounds and is_taken(rounds.resolve(), out.resolve()):
        raise InputError(f"--out writes {rounds} too. Give --rounds another name.")


def check_tables(tables: list[Path] | None, rounds: Path | None, *inputs: Path | None) -> None:
    for file in tables or []:
        template_for(file)
    _check_all([*(tables or []), rounds], inputs)


def check_chunk_files(
    prefix: Path | None, chunks: Chunks | None, others: Sequence[Path | None], *inputs: Path | None
) -> None:
    if prefix and not chunks:
        raise InputError("--chunk-files needs chunks. Give --task erisk-chunks, or --chunks.")
    if prefix and chunks:
        _check_all([*chunk_files(prefix, chunks.count), *others], inputs)


def _check_all(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
    written = set()
    for file in filter(None, outputs):
        check_output(file, *inputs)
        if file.resolve() in written:
            raise InputError(f"{file} would be written twice. Give each output its own name.")
        written.add(file.resolve())
