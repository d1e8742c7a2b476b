"""Redact a cohort's posts, each by the names that its writer may know."""

from dataclasses import replace

import polars as pl

from earlyrisk.origin import Origin
from earlyrisk.redaction import redact
from earlyrisk.redaction.common import common_words


def with_common_words(origin: Origin, texts: pl.Series, writers: pl.Series) -> Origin:
    """Take the whole cohort's posts, which show what words of the names are ordinary ones."""
    names = origin.names.union(*(circle.names for circle in origin.circles))
    return replace(origin, common=common_words(texts, writers, names))


def redact_posts(texts: pl.Series, writers: pl.Series | None, origin: Origin) -> pl.Series:
    """Remove each writer's own contacts, and then the participants' names from all at once."""
    if origin.circles and writers is not None:
        frame = pl.DataFrame({"writer": writers}).with_row_index("row")
        rows_of = dict(frame.group_by("writer").agg("row").iter_rows())
        cleaned = texts.to_list()  # to scatter into a series would copy it for each circle
        for people, names in origin.circles:
            if rows := [row for person in people for row in rows_of.get(person, ())]:
                own = redact(pl.Series([cleaned[row] for row in rows]), names, origin.common)
                for row, text in zip(rows, own, strict=True):
                    cleaned[row] = text
        texts = pl.Series(texts.name, cleaned)
    return redact(texts, origin.names, origin.common)
