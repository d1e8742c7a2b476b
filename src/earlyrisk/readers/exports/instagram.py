from collections.abc import Iterator

from earlyrisk.readers.bundle import Bundle
from earlyrisk.readers.exports.export import Export
from earlyrisk.readers.options import ReadOptions


def find(bundle: Bundle, options: ReadOptions) -> Iterator[Export]:
    return iter(())
