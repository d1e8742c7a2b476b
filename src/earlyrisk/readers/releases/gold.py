from pathlib import Path

from earlyrisk.readers.contents import Gold
from earlyrisk.readers.options import ReadOptions


def read(file: Path, options: ReadOptions) -> Gold | None:
    return None
