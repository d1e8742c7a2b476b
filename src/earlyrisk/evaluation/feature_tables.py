"""The 256 features as a named table, and their ranking by chi-squared."""

import os
from collections.abc import Iterable

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Bools, Floats
from earlyrisk._utils.files import PathLike
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.targets import Labels
from earlyrisk.detector.detector import Detector
from earlyrisk.features.batch import Batch
from earlyrisk.features.chi_squared import chi_squared
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.linguistic.columns import FEATURES
from earlyrisk.features.linguistic.learning import (
    LINGUISTIC_FEATURES,
    feature_names,
    learn_features,
    subject_features,
)


def feature_table(cohort: Cohort, *, lexicon: PathLike | None = None) -> pl.DataFrame:
    """Compute the 256 features of the model feature-forest for each subject.

    The unigrams among them are the commonest words of those at risk or, if no one is labelled at
    risk, of all subjects.

    Parameters
    ----------
    cohort : Cohort
        The cohort, with or without labels.
    lexicon : path, optional
        A file of word lists to use in place of the built-in ones.

    Returns
    -------
    polars.DataFrame
        A row for each subject: the column `subject`, then the features. A feature that the posts
        cannot give is null.

    Examples
    --------
    >>> import earlyrisk as er
    >>> er.feature_table(er.read("study/")).shape
    (36, 257)
    """
    at_risk = np.array([cohort.labels.get(subject, False) for subject in cohort.subjects])
    names, rows = _named_features(cohort, at_risk if at_risk.any() else ~at_risk, lexicon)
    table = pl.DataFrame(rows, names, orient="row").fill_nan(None)
    return table.insert_column(0, pl.Series("subject", cohort.subjects))


def rank_features(cohort: Cohort, *, lexicon: PathLike | None = None) -> pl.DataFrame:
    """Rank the 256 features by how well each alone separates the classes, by chi-squared.

    Feature selection keeps those that score above 0.

    Parameters
    ----------
    cohort : Cohort
        The posts and their labels.
    lexicon : path, optional
        A file of word lists to use in place of the built-in ones.

    Returns
    -------
    polars.DataFrame
        A row for each feature, the best first. Equal scores share a rank. A feature that no
        subject has comes last, with nulls.

    Examples
    --------
    >>> import earlyrisk as er
    >>> ranking = er.rank_features(er.read("study/"))
    >>> ranking.columns, len(ranking)
    (['rank', 'feature', 'family', 'chi2'], 256)
    """
    cohort, labels = cohort.labelled()
    at_risk = labels.at_risk
    names, rows = _named_features(cohort, at_risk, lexicon)
    scores = np.where(np.isnan(rows).all(axis=0), np.nan, chi_squared(rows, at_risk))
    families = [column.family for column in FEATURES]
    table = pl.DataFrame({"feature": names, "family": families, "chi2": scores}).fill_nan(None)
    rank = pl.col("chi2").round(9).rank("min", descending=True).cast(pl.Int64).alias("rank")
    return table.select(rank, pl.all()).sort("rank", nulls_last=True, maintain_order=True)


def compare_rankings(a: pl.DataFrame, b: pl.DataFrame) -> pl.DataFrame:
    """Set two cohorts' rankings of the features side by side.

    Parameters
    ----------
    a, b : polars.DataFrame
        Two results of `rank_features`.

    Returns
    -------
    polars.DataFrame
        A row for each feature: first those that both rankings keep, then by the sum of the ranks.
        A unigram that only one cohort has is null in the other's columns.

    Examples
    --------
    >>> import earlyrisk as er
    >>> a, b = (er.rank_features(er.read(path)) for path in ["study/", "new-study/"])
    >>> er.compare_rankings(a, b).columns
    ['feature', 'family', 'rank_a', 'chi2_a', 'rank_b', 'chi2_b', 'kept_in_both']
    """
    sides = [
        ranking.select("feature", "family", pl.col("rank", "chi2").name.suffix(suffix))
        for ranking, suffix in [(a, "_a"), (b, "_b")]
    ]
    both = sides[0].join(sides[1], ["feature", "family"], "full", coalesce=True)
    kept = pl.all_horizontal(pl.col("chi2_a", "chi2_b").fill_null(0) > 0)
    ranks = pl.sum_horizontal(pl.col("rank_a", "rank_b").fill_null(len(FEATURES) + 1))
    return both.with_columns(kept_in_both=kept).sort(~kept, ranks, "feature")


def chi_squared_for_report(
    detectors: Iterable[Detector], batch: Batch, labels: Labels
) -> dict[str, float] | None:
    """Return each feature's chi-squared above 0, best first, or None if no model reads them.

    `labels` are those of the batch's first subjects, the training ones. A unigram is named by its
    number, as a report must hold no word from the posts.
    """
    if not any(
        {*LINGUISTIC_FEATURES} <= {*detector.model.needs().features} for detector in detectors
    ):
        return None
    batch = batch.take(np.arange(len(labels)))
    rows = subject_features(learn_features(batch, labels.at_risk), batch)
    scores = chi_squared(rows, labels.at_risk)
    best = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > 0)]
    return {FEATURES[place].name: float(scores[place]) for place in best}


def _named_features(
    cohort: Cohort, at_risk: Bools, lexicon: PathLike | None
) -> tuple[list[str], Floats]:
    batch = Batch.of(cohort, LINGUISTIC_FEATURES, Encoder())
    learned = learn_features(batch, at_risk, os.fspath(lexicon or ""))
    return feature_names(learned, batch), subject_features(learned, batch)
