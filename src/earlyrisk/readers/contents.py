"""What a reader finds, before it is checked and made a cohort."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from earlyrisk.columns.label_options import LabelOptions
from earlyrisk.columns.table import Table
from earlyrisk.origin import Origin
from earlyrisk.readers.bundle import Bundle
from earlyrisk.readers.options import ReadOptions


@dataclass(frozen=True)
class Gold:
    """A table of labels, and how to read it where the user does not say."""

    table: Table
    options: LabelOptions = field(default_factory=LabelOptions)
    #: Whether the table is that of the posts.
    among_posts: bool = False


@dataclass(frozen=True)
class Contents:
    #: The columns that `read_post_columns` takes. Without times, rows are in timeline order.
    posts: Table
    origin: Origin
    #: Where the paths of pictures start from.
    folder: Path = field(default_factory=Path)
    #: Finds the labels that come with the posts. It is called only if they are wanted.
    gold: Callable[[], Gold | None] = lambda: None
    #: Whether the rows are in timeline order whatever their times say, as a server's rounds are.
    in_order: bool = False
    #: The table of subjects that comes in one file with the posts.
    subjects: Table | None = None
    #: Names the sheets or gold files that `gold` would look into.
    gold_places: Callable[[], Iterable[object]] = list


#: A reader returns None, quickly, for what is not in its format.
Reader: TypeAlias = Callable[[Bundle, ReadOptions], Contents | None]
