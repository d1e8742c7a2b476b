import subprocess
import sys

import polars as pl
import pytest
from helpers import cohort_of

import earlyrisk as er
from earlyrisk.evaluation.feature_tables import compare_rankings, feature_table, rank_features


def study(sign, labelled=True):
    """Ten subjects at risk write the sign, and ten controls write of football."""
    timelines = {f"s{n:02}": [sign if n < 10 else "we like football"] for n in range(20)}
    labels = {subject: int(subject < "s10") for subject in timelines}
    return cohort_of(timelines, labels if labelled else None)


@pytest.fixture(scope="module")
def ranking():
    return rank_features(study("I feel depressed"))


def test_the_table_names_its_columns_and_has_nulls_for_what_is_missing():
    table = feature_table(study("I feel feel depressed"))
    assert table.shape == (20, 257)
    assert table.columns[:4] == ["subject", "unigram_feel", "unigram_depressed", "unigram_3"]
    picked = table.select("subject", "unigram_feel", "depress", "night")[[0, 19]]
    assert picked.rows() == [("s00", 0.5, 0.25, None), ("s19", 0, 0, None)]


def test_without_labels_the_unigrams_come_from_everyone():
    cohort = study("I feel depressed", labelled=False)
    assert {"unigram_feel", "unigram_football"} < set(feature_table(cohort).columns)
    with pytest.raises(er.InputError, match="no labels"):
        rank_features(cohort)


def test_the_ranking_is_best_first_with_what_nobody_has_last(ranking):
    assert ranking.columns == ["rank", "feature", "family", "chi2"] and len(ranking) == 256
    rows = ranking.rows_by_key("feature", unique=True)
    kept = (ranking["chi2"] > 0).sum()
    assert rows["depress"] == (1, "depression", 20)
    assert rows["unigram_feel"] == (1, "unigrams", 20)
    assert rows["sleep"] == (kept + 1, "depression", 0)
    assert ranking.row(-1) == (None, "sep_to_nov", "seasons", None)
    assert ranking["chi2"].drop_nulls().is_sorted(descending=True)


def test_two_rankings_are_set_side_by_side(ranking):
    both = compare_rankings(ranking, rank_features(study("I feel hungry")))
    assert both.columns[2:] == ["rank_a", "chi2_a", "rank_b", "chi2_b", "kept_in_both"]
    rows = both.select("feature", pl.col("chi2_a", "chi2_b", "kept_in_both"))
    rows = rows.rows_by_key("feature", unique=True)
    assert rows["unigram_feel"] == rows["i"] == (20, 20, True)
    assert rows["depress"] == (20, 0, False)
    assert rows["unigram_hungry"] == (None, 20, False)
    assert both["kept_in_both"].is_sorted(descending=True) and len(both) == 257


def test_the_command_says_what_can_be_had_without_labels(tmp_path):
    study("I feel depressed").posts.write_csv(file := tmp_path / "posts.csv")
    command = [sys.executable, "-m", "earlyrisk", "features", file]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and "--out FILE" in done.stderr
