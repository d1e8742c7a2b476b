from collections.abc import Iterator

from earlyrisk.readers.bundle import Bundle
from earlyrisk.readers.exports.export import Export
from earlyrisk.readers.options import ReadOptions


def find(bundle: Bundle, options: ReadOptions) -> Iterator[Export]:
    return iter(())


def is_own(file: object) -> bool:
    """Whether this is the posts.csv or comments.csv of an account's own export."""
    return False
