"""The subject's page, in Chromium."""

import pytest
from browser import opened, overflows
from helpers import cohort_of

import earlyrisk as er

MARKUP = '</title></p><img src=x onerror="throw 1"><script>throw 2</script>{{ 7*7 }}&amp;'
SIGN = "Lately I feel worthless."
SPANISH = "Hoy he ido al mercado con mi hermana, y después hemos comido en casa. " * 4
LAID_OUT = """() => [...document.querySelectorAll(".posts p")]
    .filter(one => one.checkVisibility({contentVisibilityAuto: true})).length"""


@pytest.fixture(scope="module")
def detector(cohort, encoder):
    return er.Detector(encoder=encoder).fit(cohort)


@pytest.mark.slow
def test_text_stays_text_on_any_screen_and_in_a_notebook(detector, tmp_path):
    texts = [MARKUP, SPANISH, "今天很累。", "a" * 900, *[SIGN] * 6]
    found = detector.explain(cohort_of({MARKUP: texts}), MARKUP)
    found.write_html(tmp_path / "page.html")
    with opened(tmp_path / "page.html") as page:
        assert page.evaluate(LAID_OUT) == len(texts)  # or a screenshot would have no posts
        assert page.inner_text("h1") == f"Subject {MARKUP}" and MARKUP in page.title()
        assert MARKUP in page.text_content("#post-1") and not page.locator("script, img").count()
        assert [page.get_attribute(f"#post-{k} p", "lang") for k in (2, 3)] == ["es", "zh"]
        assert "Alert" in page.text_content(f"#post-{found.alert_k}")
        with page.expect_download() as saving:
            page.get_by_text("Save as SVG").click()
        assert f"Alert at post {found.alert_k}" in saving.value.path().read_text("utf-8")
        for width in (1100, 600, 320):
            page.set_viewport_size({"width": width, "height": 800})
            assert not overflows(page)
    (tmp_path / "notebook.html").write_text('<meta charset="utf-8">' + found._repr_html_(), "utf-8")
    with opened(tmp_path / "notebook.html") as page:
        assert page.frame_locator("iframe").locator("h1").inner_text() == f"Subject {MARKUP}"


@pytest.mark.slow
def test_a_long_page_lays_out_only_what_is_in_sight_and_prints_all(detector, tmp_path):
    texts = ["We baked bread. I missed the bus."] * 1998 + [SIGN, "We played cards."]
    detector.explain(cohort_of({"a": texts}), "a", symptoms=False).write_html(tmp_path / "a.html")
    with opened(tmp_path / "a.html") as page:
        page.click(".strongest a >> nth=0")
        page.wait_for_selector("#post-1999 sup.up")
        assert page.evaluate(LAID_OUT) < 200
        line = "element => getComputedStyle(element).borderBottomStyle"
        assert page.eval_on_selector("#post-1999 span", line) == "solid"
        assert page.eval_on_selector(".key .down", line) == "dotted"
        page.emulate_media(media="print")
        assert page.evaluate(LAID_OUT) == 2000
        page.emulate_media(media="screen")
        page.check("#marked")
        assert page.is_visible("#post-1999") and not page.is_visible("#post-5")


def test_a_subject_from_training_has_a_notice(detector, cohort, newcomers):
    for some, is_known in ((cohort, True), (newcomers, False)):
        found = detector.explain(some, some.subjects[0], symptoms=False)
        assert ("trained on this subject" in found.to_html()) == is_known
        assert ("trained_on" in found.to_frame().columns) == is_known
