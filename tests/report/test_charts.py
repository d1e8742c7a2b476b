from xml.etree import ElementTree

import numpy as np
from browser import opened, watched
from hypothesis import given
from hypothesis import strategies as st

from earlyrisk.report.charts.chart import Axis, Band, Bars, Chart, Line, Points, Reference
from earlyrisk.report.charts.drawing import svg
from earlyrisk.report.charts.scales import limits_and_ticks, thinned

MARKUP = '</text><script>throw 1</script>&"'
numbers = st.floats(-1e6, 1e6) | st.just(np.nan)


def every_mark(x, y, text="Name"):
    marks = [
        Band(x, np.subtract(y, 1), y, text),
        Line(x, y, text, steps=True, markers=True),
        Points(x, y, text, style=1),
        Bars(y, 0, x, text, style=2),
        Reference(y=0.5, label=text),
        Reference(x=1, label=text),
    ]
    return Chart(text, Axis(text), Axis(text), marks, text)


def ticks(axis, values, most=6):
    return list(limits_and_ticks(axis, np.array(values, float), most)[1].values())


def test_ticks_are_round_numbers():
    assert ticks(Axis(), [0.03, 0.58]) == ["0", "0.1", "0.2", "0.3", "0.4", "0.5", "0.6"]
    assert ticks(Axis(whole=True), [1, 3]) == ["1", "2", "3"]
    assert ticks(Axis(whole=True), [1, 2000]) == ["1", "500", "1,000", "1,500", "2,000"]
    assert ticks(Axis(limits=(0, 1), percent=True), [], 2) == ["0%", "50%", "100%"]
    assert ticks(Axis(log=True), [0, 1, 1000]) == ["1", "10", "100", "1,000"]


@given(st.lists(st.tuples(numbers, numbers), max_size=8), st.text())
def test_any_values_and_text_give_well_formed_svg(points, text):
    x, y = np.array(points).reshape(-1, 2).T
    for path in ElementTree.fromstring(svg(every_mark(x, y, text))).findall(".//{*}path"):
        assert "nan" not in path.get("d") and "inf" not in path.get("d")


def test_a_long_series_keeps_its_peaks_and_gaps():
    x, y = np.linspace(0, 99.9, 100_000), np.random.default_rng(0).normal(size=100_000)
    y[[777, 40_404, 60_500]] = 9, -9, np.nan
    kept = thinned(x, y)
    assert len(kept) < 410 and {0, 777, 40_404, 60_500, 99_999} <= set(kept)


def test_a_chart_is_a_file_of_its_own_whose_text_stays_text(tmp_path):
    (tmp_path / "chart.svg").write_text(svg(every_mark([1, 2], [3, 4], MARKUP)), "utf-8")
    with opened(tmp_path / "chart.svg") as page:
        assert MARKUP in page.locator("text").all_text_contents()


def test_the_browser_notices_errors_and_requests(tmp_path):
    (tmp_path / "page.html").write_text('<img src="absent.png"><script>throw "up"</script>')
    with watched(tmp_path / "page.html") as (_, errors, requests):
        assert "up" in errors and requests == [(tmp_path / "absent.png").as_uri()]
