"""Tell users which column their own model or feature asked for, and which the posts have."""

import re
from collections.abc import Callable
from functools import wraps
from inspect import isfunction
from typing import Any

import polars as pl

from earlyrisk._utils.errors import InputError, examples


def report_missing_columns(kind: type) -> None:
    """Wrap the public methods of a user's class, so that a missing column is an InputError."""
    if kind.__module__.startswith("earlyrisk."):
        return
    for name, method in list(vars(kind).items()):
        if isfunction(method) and (name == "__call__" or not name.startswith("_")):
            setattr(kind, name, _guarded(method))


def _guarded(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def guarded(*arguments: Any, **keywords: Any) -> Any:
        try:
            return method(*arguments, **keywords)
        except pl.exceptions.ColumnNotFoundError as error:
            given = (getattr(value, "posts", value) for value in (*arguments, *keywords.values()))
            posts = next((value for value in given if isinstance(value, pl.DataFrame)), None)
            # Polars quotes the name in some messages, and gives it alone in others.
            message = str(error).partition("\n")[0]
            column = quoted[1] if (quoted := re.search(r'"(.*?)"', message)) else message
            if posts is None or column in posts.columns:
                raise  # The fault lies in a frame of the method's own, which its traceback shows.
            raise InputError(
                f"{method.__qualname__} asks for the column {examples([column])}, which the posts "
                f"lack. They have: {', '.join(posts.columns)}. Check the name, or map a column of "
                "the file to one of earlyrisk's with --column NAME=COLUMN."
            ) from error

    return guarded
