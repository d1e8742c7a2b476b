"""The review page in real Chromium."""

import shutil

import pytest
from browser import QUIET, overflows
from playwright.sync_api import sync_playwright
from serving import GRIM, PLAIN, TOKEN

ODD = "../<img src=x onerror=alert(1)>&李" + "x" * 80


@pytest.mark.skipif(not shutil.which("chromium"), reason="There is no chromium on PATH")
def test_a_person_reviews_the_queue(client):
    url, errors, requests = str(client.base_url).rstrip("/"), [], []
    client.write(ODD, "I feel <b>empty and worthless</b>, numb and alone.", *[GRIM] * 8)
    client.write("second", GRIM, GRIM, PLAIN, PLAIN, PLAIN)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET) as browser,
    ):
        wrong = browser.new_page(http_credentials={"username": "", "password": "wrong"})
        assert wrong.goto(url).status == 401

        page = browser.new_page(http_credentials={"username": "anyone", "password": TOKEN})
        page.on("console", lambda one: errors.append(one.text))
        page.on("request", lambda one: requests.append(one.url))
        page.set_viewport_size({"width": 360, "height": 700})
        page.goto(url)
        assert page.locator(".who").all_inner_texts() == [ODD, "second"]
        assert not overflows(page)
        page.locator(".who").first.click()
        assert page.locator("h1").inner_text() == f"Subject {ODD}"
        assert "<b>empty and worthless</b>" in page.locator(".evidence").inner_text()
        assert page.locator(".narrow > svg").is_visible()
        assert not overflows(page)
        page.get_by_label("Note").fill("Called <them> & 谈过。\nFine.")
        page.get_by_role("button", name="Confirm").click()
        page.wait_for_url(f"{url}/")
        assert page.locator(".who").all_inner_texts() == ["second"]
        assert client.subject(ODD)["reviews"][0]["note"] == "Called <them> & 谈过。\nFine."

        with page.expect_download() as download:
            page.get_by_text("Export labels").click()
        assert f"{ODD},1" in download.value.path().read_text("utf-8")
        page.get_by_role("link", name="API").click()
        assert page.get_by_text("POST /subjects/{id}/posts").is_visible()
        assert not overflows(page)
        assert errors == []
        assert all(one.startswith((url, "data:")) and TOKEN not in one for one in requests)

        # Another page cannot borrow the password that the browser now holds.
        page.goto("about:blank")
        form = f'<form method="post" action="{url}/review?id=second">'
        page.set_content(f'{form}<button name="decision" value="dismiss">Go</button></form>')
        with page.expect_navigation() as sent:
            page.get_by_role("button").click()
        assert (sent.value.status, client.queue()) == (403, ["second"])

        # Evidence that comes while the page is open is not dismissed unseen.
        page.goto(f"{url}/review?id=second")
        client.write("second", "I sit there sure that nothing will change, empty.", start=9)
        page.get_by_label("Note").fill("A quotation")
        page.get_by_role("button", name="Dismiss").click()
        assert "New evidence" in page.get_by_role("alert").inner_text()
        assert page.get_by_label("Note").input_value() == "A quotation"
        page.get_by_role("button", name="Dismiss").click()
        page.get_by_text("No alert is waiting").wait_for()
