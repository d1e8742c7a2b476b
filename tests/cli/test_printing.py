"""The printed summary is short, but keeps all that guards against a false finding."""

from dataclasses import replace

import polars as pl
import pytest
from helpers import KeywordCount, with_classes

import earlyrisk as er
from earlyrisk.cli.printing import print_evaluation, print_summary
from earlyrisk.metrics.summary import Estimate
from earlyrisk.report.headlines import comparison, outcome


@pytest.fixture(scope="module")
def result(cohort):
    """Those at risk use a word that gives their label away."""
    at_risk = pl.col("subject").replace_strict(dict(cohort.labels))
    word = pl.when(at_risk).then(pl.lit(" diagnosed")).otherwise(pl.lit(""))
    leaking = replace(
        cohort,
        posts=cohort.posts.with_columns(pl.col("text") + word),
        attributes=pl.DataFrame({"subject": cohort.subjects, "sex": ["f", "m"] * 30}),
    )
    return er.evaluate(leaking, ["tfidf", KeywordCount()], folds=2, by="sex")


def test_the_default_has_the_finding_its_guards_and_what_was_asked_for(result, capsys):
    print_evaluation(result)
    printed = capsys.readouterr().out
    text = " ".join(printed.split())
    assert "Model 'tfidf' found 18 of 18 subjects at risk" in text
    assert "are better than chance" in text and "--mask diagnosed" in text
    assert "Falsely alerted, by sex" in text
    assert "Brier" not in text and "Paired differences" not in text
    row = next(line for line in printed.splitlines() if line.startswith("keyword-count"))
    metrics = result.summary.models["keyword-count"].metrics
    for figure in (
        f"{metrics['auc']:.2f} [",
        f"{metrics['recall']:.0%} [",
        f"{1 - metrics['specificity']:.0%} [",
        f"{metrics['erde30']:.3f}",
    ):
        assert figure in row


@pytest.mark.parametrize("details", [False, True])
def test_many_models_with_long_names_fit_100_columns_whole(cohort, capsys, details):
    summary = er.evaluate(with_classes(cohort), "tfidf", folds=2).summary
    names = [f"evidence-text+images+behaviour{number}" for number in range(7)]
    summary = replace(summary, models=dict.fromkeys(names, summary.models["tfidf"]), revisable={})
    print_summary(summary, "Seven models.", details=details)
    printed = capsys.readouterr().out
    assert max(map(len, printed.splitlines())) <= 100
    assert all(name in printed for name in names) and "Macro" in printed
    assert ("true class by row" in printed) == details


@pytest.mark.parametrize(
    ("interval", "verdict"),
    [((0.01, 0.2), "higher"), ((-0.2, -0.01), "lower"), ((0, 0.2), "not clearly different")],
)
def test_a_difference_counts_only_if_its_interval_excludes_zero(result, interval, verdict):
    difference = Estimate({"auc": sum(interval) / 2}, {"auc": interval})
    summary = replace(result.summary, differences={"other": difference})
    assert comparison(summary) == f"Compared with 'tfidf', the AUC is {verdict} for 'other'."


def test_a_single_subject_is_not_plural(result):
    said = outcome(replace(result.summary, subjects=2, people=2, at_risk=1), "tfidf")
    assert "1 of 1 subject at risk" in said and said.endswith("of 1 control.")
