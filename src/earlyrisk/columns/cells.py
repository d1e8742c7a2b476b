"""What the text in a cell may stand for: nothing, yes or no, or a number."""

import polars as pl

from earlyrisk.targets import FLAGS

BLANKS = ["", "na", "n/a", "<na>", "nan", "none", "null", "#n/a", "?", "-", "."]


def are_blank(text: pl.Series) -> pl.Series:
    """Flag the cells that stand for no value."""
    return text.str.to_lowercase().is_in(BLANKS)


def as_flags(text: pl.Series) -> pl.Series:
    """Return booleans, with null for what is no spelling of 0 or 1."""
    distinct = text.unique()
    plain = distinct.str.to_lowercase().str.replace(r"^([01])[.,]0+$", "$1")
    flags = plain.replace_strict(FLAGS, default=None, return_dtype=pl.Boolean)
    return text.replace_strict(distinct, flags, default=None, return_dtype=pl.Boolean)


def as_numbers(text: pl.Series) -> pl.Series:
    """Return floats, with null for what is no number. A comma is a decimal point."""
    numbers = text.cast(pl.Float64, strict=False)
    odd = numbers.is_null().arg_true()
    plain = text[odd].str.normalize("NFKC").str.replace(",", ".", literal=True)
    return numbers.scatter(odd, plain.cast(pl.Float64, strict=False))


def on_all_cores(column: pl.Series, expression: pl.Expr) -> pl.Series:
    """Apply an expression of `pl.first()`. A column's own methods use one core."""
    if len(column) < 10_000:
        return column.to_frame().select(expression).to_series()
    return column.to_frame().lazy().select(expression).collect(engine="streaming").to_series()
