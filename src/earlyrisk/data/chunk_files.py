"""Write a run as the files that the organisers of eRisk 2017 and 2018 asked for, one per chunk."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from earlyrisk._utils import output_kinds
from earlyrisk._utils.errors import InputError, examples
from earlyrisk._utils.files import PathLike, drafts, remove_output

if TYPE_CHECKING:
    from earlyrisk.data.run import Run

#: The codes for an alert and for a final negative. 0 means "not decided yet".
ALERT, CLOSE = 1, 2


def chunk_files(prefix: PathLike, count: int) -> list[Path]:
    """Return the paths PREFIX_1.txt, PREFIX_2.txt and so on."""
    if str(prefix).endswith("/") or Path(prefix).is_dir():
        raise InputError(f"{prefix} is a folder. Add the run's name, as in {Path(prefix, 'ORGA')}.")
    return [Path(f"{prefix}_{number}.txt") for number in range(1, count + 1)]


def write_chunk_files(run: "Run", prefix: PathLike) -> None:
    """Write every subject's code after each chunk.

    A subject who is still undecided at the last chunk, and is not alerted in it, stays at 0. The
    organisers' script counts that as a negative, and would charge a first 2 there as an error.
    """
    if run.chunk is None:
        raise InputError("This run is not in chunks. Give --task erisk-chunks, or --chunks.")
    if spaced := [subject for subject in run.subjects if re.search(r'[\s,;"]', subject)]:
        raise InputError(
            f"A chunk file cannot hold an id with a space, comma, semicolon or quote, such as "
            f"{examples(spaced)}. Rename those subjects."
        )
    count = int(run.chunk.max())
    closed = np.zeros_like(run.alert) if run.closed is None else run.closed
    codes = np.zeros(len(run.subjects), int)
    # The organisers' format cannot mark training subjects, so they are listed in another file.
    trained_on_file = Path(f"{prefix}_trained_on.txt")
    with drafts() as draft:
        for number, file in enumerate(chunk_files(prefix, count), 1):
            rows = run.timelines.latest(run.chunk, number)
            decided = ALERT * run.alert[rows] + CLOSE * (closed[rows] & (number < count))
            codes = np.where((codes == 0) & (rows >= 0), decided, codes)
            lines = map("{}\t\t{}\n".format, run.subjects, codes)
            draft(file, output_kinds.CHUNK).write_bytes("".join(lines).encode())
        if run.trained_on is not None:
            known = np.compress(run.trained_on[run.timelines.last], run.subjects)
            text = "".join(map("{}\n".format, known))
            draft(trained_on_file, output_kinds.TRAINED_ON).write_bytes(text.encode())
    if run.trained_on is None:
        remove_output(trained_on_file, output_kinds.TRAINED_ON)
