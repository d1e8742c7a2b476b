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

#: The chance of a finding here on a sound cohort, and the AUC from which one matters.
_FALSE_ALARMS, _LEAST_AUC = 0.02, 0.6
#: Any model can tell corpora apart, so their test has a level of its own.
_LEVEL_FOR_CORPORA = 0.05
_MAY_BE_MISSING = ("time", "utc_offset_minutes", "kind", "image", "likes", "comments", "followers")
#: Columns of the table of subjects that are no covariates.
_NOT_ATTRIBUTES = {"subject", "author", "bio", "label", CORPUS}
_KIND_OF_COLUMN: dict[str, Kind] = {"platform": "platform", "language": "language"}


@dataclass(frozen=True, eq=False)
class _Fact:
    kind: Kind
    what: str
    #: A value for each subject.
    values: pl.Series
    column: str | None = None
    unit: str = ""


def findings(cohort: Cohort, independent: float) -> list[Finding]:
    """Return the strongest finding of each kind and column."""
    at_risk = cohort.labels.at_risk

    def tested(fact: _Fact) -> Association:
        if fact.values.dtype == pl.String:
            return of_categories(fact.values, at_risk, independent)
        return of_order(fact.values, at_risk, independent, fact.unit)

    facts = [*_of_posts(cohort), *_of_attributes(cohort)]
    tests = [(fact, tested(fact)) for fact in facts if fact.values.n_unique() > 1]
    strongest = {
        (fact.kind, fact.column): _finding(fact, test)
        for fact, test in sorted(tests, key=lambda pair: pair[1].auc)
        if test.p < _FALSE_ALARMS / len(tests) and test.auc >= _LEAST_AUC
    }
    found = list(strongest.values())
    if corpora := Corpora.of(cohort):
        titles = pl.Series(corpora.titles).gather(corpora.places_of(cohort.subjects))
        test = tested(fact := _Fact("corpus", "the corpus", titles))
        if test.p < _LEVEL_FOR_CORPORA and test.auc >= _LEAST_AUC:
            found.append(_finding(fact, test))
    return found


def _finding(fact: _Fact, test: Association) -> Finding:
    told = f"The label can be told from {fact.what} alone, with AUC {test.auc:.2f}"
    if fact.column and fact.kind != "missing":
        return Finding(fact.kind, f"{told}.", test.auc, fact.column, detail=test.contrast)
    return Finding(fact.kind, f"{told}: {test.contrast}.", test.auc, fact.column)


def _of_posts(cohort: Cohort) -> Iterator[_Fact]:
    posts = cohort.posts

    def each(value: pl.Expr) -> pl.Series:
        return posts.group_by("subject", maintain_order=True).agg(value.alias("fact"))["fact"]

    yield _Fact("length", "the length of the timeline", each(pl.len()), unit=" posts")
    yield _Fact("language", "the language", languages_of(cohort).replace(NO_LANGUAGE, None))
    if "time" in posts.columns:
        yield _Fact("date", "the date of the first post", each(pl.min("time")))
        yield _Fact("date", "the date of the last post", each(pl.max("time")))
    if "platform" in posts.columns:
        used = each(pl.col("platform").unique().sort().str.join(" and "))
        yield _Fact("platform", "the platform", used)
        yield _Fact("platform", "the main platform", each(pl.col("platform").mode().sort().first()))
    blank = {name: pl.col(name).is_null() for name in _MAY_BE_MISSING if name in posts.columns}
    blank["text"] = pl.col("text") == ""
    if "image" in blank:
        blank["image"] = pl.col("image").list.len() == 0
    for name, is_blank in blank.items():
        yield _Fact(
            "missing", f"how often {name!r} is blank", each(100 * is_blank.mean()), name, "%"
        )


def _of_attributes(cohort: Cohort) -> Iterator[_Fact]:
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
        yield _Fact("missing", f"whether the subject's {name!r} is blank", state, name)
        text = text.set(is_blank, None)
        numbers = as_numbers(text)
        are_quantities = numbers.count() > 0.9 * text.count() and numbers.n_unique() > 6
        values = numbers if are_quantities else text
        with suppress(InputError):
            if name in dates and (times := read_times(replace(table, given={"time": name}))):
                values = times.utc
        kind = _KIND_OF_COLUMN.get(plain_name(name), "covariate")
        yield _Fact(kind, f"the subject's {name!r}", values, name)
