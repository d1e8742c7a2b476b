"""Check whether the label can be told from how the cohort was collected."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import polars as pl

from earlyrisk._utils.errors import InputError
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.columns.dates import date_columns
from earlyrisk.data.columns.names import plain_name
from earlyrisk.data.columns.table import BLANKS, Table, as_numbers
from earlyrisk.data.columns.times import read_times
from earlyrisk.evaluation.audit.association import Association, of_categories, of_order
from earlyrisk.evaluation.audit.finding import Finding, Kind
from earlyrisk.features.language import NO_LANGUAGE, languages_of
from earlyrisk.metrics.corpora import CORPUS, Corpora

#: The chance of any finding here on a sound cohort, and the AUC from which a finding matters.
_FALSE_ALARMS, _LEAST_AUC = 0.02, 0.6
#: Any model can tell corpora apart, so their test is not corrected for the number of the others.
_LEVEL_FOR_CORPORA = 0.05
_MAY_BE_MISSING = ("time", "utc_offset_minutes", "kind", "image", "likes", "comments", "followers")
#: Columns of the table of subjects that are not tested as covariates.
_NOT_ATTRIBUTES = {"subject", "author", "bio", "label", CORPUS}
_KIND_OF_COLUMN: dict[str, Kind] = {"platform": "platform", "language": "language"}


@dataclass(frozen=True, eq=False)
class _Variable:
    """Something about each subject that should not predict their label."""

    kind: Kind
    #: What it is, as a finding's message names it.
    what: str
    #: A value for each subject.
    values: pl.Series
    column: str | None = None
    unit: str = ""


def findings(cohort: Cohort, independent: float) -> list[Finding]:
    """Return the strongest finding of each kind and column."""
    at_risk = cohort.labels.at_risk

    def tested(variable: _Variable) -> Association:
        if variable.values.dtype == pl.String:
            return of_categories(variable.values, at_risk, independent)
        return of_order(variable.values, at_risk, independent, variable.unit)

    variables = [*_of_posts(cohort), *_of_attributes(cohort)]
    tests = [
        (variable, tested(variable)) for variable in variables if variable.values.n_unique() > 1
    ]
    strongest = {
        (variable.kind, variable.column): _finding(variable, test)
        for variable, test in sorted(tests, key=lambda pair: pair[1].auc)
        if test.p < _FALSE_ALARMS / len(tests) and test.auc >= _LEAST_AUC
    }
    found = list(strongest.values())
    if corpora := Corpora.of(cohort):
        titles = pl.Series(corpora.titles).gather(corpora.places_of(cohort.subjects))
        variable = _Variable("corpus", "the corpus", titles)
        test = tested(variable)
        if test.p < _LEVEL_FOR_CORPORA and test.auc >= _LEAST_AUC:
            found.append(_finding(variable, test))
    return found


def _finding(variable: _Variable, test: Association) -> Finding:
    told = f"The label can be told from {variable.what} alone, with AUC {test.auc:.2f}"
    if variable.column and variable.kind != "missing":
        # The values of a user's column may identify people, so they stay out of the message.
        return Finding(variable.kind, f"{told}.", test.auc, variable.column, detail=test.contrast)
    return Finding(variable.kind, f"{told}: {test.contrast}.", test.auc, variable.column)


def _of_posts(cohort: Cohort) -> Iterator[_Variable]:
    posts = cohort.posts

    def by_subject(value: pl.Expr) -> pl.Series:
        return posts.group_by("subject", maintain_order=True).agg(value.alias("variable"))[
            "variable"
        ]

    yield _Variable("length", "the length of the timeline", by_subject(pl.len()), unit=" posts")
    yield _Variable("language", "the language", languages_of(cohort).replace(NO_LANGUAGE, None))
    if "time" in posts.columns:
        yield _Variable("date", "the date of the first post", by_subject(pl.min("time")))
        yield _Variable("date", "the date of the last post", by_subject(pl.max("time")))
    if "platform" in posts.columns:
        used = by_subject(pl.col("platform").unique().sort().str.join(" and "))
        yield _Variable("platform", "the platform", used)
        yield _Variable(
            "platform", "the main platform", by_subject(pl.col("platform").mode().sort().first())
        )
    blank = {name: pl.col(name).is_null() for name in _MAY_BE_MISSING if name in posts.columns}
    blank["text"] = pl.col("text") == ""
    if "image" in blank:
        blank["image"] = pl.col("image").list.len() == 0
    for name, is_blank in blank.items():
        yield _Variable(
            "missing", f"how often {name!r} is blank", by_subject(100 * is_blank.mean()), name, "%"
        )


def _of_attributes(cohort: Cohort) -> Iterator[_Variable]:
    rows = cohort.attributes.unique("subject", keep="first")
    subjects = pl.DataFrame({"subject": cohort.subjects})
    table = Table.of(subjects.join(rows, "subject", "left", maintain_order="left"), "subjects")
    dates = date_columns(table)
    for column in table.frame:
        name = column.name
        if plain_name(name) in _NOT_ATTRIBUTES:
            continue
        text = column.str.strip_chars().str.to_lowercase().fill_null("")
        is_blank = text.is_in([blank for blank in BLANKS if blank != "none"])
        state = is_blank.replace_strict({True: "a blank", False: "a value"})
        yield _Variable("missing", f"whether the subject's {name!r} is blank", state, name)
        text = text.set(is_blank, None)
        numbers = as_numbers(text)
        are_quantities = numbers.count() > 0.9 * text.count() and numbers.n_unique() > 6
        values = numbers if are_quantities else text
        with suppress(InputError):
            if name in dates and (times := read_times(replace(table, given={"time": name}))):
                values = times.utc
        kind = _KIND_OF_COLUMN.get(plain_name(name), "covariate")
        yield _Variable(kind, f"the subject's {name!r}", values, name)
