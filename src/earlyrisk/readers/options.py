"""The user's options for reading files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import PathLike
from earlyrisk.metrics.tasks.catalogue import find_task
from earlyrisk.metrics.tasks.task import Task

DATE_ORDERS = ("day-first", "month-first", "year-first")


@dataclass(frozen=True)
class ReadOptions:
    """How to read DATA. An option that is not given is inferred, or an error asks for it."""

    timezone: str | None = None
    #: Maps a standard name of a column, such as "text", to its name in the file.
    columns: Mapping[str, str] = field(default_factory=dict)
    date_order: str | None = None
    sheet: str | None = None
    #: The encoding of the tables, as Python names it.
    encoding: str | None = None
    #: Whose words to read, in chats and dumps.
    authors: tuple[str, ...] = ()
    all_authors: bool = False
    #: The task picks among a release's gold files, and says what their classes mean.
    task: Task | None = None

    @classmethod
    def of(
        cls,
        task: Task | PathLike | None = None,
        author: str | Sequence[str] = (),
        columns: Mapping[str, str] | None = None,
        **others: Any,
    ) -> Self:
        """Make the options from the keywords of `earlyrisk.read`."""
        return cls(
            task=None if task is None else find_task(task),
            authors=(author,) if isinstance(author, str) else tuple(author),
            columns=columns or {},
            **others,
        )

    def __post_init__(self) -> None:
        if self.date_order not in (None, *DATE_ORDERS):
            orders = " or ".join(DATE_ORDERS)
            raise InputError(f"There is no order of dates {self.date_order!r}. Give {orders}.")
        try:
            "a".encode("utf-8" if self.encoding is None else self.encoding)
        except (LookupError, ValueError):
            raise InputError(
                f"There is no encoding {self.encoding!r}. Give a name such as utf-8, cp1252, "
                "mac-roman, cp850 or gb18030."
            ) from None
        if self.authors and self.all_authors:
            raise InputError("--all-authors reads everyone, and --author only some. Give one.")
