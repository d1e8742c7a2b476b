import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import earlyrisk as er
from earlyrisk.cli.demo_cohort import invented_cohort
from earlyrisk.data.targets import Labels, Target
from earlyrisk.data.timelines import Timelines
from earlyrisk.evaluation import split
from earlyrisk.metrics.chance import Chance
from earlyrisk.models.policies.base import Rounds
from earlyrisk.report.headlines import headlines

START = datetime(2024, 1, 1, 12, tzinfo=UTC)
WORDS = [f"word{number}" for number in range(200)]
ALERT_AT_3 = er.Threshold(threshold=0, least_k=3, consecutive=1)


@pytest.fixture(autouse=True)
def _usual_defaults(monkeypatch, small_below):
    monkeypatch.setattr(split, "SMALL_BELOW", small_below)


def study(sign_days, visits=(10,), seed=0, **options):
    """40 people write 20 days of noise, each with a word of their own. Half show a sign."""
    random, posts, sheet = np.random.default_rng(seed), [], []
    for person in range(40):
        for day in range(20):
            words = [*random.choice(WORDS, 5), f"own{person}"]
            words += ["hopeless"] * (person % 2 and day in sign_days)
            posts.append((f"p{person}", " ".join(words), START + timedelta(day)))
        sheet += [
            (f"p{person}", START.date() + timedelta(day), 3 + 12 * (person % 2)) for day in visits
        ]
    return er.Cohort.from_frame(
        pl.DataFrame(posts, ["subject", "text", "time"], orient="row"),
        pl.DataFrame(sheet, ["subject", "date", "phq9"], orient="row"),
        target="phq9",
        cutoff=10,
        **options,
    )


@pytest.mark.slow
def test_a_small_cohort_gets_repeats_and_a_permutation_test(tmp_path):
    result = er.evaluate(study(range(3, 6)), "tfidf")
    assert result.summary.chance["tfidf"] == Chance(True, 0.04, 24)
    assert "5 repeats" in result.description
    assert "Its scores are better than chance: p = 0.04" in repr(result)
    result.write(tmp_path)
    assert (tmp_path / "run.csv").read_bytes() == (tmp_path / "run-repeat1.csv").read_bytes()


@pytest.mark.parametrize(("at_risk", "repeats"), [(10, 5), (30, 1)])
def test_a_cohort_with_few_at_risk_is_small_too(at_risk, repeats):
    cohort = invented_cohort(150)
    labels = {subject: place < at_risk for place, subject in enumerate(cohort.subjects)}
    found = split.Split.within(er.Cohort.from_frame(cohort.posts, labels), 5, None, None, 0)
    assert len(found.repeats) == repeats


def test_a_bound_on_false_alerts_counts_a_persons_cases_once():
    scores, ones = np.arange(1, 21) / 100, np.ones(20, int)
    rounds = Rounds(Timelines.of(ones), ones, ones, {"score": scores})
    policy, controls = er.Threshold(max_false_alerts=0.2), np.zeros(20, bool)
    assert policy.fit(rounds, controls, 0).threshold == pytest.approx(0.17, abs=1e-4)
    by_person = policy.fit(rounds, controls, 0, groups=np.arange(20) // 4)
    assert by_person.threshold == pytest.approx(0.2, abs=1e-4)


def test_a_sign_that_shows_only_after_the_assessment_gives_chance():
    result = er.evaluate(study(range(10, 20)), "tfidf", repeats=2)
    assert result.metrics["auc"] < 0.7
    assert "Its scores cannot be told from chance" in repr(result)
    assert not result.audit


def test_a_persons_cases_share_a_fold_so_their_own_words_tell_nothing():
    result = er.evaluate(study((), visits=(8, 12, 16, 20)), "tfidf", repeats=1)
    assert "160 cases of 40 people" in result.description
    assert "of 80 cases at risk" in repr(result)
    assert "subject" not in repr(result) + result.to_html().partition("<main")[2]
    assert not result.summary.chance["tfidf"].better_than_chance
    low, high = result.intervals["auc"]
    assert low < 0.5
    assert high - low > 0.22  # 160 independent subjects would give 0.18


def test_a_detector_keeps_no_term_that_only_one_persons_cases_use():
    def terms(visits):
        return len(er.Detector("tfidf").fit(study((), visits)).fitted.learned["vocabulary"])

    assert terms((18, 19, 20)) == terms((20,))


def test_earliness_in_days_survives_the_runs_file(tmp_path):
    cohort = study(range(20), window="7d")
    result = er.evaluate(cohort, "tfidf", ALERT_AT_3, repeats=1, permutations=0)
    assert result.metrics["days_before_tp"] == 4.5
    assert result.metrics["days_before_alert_all"] == 6.5
    assert result.summary.trivial["alert all"].metrics["days_before_tp"] == 6.5
    assert not any("days" in line for line in headlines(result.summary))
    result.write_tables(tmp_path / "tables.md")
    beside = "assessment | 4.5 |\n| Median days, if all were alerted at once | 6.5 |"
    assert beside in (tmp_path / "tables.md").read_text()
    result.run.write_csv(tmp_path / "run.csv")
    assert er.score(er.read_run(tmp_path / "run.csv"), cohort.labels)["days_before_tp"] == 4.5
    with pytest.raises(er.InputError, match="may have read later posts"):
        er.score(replace(result.run, days_before=None), cohort.labels)


def test_findings_reach_every_output_but_their_terms_only_the_console(tmp_path):
    cohort, quick = study(range(2, 8)), {"repeats": 1, "permutations": 0}
    result = er.evaluate(cohort, "tfidf", **quick)
    assert "--mask hopeless" in repr(result)
    assert [finding["kind"] for finding in json.loads(result.to_json())["audit"]] == ["term"]
    assert "give the label away" in result.to_html()
    assert "hopeless" not in result.to_html() + result.to_json()
    masked = er.evaluate(cohort, "tfidf", mask="Hopeless", **quick)
    assert not masked.audit
    assert masked.metrics["auc"] < 0.7 < result.metrics["auc"]


def test_a_test_cohort_may_share_neither_posts_nor_ids(cohort):
    def renamed(other, name):
        posts = other.posts.with_columns(pl.col("subject").str.replace(r"invented-\d+", name))
        return er.Cohort(posts, replace(other.labels, subjects=er.Cohort(posts).subjects))

    with pytest.raises(er.InputError, match=r"12 subject.* same posts"):
        er.evaluate(cohort, "tfidf", test=renamed(invented_cohort(12), "new"), same_ids=True)
    namesakes = renamed(invented_cohort(30, seed=1), "invented-0")
    with pytest.raises(er.InputError, match="--same-ids"):
        er.evaluate(cohort, "tfidf", test=namesakes)
    chance = er.evaluate(cohort, "tfidf", test=namesakes, same_ids=True).summary.chance["tfidf"]
    assert (chance.better_than_chance, chance.permutations) == (True, 999)


def test_the_permutation_test_holds_its_level():
    random = np.random.default_rng(0)
    labels = Labels(list("abcdef"), np.array([[1.0], [0]] * 3), Target())
    found = [
        Chance.by_permutation(random.random(), labels, lambda _: random.random(), 24, 0)
        for _ in range(2000)
    ]
    assert 0.025 < np.mean([chance.better_than_chance for chance in found]) < 0.055
    assert 0.45 < np.mean([chance.p <= 0.5 for chance in found]) < 0.55


def test_shuffles_move_a_persons_labels_together():
    groups, shares = np.array([0, 0, 1, 2, 2, 3]), np.array([[1.0], [1], [1], [0], [0], [0]])
    seen = set()
    labels = Labels(list("abcdef"), shares, Target(), groups)
    Chance.by_permutation(1, labels, lambda shuffled: seen.add(tuple(shuffled.at_risk)) or 0, 50, 0)
    assert seen == {(a, a, b, not a, not a, not b) for a in (True, False) for b in (True, False)}
