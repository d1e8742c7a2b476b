"""Read a column of the paths of pictures."""

import json
import logging
import os
from contextlib import suppress
from pathlib import Path

import polars as pl

from earlyrisk.data.columns.table import BLANKS, Table

log = logging.getLogger(__name__)

URL = r"(?i)^(?:[a-z][a-z0-9+.-]+://|data:)"
_ROWS_FOR_ADVICE = 100
_ENDING = r"\.(?:jpe?g|png|webp|hei[cf]|gif)"


def picture_paths(table: Table, folder: Path) -> list[pl.Series]:
    """Return a column with each post's list of absolute paths, or no column if there is none.

    Relative paths start from `folder`, and URLs stay as they are.
    """
    column = table.find("image")
    if column is None:
        _warn_of_unused_pictures(table)
        return []
    if column.dtype not in (pl.List(pl.String), pl.List(pl.Null)):
        text = table.text("image").str.strip_chars()
        exact = pl.Series([_json_list(cell) for cell in text], dtype=pl.List(pl.String))
        # A list may also be written out as Python does, or with bars, semicolons or commas.
        text = text.str.replace(r"""(?s)^\[\s*(?:["'](.*)["'])?\s*\]$""", "$1")
        between = rf"""(?i)({_ENDING})\s*[,;]|["'],\s*["']|[\r\n]"""
        column = exact.fill_null(text.str.replace_all(between, "$1|").str.split("|"))
    name = pl.element().str.strip_chars()
    names = column.cast(pl.List(pl.String)).fill_null([])
    names = names.list.eval(name.filter(~name.str.to_lowercase().is_in(BLANKS)))
    distinct = names.explode().drop_nulls().unique()
    paths = [
        path if is_url else os.path.normpath(folder.resolve() / path.replace("\\", "/"))
        for path, is_url in zip(distinct, distinct.str.contains(URL), strict=True)
    ]
    if paths:
        names = names.list.eval(pl.element().replace_strict(distinct, paths))
    return [names.alias("image")]


def _json_list(cell: str) -> list[str] | None:
    if cell.startswith('["'):
        with suppress(ValueError, TypeError, RecursionError):
            # In "photos\new.jpg", JSON would read a line break. Such a cell is not JSON.
            if "".join(names := json.loads(cell)).isprintable():
                return list(names)
    return None


def _warn_of_unused_pictures(table: Table) -> None:
    for column in table.cite_head(_ROWS_FOR_ADVICE).select(pl.selectors.string()):
        names = column.filter(column != "")
        if len(names) and names.str.contains(f"(?i){_ENDING}$").all():
            advice = "%s: if the column %r holds the posts' pictures, give --column image=NAME."
            log.warning(advice, table.source, column.name)
