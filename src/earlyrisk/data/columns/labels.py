"""Read labels of any kind, and join them to subjects by id."""

import logging
from collections.abc import Collection, Mapping
from itertools import compress
from typing import Any

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Bools, Floats
from earlyrisk._utils.errors import InputError, examples
from earlyrisk.data.columns.formulas import unescaped
from earlyrisk.data.columns.label_options import LabelOptions, Names, names_in
from earlyrisk.data.columns.table import BLANKS, Table, are_blank, as_flags, as_numbers
from earlyrisk.data.targets import (
    MOST_CLASSES,
    SEPARATOR,
    Labels,
    Target,
    are_numbers,
    class_key,
    in_order,
)

log = logging.getLogger(__name__)


#: How far from 1 the shares of classes may sum: thirds, to one decimal, make 0.9.
_ROUNDING = 0.11
_MOST_SUMMARY_ROWS = 5
#: What statistics packages write for a missing value.
_MISSING_CLASSES = {-999, -99, -9, 99, 999}


#: What studies write for a missing score.
_MISSING_SCORES = [
    66,
    77,
    88,
    *range(95, 100),
    99.9,
    555,
    666,
    777,
    888,
    *range(995, 1000),
    9998,
    9999,
]
_NEGATIVE_MISSING_SCORES = [*range(-9, 0), *(-code for code in _MISSING_SCORES)]
_NO_SCORE = (
    "(?i)^(?:refused|declined|missing|missed|absent|no[ -]show|pending|incomplete|withdr(?:ew|awn)"
    "|not (?:done|completed|assessed|available)|n/?d|ns/nc|rechaz[aó]|pendiente|拒绝|拒絕|缺失)$"
)


def read_labels(table: Table, options: LabelOptions, subjects: Collection[str]) -> Labels:
    """Return each labelled subject's label. `subjects` are those that the labels are meant for."""
    columns = names_in(options.target, table.frame.columns) or ["label"]
    for column in columns:
        if options.target and not table.named(column):
            table.refuse_missing(column, "Give one of them as --target")
    if options.cutoff is not None:
        if len(columns) > 1:
            raise InputError("--cutoff is for one column of scores. Name one in --target.")
        classes, shares = columns, _read_scores(table, columns[0], options.cutoff, options.limits)
    elif len(columns) == 1 and options.names_classes:
        classes, shares = _read_classes(table, columns[0], options)
    else:
        classes, shares = columns, _read_shares(table, columns)
    if np.isnan(shares).all():
        raise InputError(f"{table.source}: the column {columns[0]!r} is blank. Fill in the labels.")
    table, shares = _first_rows(table, shares)
    # earlyrisk writes an id such as @name behind an apostrophe.
    spellings, known = (table.subjects(), unescaped(table.subjects())), set(subjects)
    found = max((ids.to_list() for ids in spellings), key=lambda ids: len(known.intersection(ids)))
    check_match(table.source, found, subjects)
    has_posts = np.array([subject in known for subject in found])
    is_stray = np.zeros(len(classes), bool)
    if len(columns) == 1 and options.names_classes:
        is_stray = _classes_without_posts(classes, shares[has_posts], options)
    is_summary = _are_summaries(shares, has_posts, is_stray)
    if is_summary.any():
        log.warning(
            "%s: left out %s as summary rows, with no posts and unlike all other labels.",
            table.source,
            examples(compress(found, is_summary)),
        )
        kept = np.flatnonzero(~is_summary)
        table, shares = table.take(pl.Series(kept)), shares[kept][:, ~is_stray]
        found, classes = [found[row] for row in kept], list(compress(classes, ~is_stray))
    if len(columns) == 1 and not options.names_classes:
        return Labels(found, shares, Target(soft=bool((shares % 1).any())))

    target = _infer_target(table, classes, shares, options)
    sizes = zip(classes, target.likeliest(shares).sum(axis=0), target.alerting, strict=True)
    counts = (
        f"{name} ({size}, alerts)" if alerts else f"{name} ({size})" for name, size, alerts in sizes
    )
    log.info("%s: %s.", table.source, "; ".join(counts))
    return Labels(found, shares / shares.sum(1)[:, None] if target.exclusive else shares, target)


def table_of_labels(labels: Any, target: Names) -> Table:
    """Make a table from a frame, or from a mapping or pandas Series of subject to label."""
    is_series = hasattr(labels, "items") and hasattr(labels, "index") and labels.ndim == 1
    if is_series and labels.index.name is None and labels.index.dtype.kind == "i":
        raise InputError(
            "labels: this Series is indexed by row number, and labels join by id. Give a frame "
            "with the columns subject and label, or set the subjects as its index."
        )
    if is_series or isinstance(labels, Mapping):
        rows = [
            (str(subject), "" if label is None else str(label)) for subject, label in labels.items()
        ]
        column = target if isinstance(target, str) else "label"
        labels = pl.DataFrame(rows, ["subject", column], orient="row")
    return Table.of(labels, "labels")


def check_match(source: str, labelled: Collection[str], subjects: Collection[str]) -> None:
    """Refuse labels of which none is for one of these subjects."""
    if set(labelled).isdisjoint(subjects):
        raise InputError(
            f"{source}: no label matches a subject. The labels are for {examples(labelled)}; "
            f"the subjects are {examples(subjects)}. Ids are text, so '007' is not '7'."
        )


def _read_classes(table: Table, column: str, options: LabelOptions) -> tuple[list[str], Floats]:
    """Read a column of classes.

    Return the classes in their commonest spelling, and a column of 0 and 1 for each. A row without
    a label is NaN.
    """
    text = table.text(column).str.strip_chars().str.replace(r"^(-?\d+)[.,]0+$", "$1")
    # "none" is a class in MentalRiskES 2024.
    text = text.set(text.str.to_lowercase().is_in(set(BLANKS) - {"none"}), "")
    numbers = as_numbers(text)
    table.require(
        ~numbers.is_between(0, 1, "none").fill_null(False),
        f"{column!r} is {{}}. For shares of annotators, leave out --positive, --levels and --kind",
        text,
    )
    counts = text.filter(text != "").alias("name").value_counts()
    spellings = counts.sort("count", "name", descending=[True, False])["name"]
    given = names_in(options.levels, spellings)
    spelt = {
        class_key(spelling): spelling for spelling in [*spellings[::-1], *options.known, *given]
    }
    if len(spelt) > MOST_CLASSES:
        raise InputError(
            f"{table.source}: the column {column!r} has {len(spelt):,} different values, over the "
            f"limit of {MOST_CLASSES} classes. Check --target, or group the values."
        )
    if not given and options.kind != "classes":
        table.require(
            ~text.is_in(_stray_classes(spellings.to_list())),
            f"{column!r} is {{}}, unlike the other numbers. If it means no label, make it blank; "
            "if not, list the levels in --levels, or give --kind classes",
            text,
        )
    keys = list(dict.fromkeys(map(class_key, given or in_order(list(spelt.values())))))
    places = {
        spelling: keys.index(key) if (key := class_key(spelling)) in keys else -1
        for spelling in spellings
    }
    place = np.array([places.get(spelling, np.nan) for spelling in text], float)[:, None]
    table.require(pl.Series(place[:, 0] != -1), f"{column!r} is {{}}. Add it to --levels", text)
    flags = place == np.arange(max(len(keys), 1))
    return [spelt[key] for key in keys], np.where(np.isnan(place), np.nan, flags)


def _infer_target(
    table: Table, classes: list[str], shares: Floats, options: LabelOptions
) -> Target:
    """Work out the kind of target, and which classes alert. `shares` has a row for each label."""
    keys = [class_key(name) for name in classes]
    if len(set(keys)) < len(keys) or any(SEPARATOR in name for name in classes):
        raise InputError(
            f"{table.source}: a class is named twice, or has {SEPARATOR!r} in its name. For "
            "several labels at once, give each a column of its own, and name each once in --target."
        )
    asked = names_in(options.positive, classes)
    if unknown := [name for name in asked if class_key(name) not in keys]:
        raise InputError(
            f"{table.source}: --positive names {examples(unknown)}, and the classes are "
            f"{examples(classes, 12)}. If no subject here is in it, list all classes in --levels."
        )
    alerting = np.isin(keys, [class_key(name) for name in asked])
    soft = bool(((shares > 0) & (shares < 1)).any())
    sums_to_one = np.abs(shares.sum(axis=1) - 1) <= _ROUNDING
    is_in_order = options.levels or (are_numbers(classes) and _at_one_end(alerting))
    # A row of shares that does not sum to 1 may be a slip, so the majority of rows decides.
    exclusive = sums_to_one.mean() > 0.5 if soft else sums_to_one.all()
    kind: Any = options.kind or ("levels" if is_in_order else "classes" if exclusive else "labels")
    if kind == "labels":
        alerting |= not asked
    else:
        table.require(
            pl.Series(sums_to_one),
            f"{examples(classes, 8)} do not sum to 1. Mend or blank the row or, for several "
            "labels at once, give --kind labels",
        )
        _check_alerting(table.source, classes, alerting, ordered=kind == "levels")
    return Target(kind, tuple(classes), tuple(np.compress(alerting, classes).tolist()), soft)


def _read_scores(
    table: Table, column: str, cutoff: float, limits: tuple[float, float] | None
) -> Floats:
    """Return a column with 1 for a score of `cutoff` or more, 0 for less, and NaN for none."""
    text = table.text(column).str.strip_chars()
    scores = as_numbers(text).fill_nan(None)
    table.require(
        scores.is_finite() | text.str.contains(_NO_SCORE) | are_blank(text),
        f"{column!r} is {{}}. Write a number, or leave it blank",
        text,
    )
    blank = scores.null_count()
    if limits:
        scores = scores.set(~scores.is_between(*limits).fill_null(True), None)
    else:
        table.require(
            ~scores.is_in(_stray_scores(scores.drop_nulls().to_numpy())).fill_null(False),
            f"{column!r} is {{}}, far from the other scores. Give the questionnaire's range, as "
            "in --range 0-27: a score outside it counts as missing",
            text,
        )
    labels = (scores >= cutoff).cast(float)
    log.info(
        "%s: %r is %g or more in %d of %d scores. Missing: %d blank, %d out of range.",
        table.source,
        column,
        cutoff,
        labels.sum(),
        labels.count(),
        blank,
        scores.null_count() - blank,
    )
    return labels.to_numpy()[:, None]


def _read_shares(table: Table, columns: list[str]) -> Floats:
    """Read one column of flags or shares for each class. A row without a label is NaN."""
    shares = []
    for name in columns:
        text = table.text(name).str.strip_chars()
        share = as_flags(text).cast(pl.Float64).fill_null(as_numbers(text))
        blank = are_blank(text)
        table.require(
            share.is_between(0, 1) | blank,
            f"{name!r} is {{}}. Write 1 or 0 (or yes or no, true or false), or a share between "
            "them. For scores, give --cutoff; for classes or levels, name those that alert with "
            "--positive",
            text,
        )
        shares.append(share.to_numpy())
    table.require(
        pl.Series(np.isin(np.isnan(shares).sum(axis=0), [0, len(columns)])),
        f"some of {examples(columns, 8)} are blank. Write 0 for a label that does not apply",
    )
    return np.column_stack(shares)


def _first_rows(table: Table, shares: Floats) -> tuple[Table, Floats]:
    """Keep each subject's first row that has a label."""
    rows = np.flatnonzero(~np.isnan(shares[:, 0]))
    ids = table.subjects()[rows]
    table, shares = table.take(pl.Series(rows)), shares[rows]
    first = ids.to_frame().with_row_index().select(pl.first("index").over("subject")).to_series()
    table.require(
        pl.Series((shares == shares[first]).all(axis=1).tolist()),
        "subject {} has another label in an earlier row. Keep one label a subject, or give each "
        "its date in a column 'assessed'",
        ids,
    )
    kept = first.unique(maintain_order=True)
    return table.take(kept), shares[kept]


def _classes_without_posts(classes: list[str], shares: Floats, options: LabelOptions) -> Bools:
    """Flag the classes that no option names and that none of these subjects with posts is in."""
    keys, has_posts = [class_key(name) for name in classes], shares.any(axis=0)
    positive = [class_key(name) for name in names_in(options.positive, classes)]
    if np.isin(keys, positive)[has_posts].all():  # A class that does not alert must remain.
        return np.zeros(len(classes), bool)
    listed = map(class_key, [*names_in(options.levels, classes), *options.known])
    return ~np.isin(keys, [*positive, *listed]) & ~has_posts


def _are_summaries(shares: Floats, has_posts: Bools, is_stray: Bools) -> Bools:
    """Flag the few rows without posts that would change the target by themselves.

    Whatever it is called, a row of means makes hard labels soft, and a row of totals makes
    exclusive classes overlap or, in one column of classes, adds one of those that `is_stray` flags.
    """
    traits: list[Any] = [(shares % 1).any(axis=1), shares[:, is_stray].any(axis=1)]
    if shares.shape[1] > 1:
        traits.append(np.abs(shares.sum(axis=1) - 1) > _ROUNDING)
    flags = np.zeros_like(has_posts)
    for has_trait in traits:
        if not has_trait[has_posts].any():
            flags |= has_trait
    return flags if flags.sum() <= _MOST_SUMMARY_ROWS else np.zeros_like(flags)


def _check_alerting(source: str, classes: list[str], alerting: Bools, *, ordered: bool) -> None:
    if alerting.all() or not alerting.any():
        raise InputError(
            f"{source}: name the classes that alert with --positive: some, but not all, of "
            f"{examples(classes, 12)}."
        )
    if ordered and not _at_one_end(alerting):
        raise InputError(
            f"{source}: the levels that alert must be at one end of {examples(classes, 12)}. Add "
            "to --positive or, if they have no order, give --kind classes."
        )


def _at_one_end(alerting: Bools) -> bool:
    """Tell whether the alerting levels are the lowest few or the highest few."""
    return bool(np.count_nonzero(np.diff(alerting)) == 1)


def _stray_classes(spellings: list[str]) -> list[str]:
    """Among numbered classes, return the words and the codes that may stand for no label."""
    numbers = {
        spelling: int(key) for spelling in spellings if are_numbers([key := class_key(spelling)])
    }
    if sum(are_numbers([spelling]) for spelling in spellings) < 2:
        return []
    return [
        spelling
        for spelling in spellings
        if spelling not in numbers
        or (
            numbers[spelling] in _MISSING_CLASSES
            and not any(0 < abs(other - numbers[spelling]) <= 5 for other in numbers.values())
        )
    ]


def _stray_scores(scores: Floats) -> list[float]:
    """Return the values at either end that are more likely codes or slips than scores."""
    values = np.unique(scores)
    negative = values[values < 0]
    if 0 < len(negative) < len(values) and np.isin(negative, _NEGATIVE_MISSING_SCORES).all():
        return list(negative)
    for ascending, sign in ((values, 1), (-values[::-1], -1)):
        for first in range(2, len(ascending)):
            gap = ascending[first] - ascending[first - 1]
            spread, beyond = ascending[first - 1] - ascending[0], sign * ascending[first:]
            are_few = len(beyond) <= 3 <= first and np.isin(scores, beyond).mean() < 0.25
            if (are_few and gap > spread) or (
                gap > spread / 3 and np.isin(beyond, _MISSING_SCORES).all()
            ):
                return list(beyond)
    return []
