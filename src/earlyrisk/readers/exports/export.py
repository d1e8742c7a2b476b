"""One export as a platform's reader finds it, before it is known whose words to keep."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from earlyrisk.origin import Origin

#: No path holds it.
PATH_END = "\0"


@dataclass(frozen=True, eq=False)
class Export:
    """`messages` has a row for each thing that someone wrote, in the order of the file:

    - `author`: their id in this export.
    - `text`: their own words, which may be blank beside a picture.
    - `time`: in UTC or, without a zone, by the donor's own clock.
    - `key`: the same for one message in two exports of this platform, and different for two
      messages of one export.
    - perhaps `utc_offset_minutes`, `kind`, `image` (a list of absolute paths), `followers` and
      `following`.
    """

    platform: str
    #: The file to name in messages.
    file: Path
    #: The folder or zip at which the export starts.
    root: Path
    messages: pl.DataFrame
    origin: Origin
    #: The author who made the export, where it says so.
    donor: str | None = None
    #: By author, the name that they are shown under, where that is not their id.
    shown_as: Mapping[str, str] = field(default_factory=dict)
    #: Whether an id means one person in anyone's export, as a contact's name does not.
    has_global_ids: bool = False


def image_lists(paths: pl.Series) -> pl.Series:
    """Make the column `image` of paths joined by `PATH_END`, with null for none.

    Polars splits text many times faster than it builds lists.
    """
    return paths.str.split(PATH_END).fill_null([]).alias("image")
