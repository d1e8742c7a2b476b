import json
import re
from dataclasses import dataclass, replace
from html import unescape
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from browser import opened, overflows
from helpers import KeywordCount, with_classes
from typer.testing import CliRunner

import earlyrisk as er
from earlyrisk.cli.demo_cohort import invented_cohort
from earlyrisk.cli.main import app
from earlyrisk.data.targets import Labels, Target
from earlyrisk.data.timelines import Timelines
from earlyrisk.evaluation.provenance import WITHHELD, shareable_settings
from earlyrisk.metrics.readings import Readings
from earlyrisk.metrics.summary import Estimate
from earlyrisk.metrics.tasks.catalogue import ERISK
from earlyrisk.models import FeatureForest, MultimodalCnn
from earlyrisk.models.evidence.evidence import Evidence
from earlyrisk.report.headlines import outcome
from earlyrisk.report.tables import MetricTable

MARKUP = '<img src=x onerror="document.title=1"></script>&amp;'


def with_attributes(cohort, **columns):
    return replace(cohort, attributes=pl.DataFrame({"subject": cohort.subjects, **columns}))


def headings(result):
    return re.findall("<h2>(.*?)</h2>", result.to_html())


@pytest.fixture(scope="module")
def study():
    return with_attributes(invented_cohort(100), sex=["mujer", "男性"] * 50)


@pytest.fixture(scope="module")
def result(study):
    return er.evaluate(study, ["tfidf", KeywordCount()], folds=2, by="Sex")


def test_what_matters_comes_first_and_what_repeats_it_last(result, study):
    found = sum(
        study.labels[subject] for subject in np.compress(result.run.alert_k, result.run.subjects)
    )
    lead = unescape(re.search('<p class="lead">(.*?)</p>', result.to_html())[1])
    assert f"Model 'tfidf' found {found} of 30 subjects at risk, half of them by post" in lead
    assert "of 70 controls" in lead and "chance" in lead
    assert headings(result) == [
        "The models side by side",
        "After the last post",
        "Round by round",
        "Scores by class",
        "Earliness against false alerts",
        "How many alerts would be right",
        "Errors by Sex",
        "Further tables",
        "To repeat this",
    ]
    assert "no calibration for 'keyword-count'" in unescape(result.to_html())
    assert result.settings["data"] in result.to_html()


@pytest.mark.slow
def test_the_page_works_in_a_browser(result, tmp_path):
    result.write(tmp_path)
    found, false = result.metrics["recall"], 1 - result.metrics["specificity"]
    with opened(tmp_path / "report.html") as page:
        cells = page.locator("[data-rates] output")
        page.fill("#prevalence", "2.5")
        right = 0.025 * found / (0.025 * found + 0.975 * false)
        assert cells.nth(0).inner_text() == f"{right:.1%}"
        assert cells.nth(3).inner_text() == f"{975 * false:.1f}"

        page.fill("#prevalence", "10")
        printed = page.locator("table:has-text('10% at risk') tbody td").nth(2).text_content()
        assert printed == " ".join(cells.all_inner_texts()[:2])
        page.fill("#prevalence", "120")
        assert page.is_visible("#hint") and not any(cells.all_inner_texts())

        with page.expect_download() as saved:
            page.click("a[download='roc.svg']")
        assert saved.value.path().read_bytes() == (tmp_path / "figures" / "roc.svg").read_bytes()
        page.set_viewport_size({"width": 360, "height": 700})
        assert not overflows(page)
        page.emulate_media(media="print")
        assert not page.is_visible("#calculator") and page.is_visible("text=10% at risk")


def test_an_earlier_evaluations_figures_go_and_other_files_stay(result, study, tmp_path, caplog):
    result.write(tmp_path)
    (tmp_path / "figures" / "scores-2-edited.svg").write_text("mine")
    assert (tmp_path / "figures" / "scores-2.svg").exists()
    later = er.evaluate(study, KeywordCount(), folds=2, repeats=1, permutations=0)
    later.write(tmp_path)
    shown = re.findall('download="(.*?)"', later.to_html())
    found = {file.name for file in (tmp_path / "figures").iterdir()}
    assert found == {*shown, "scores-2-edited.svg"}
    assert (tmp_path / "run-tfidf.csv").exists() and "runs of another evaluation" in caplog.text


@pytest.mark.slow
def test_a_notebook_gets_the_page_in_a_frame(result, tmp_path):
    (tmp_path / "notebook.html").write_text(result._repr_html_(), "utf-8")
    with opened(tmp_path / "notebook.html") as page:
        assert page.locator("h1").count() == 0
        assert page.frame_locator("iframe").locator("output").first.inner_text().endswith("%")


@pytest.mark.slow
def test_markup_in_names_shows_as_text(study, tmp_path):
    class Marked(KeywordCount):
        name = f"model {MARKUP}"

    classes = {
        subject: [f"<b>a{number % 2}</b>", "<i>"][not at_risk]
        for number, (subject, at_risk) in enumerate(study.labels.items())
    }
    cohort = er.Cohort.from_frame(study.posts, classes, positive="<b>a0</b>,<b>a1</b>")
    cohort = with_attributes(cohort, **{"<u>": [MARKUP, "{{ 1 }}"] * 50})
    result = er.evaluate(cohort, Marked(), folds=2, by="<u>")
    result.write_html(tmp_path / "report.html")
    with opened(tmp_path / "report.html") as page:
        assert page.locator("img, i, u").count() == 0
        assert f"model {MARKUP}" in page.inner_text(".lead")
        assert {MARKUP, "{{ 1 }}", "<b>a0</b>"} <= set(page.locator("th").all_inner_texts())
        assert "<b>a1</b>" in page.locator("svg text").all_text_contents()
    result.write_figures(tmp_path / "figures")
    drawings = [ElementTree.parse(file) for file in (tmp_path / "figures").iterdir()]
    assert len(drawings) == result.to_html().count("Save as SVG") > 8


def test_nothing_written_names_a_subject_a_term_or_a_path(study, tmp_path):
    at_risk = pl.col("subject").is_in([subject for subject, flag in study.labels.items() if flag])
    text = pl.col("text") + pl.when(at_risk).then(pl.lit(" zqtell zqmask")).otherwise(pl.lit(""))
    posts = study.posts.with_columns(text=text)
    copy = posts.filter(subject=study.subjects[0]).with_columns(subject=pl.lit("zqcopy"))
    cohort = er.Cohort.from_frame(pl.concat([posts, copy]), {**study.labels, "zqcopy": True})
    # The audit quotes values of five subjects or more.
    wards = ["zqward" if n < 20 and n % 10 < 3 else "ab"[n % 10 < 3] for n in range(101)]
    cohort = with_attributes(cohort, ward=wards, note=[f"zqnote {n}" for n in range(101)])
    (tmp_path / "zqlexicon.csv").write_text("word,category\nzqlisted,sleep\n")
    forest = FeatureForest(
        drop=("unigram_zqdrop", "night"), lexicon=str(tmp_path / "zqlexicon.csv"), trees=5
    )
    models = [forest, KeywordCount("zqword")]
    result = er.evaluate(cohort, models, folds=2, mask="zqmask", by="ward,note")
    assert {"term", "duplicate", "covariate"} <= {finding.kind for finding in result.audit}
    assert any(re.fullmatch(r"unigram_\d+", name) for name in result.features)
    assert "Feature ranking" in headings(result)

    result.write(tmp_path / "out")
    shared = [file for file in (tmp_path / "out").rglob("*.*") if file.suffix != ".csv"]
    assert len(shared) > 10
    for file in shared:
        # The page also holds each figure in base 64, which could spell anything.
        written = unescape(re.sub(r"base64,[^\"]+|'sha256-.*?'", "", file.read_text("utf-8")))
        for secret in ("zq", "invented-", str(tmp_path), "baked bread", "worthless"):
            assert secret not in written, file.name
    settings = json.loads(result.to_json())["settings"]
    assert settings["models"]["feature-forest"]["drop"] == ["night", WITHHELD]


def test_settings_keep_numbers_and_choices_but_no_free_text():
    @dataclass(frozen=True)
    class Own(KeywordCount):
        use: str = "/home/ana/text"
        weights: object = None

    own = shareable_settings(Own(weights={"sad": 1}))
    assert own == dict.fromkeys(["word", "use", "weights"], WITHHELD)
    cnn = shareable_settings(MultimodalCnn(("text",), "/data/c.csv", terms=("sad", "low"), size=9))
    assert (cnn["corpus"], cnn["terms"]) == (WITHHELD, (WITHHELD,))
    assert (cnn["use"], cnn["language"], cnn["size"]) == (("text",), "auto", 9)


def test_the_fingerprint_follows_the_data_and_not_its_file(result, study, tmp_path):
    def fingerprint(cohort):
        return er.evaluate(cohort, KeywordCount(), folds=2).settings["data"]

    labelled = study.posts.with_columns(label=pl.col("subject").replace_strict({**study.labels}))
    labelled.sort("subject", descending=True, maintain_order=True).write_ndjson(
        tmp_path / "a.jsonl"
    )
    assert fingerprint(er.read(tmp_path / "a.jsonl")) == result.settings["data"]
    shorter = replace(study, posts=study.posts[1:])
    relabelled = er.Cohort.from_frame(study.posts, {**study.labels, study.subjects[0]: False})
    assert len({result.settings["data"], fingerprint(shorter), fingerprint(relabelled)}) == 3


def test_classes_in_chunks_over_repeats(cohort):
    result = er.evaluate(with_classes(cohort), "tfidf", holdout=0.4, repeats=2, chunks=10)
    assert "Confusion matrix" in headings(result)
    assert "Chunks read" in result.to_html() and "pool the 2 repeats" in result.to_html()


@pytest.mark.slow
def test_a_tiny_test_without_an_alert(cohort, newcomers, tmp_path):
    never = er.Threshold(threshold=2, least_k=1, consecutive=1)
    test = with_attributes(newcomers, sex=["zqf", "zqm"] * 6)
    result = er.evaluate(cohort, "tfidf", never, test=test, by="sex")
    result.write_html(tmp_path / "report.html")
    with opened(tmp_path / "report.html") as page:
        text = page.inner_text("main")
        assert page.locator("output").first.inner_text() == "no alerts"
    assert "found 0 of 5" in text and "too small to draw" in text
    assert result.settings["test_data"] in text
    assert not re.search(r"(?i)\bnan\b|zq", text)


def test_ablation_has_its_section(cohort, encoder):
    likes = pl.Series(np.arange(len(cohort.posts)) % 7)
    cohort = er.Cohort.from_frame(cohort.posts.with_columns(likes=likes), cohort.labels)
    result = er.evaluate(
        cohort, Evidence(reactions=True), holdout=0.3, ablate=True, encoder=encoder
    )
    assert "Ablation" in headings(result) and "ablation.svg" in result.to_html()


def test_the_command_prints_groups_and_refuses_an_unknown_column(study, tmp_path):
    study.posts.write_csv(tmp_path / "posts.csv")
    study.attributes.write_csv(tmp_path / "subjects.csv")
    rows = [f"{subject},{flag:d}" for subject, flag in study.labels.items()]
    (tmp_path / "labels.csv").write_text("\n".join(["subject,label", *rows]))
    command = ["evaluate", str(tmp_path), "--model", "tfidf", "--folds", "2", "--by", "sex"]
    printed = CliRunner().invoke(app, command).stdout
    assert re.search(r"Missed, by sex.*mujer +20 +\d+% \[.*男性 +10 ", printed, re.S)
    # This folder is no encoder, so any work would fail in another way.
    with pytest.raises(er.InputError, match=r"--by age: .*no such column. Choose from: .*'sex'"):
        er.evaluate(study, by="age", encoder=tmp_path)


@pytest.mark.slow
def test_the_figures_of_eight_models_on_10000_subjects_stay_under_5_mb(result):
    random, timelines = np.random.default_rng(0), Timelines(np.full(10_000, 5))
    subjects = [str(number) for number in range(10_000)]
    labels = Labels(subjects, random.integers(0, 2, (10_000, 1)) * 1.0, Target())

    def noise():
        score = random.random(len(timelines.k))
        run = er.Run(subjects, timelines, timelines.k, score, timelines.ever(score > 0.9))
        return [Readings.of(run, labels, ERISK)]

    readings = {name: noise() for name in [*result.readings, *"abcdef"]}
    page = replace(result, readings=readings).to_html()
    assert "scores-8.svg" in page and len(page.encode()) < 5_000_000


@pytest.mark.parametrize(("repeats", "median", "post"), [(1, 2.5, 2), (5, 1.9, 2), (5, 3.0, 3)])
def test_the_headline_claims_no_earlier_post_than_the_median_shows(result, repeats, median, post):
    found = result.summary.models["tfidf"]
    models = {"m": replace(found, metrics={**found.metrics, "latency_tp": median})}
    summary = replace(result.summary, models=models, repeats=repeats)
    assert f"half of them by post {post}," in outcome(summary, "m")


def test_a_difference_that_rounds_to_zero_has_no_minus():
    tiny = Estimate({"auc": -1e-9}, {"auc": (-1e-9, 0.1)})
    table = MetricTable.of("", {"m": tiny}, ["auc"], sign="+")
    assert table.rows == {"AUC": [("+0.000", "[+0.000, +0.100]")]}
