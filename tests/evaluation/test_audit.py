from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

import earlyrisk as er
from earlyrisk.cli.demo_cohort import invented_cohort
from earlyrisk.evaluation.audit.audit import audit
from earlyrisk.features.keywords import without_terms

AT_RISK = pl.col("subject").str.tail(1).cast(int) < 3
K = pl.int_range(pl.len()).over("subject")


def clean(seed=0):
    cohort, random = invented_cohort(60, seed), np.random.default_rng(seed)
    start = dict(zip(cohort.subjects, random.integers(0, 300, 60).tolist(), strict=True))
    days = pl.duration(days=pl.col("subject").replace_strict(start) + K)
    posts = cohort.posts.with_columns(
        time=pl.lit(datetime(2023, 1, 1, tzinfo=UTC)) + days,
        likes=random.poisson(5, len(cohort.posts)).astype(float),
        platform=random.choice(["Telegram", "WhatsApp"], len(cohort.posts)),
    )
    attributes = pl.DataFrame(
        {
            "subject": cohort.subjects,
            "age": random.integers(18, 70, 60).astype(str),
            "gender": random.choice(["f", "m"], 60),
        }
    )
    return replace(cohort, posts=posts, attributes=attributes)


def planted(column, at_risk, table="posts"):
    cohort = clean()
    changed = pl.when(AT_RISK).then(at_risk).otherwise(column).alias(column)
    return replace(cohort, **{table: getattr(cohort, table).with_columns(changed)})


def with_text(ending):
    return planted("text", pl.when(K == 2).then(pl.col("text") + ending).otherwise("text"))


@pytest.mark.slow
def test_sound_cohorts_seldom_give_a_finding():
    def relabelled(seed):  # the invented signs are so few that their words may give a label away
        cohort = clean(seed)
        shares = np.random.default_rng(seed).permutation(cohort.labels.shares)
        return replace(cohort, labels=replace(cohort.labels, shares=shares))

    assert sum(bool(audit(relabelled(seed))) for seed in range(40)) <= 2


@pytest.mark.parametrize(
    ("kind", "column", "at_risk", "table"),
    [
        ("date", "time", pl.col("time") - pl.duration(days=250), "posts"),
        ("date", "time", pl.lit(datetime(2023, 6, 1, tzinfo=UTC)) + pl.duration(days=K), "posts"),
        ("platform", "platform", pl.lit("Reddit"), "posts"),
        ("missing", "likes", None, "posts"),
        ("missing", "age", None, "attributes"),
        ("covariate", "gender", pl.lit("x"), "attributes"),
        ("covariate", "age", (pl.col("age").cast(int) // 5 + 12).cast(str), "attributes"),
    ],
)
def test_a_planted_circumstance_is_found_and_nothing_else(kind, column, at_risk, table):
    (finding,) = audit(planted(column, at_risk, table))
    assert finding.kind == kind
    assert finding.size > 0.8
    assert f"AUC {finding.size:.2f}" in finding.message


def test_short_timelines_are_found():
    cohort = clean()
    findings = audit(replace(cohort, posts=cohort.posts.filter(~AT_RISK | (K < 7))))
    assert {finding.kind: finding.size for finding in findings}["length"] == 1


def test_another_language_is_found():
    spanish = pl.format("Hoy fuimos al mercado con mi hermana y compramos {} naranjas.", "likes")
    assert {finding.kind: finding.size for finding in audit(planted("text", spanish))}[
        "language"
    ] == 1


@pytest.mark.parametrize(("ending", "term"), [(" Diagnosed.", "diagnosed"), ("我被确诊了", "确诊")])
def test_a_term_that_gives_the_label_away_is_named_apart_and_can_be_masked(ending, term):
    cohort = with_text(pl.lit(ending))
    (finding,) = audit(cohort)
    assert (finding.kind, finding.size) == ("term", pytest.approx(1))
    assert term in finding.terms
    assert term in str(finding)
    assert term not in repr(finding.shareable())
    assert not audit(without_terms(cohort, finding.terms))


@pytest.mark.parametrize(
    ("at_risk", "control"), [("our therapist", "our. therapist"), ("#gloom", "gloom")]
)
def test_a_phrase_or_a_hashtag_is_found_though_all_use_its_words(at_risk, control):
    ending = pl.when(AT_RISK).then(pl.lit(f" {at_risk}")).otherwise(pl.lit(f" {control}"))
    cohort = clean()
    cohort = replace(cohort, posts=cohort.posts.with_columns(pl.col("text") + ending))
    assert [finding.terms for finding in audit(cohort)] == [(at_risk,)]


def test_a_subjects_values_are_shown_but_never_shared():
    (finding,) = audit(planted("gender", pl.lit("see Dr Ruiz"), "attributes"))
    assert "100% of the 18 with 'see dr ruiz'" in str(finding)
    assert "ruiz" not in repr(finding.shareable())


def test_a_date_among_the_attributes_is_tested_as_one():
    cohort = clean()
    days = pl.duration(days=pl.row_index().cast(int) + 100 * AT_RISK)
    joined = cohort.attributes.with_columns(joined=(pl.date(2022, 1, 1) + days).cast(str))
    (finding,) = audit(replace(cohort, attributes=joined))
    assert (finding.column, finding.size) == ("joined", 1)


@pytest.mark.parametrize("people", [60, 500])
def test_answers_from_a_menu_and_a_common_opening_make_no_duplicates(people):
    menu = [f"This is answer {number}, picked from the list in the app." for number in range(12)]
    random, rows = np.random.default_rng(0), []
    for person in range(people):
        picked = random.choice(menu, random.choice([3, 4, 60])).tolist()
        texts = [*menu, f"mine {person}"] if person < 20 else picked
        rows += [(f"p{person}", text) for text in texts]
    assert not audit(er.Cohort.from_frame(pl.DataFrame(rows, ["subject", "text"], orient="row")))


def test_many_copies_of_a_timeline_are_one_group_but_short_ones_are_not():
    writers = [*["bot"] * 15, *["brief"] * 15, *range(70)]
    rows = [
        (f"p{number:02}", "ok" if who == "brief" else f"Entry {day} in the diary of {who}.")
        for number, who in enumerate(writers)
        for day in range(5)
    ]
    posts = pl.DataFrame(rows, ["subject", "text"], orient="row")
    cohort = er.Cohort.from_frame(posts, {f"p{number:02}": number % 2 for number in range(100)})
    labelled, labels = cohort.labelled()
    (finding,) = audit(cohort)
    assert finding.subjects == tuple(cohort.subjects[:15])
    assert audit(labelled, grouped=True) == [finding]
    assert len(set(labels.groups)) == 86


def test_an_edited_copy_is_found_however_many_visits_each_has():
    rows = [
        (
            name,
            f"Post {day} of the diary of {who}, long enough to tell.{edit * (day % 3 == 0)}",
            day,
        )
        for name, who, edit in (("a", "a", ""), ("b", "b", ""), ("twin", "a", " Edited."))
        for day in range(1, 20)
    ]
    posts = pl.DataFrame(rows, ["subject", "text", "time"], orient="row")
    posts = posts.with_columns(time=pl.date(2024, 1, "time"))
    visits = posts.filter(pl.col("time").dt.day() > 10).select("subject", date="time", label=1)
    (finding,) = audit(er.Cohort.from_frame(posts, visits))
    assert finding.subjects == ("a", "twin")


def test_terms_that_share_the_work_are_found_together():
    words = pl.col("subject").str.tail(1).replace_strict({"0": " aa", "1": " bb"}, default=" cc")
    (finding,) = audit(with_text(words))
    assert finding.size > 0.9
    assert {"aa", "bb", "cc"} & set(finding.terms)


@pytest.mark.parametrize("kept", [K >= 0, K >= 2, K < 6])
def test_a_copied_timeline_is_found_and_shares_its_originals_group(kept):
    cohort = clean()
    original = cohort.subjects[4]
    copy = cohort.posts.filter(pl.col("subject") == original).filter(kept)
    copy = copy.with_columns(pl.col("text").str.to_uppercase(), subject=pl.lit("twin"))
    cohort = er.Cohort.from_frame(pl.concat([cohort.posts, copy]), {**cohort.labels, "twin": 0})
    (finding,) = audit(cohort)
    assert (finding.kind, set(finding.subjects)) == ("duplicate", {original, "twin"})
    groups = cohort.labelled()[1].groups
    assert groups[4] == groups[-1]
    assert len(set(groups)) == 60


def test_too_few_subjects_but_for_copies_is_refused_with_that_cause():
    cohort = invented_cohort(4)
    copies = [cohort.posts.with_columns(pl.col("subject") + mark) for mark in "abc"]
    labels = {subject + mark: label for subject, label in cohort.labels.items() for mark in "abc"}
    with pytest.raises(er.InputError, match=r"3 at risk and 1 control, as .* copies"):
        er.Detector("tfidf").fit(er.Cohort.from_frame(pl.concat(copies), labels))
