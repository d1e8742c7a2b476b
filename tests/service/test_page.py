"""The review page in real Chromium."""

import shutil

import pytest
from browser import QUIET, overflows
from helpers import INTENT
from playwright.sync_api import sync_playwright
from serving import GRIM, LOW, PLAIN, TOKEN, URGENT

pytestmark = pytest.mark.slow

ODD = "../<img src=x onerror=alert(1)>&李" + "x" * 80


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("There is no chromium on PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=QUIET) as launched,
    ):
        yield launched


def tab_of(subject, browser, client):
    page = browser.new_page(http_credentials={"username": "anyone", "password": TOKEN})
    page.goto(str(client.base_url.join(f"/review?id={subject}")))
    return page


def test_a_post_that_comes_while_the_page_is_open_is_not_dismissed_unseen(browser, client):
    client.write("a", *LOW)
    page = tab_of("a", browser, client)
    client.say("a", 6, URGENT)
    page.get_by_label("Note").fill("A quotation")
    page.get_by_role("button", name="Dismiss").click()
    assert "New evidence" in page.get_by_role("alert").inner_text()
    assert page.locator(".new .words").all_inner_texts() == [URGENT]
    assert page.get_by_label("Note").input_value() == "A quotation"
    assert URGENT in tab_of("a", browser, client).locator("main").inner_text()
    page.get_by_role("button", name="Dismiss").click()
    page.get_by_text("No alert is waiting").wait_for()


def test_posts_that_a_programs_dismissal_missed_come_first(browser, client):
    client.write("a", *LOW)
    client.say("a", 6, URGENT)
    client.review("a", "dismiss")
    assert tab_of("a", browser, client).locator(".new .words").all_inner_texts() == [URGENT]


def test_a_confirmation_is_saved_and_shown_the_posts_that_it_missed(browser, client):
    client.write("a", *LOW)
    page = tab_of("a", browser, client)
    client.say("a", 6, URGENT)
    page.get_by_role("button", name="Confirm").click()
    page.get_by_text("Your review was saved").wait_for()
    assert page.locator(".new .words").all_inner_texts() == [URGENT]
    assert client.queue(status="confirmed") == ["a"]


@pytest.mark.parametrize(("first", "second"), [("Confirm", "Dismiss"), ("Dismiss", "Confirm")])
def test_a_stale_tab_is_stopped_and_shown_the_other_review(browser, client, first, second):
    client.write("a", *LOW)
    other, stale = tab_of("a", browser, client), tab_of("a", browser, client)
    other.get_by_label("Note").fill("I rang them")
    other.get_by_role("button", name=first).click()
    other.get_by_text("No alert is waiting").wait_for()
    stale.get_by_role("button", name=second).click()
    assert "Another review" in stale.get_by_role("alert").inner_text()
    assert "I rang them" in stale.locator(".latest").inner_text()
    assert client.subject("a")["status"] == f"{first.lower()}ed"
    stale.get_by_role("button", name=second).click()
    stale.get_by_text("No alert is waiting").wait_for()
    assert client.subject("a")["status"] == f"{second.lower()}ed"


def test_a_person_reviews_the_queue(browser, client):
    url, errors, requests = str(client.base_url).rstrip("/"), [], []
    client.write(ODD, "I feel <b>empty and worthless</b>, numb and alone.", *[GRIM] * 8)
    client.write("second", GRIM, GRIM, PLAIN, PLAIN, PLAIN)
    wrong = browser.new_page(http_credentials={"username": "", "password": "wrong"})
    assert wrong.goto(url).status == 401

    page = browser.new_page(http_credentials={"username": "anyone", "password": TOKEN})
    page.on("console", lambda message: errors.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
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
    assert all(request.startswith((url, "data:")) and TOKEN not in request for request in requests)

    # Another page cannot borrow the password that the browser now holds.
    page.goto("about:blank")
    form = f'<form method="post" action="{url}/review?id=second">'
    page.set_content(f'{form}<button name="decision" value="dismiss">Go</button></form>')
    with page.expect_navigation() as sent:
        page.get_by_role("button").click()
    assert (sent.value.status, client.queue()) == (403, ["second"])


def test_an_urgent_post_is_found_first_and_marked_as_reviewed(browser, client):
    client.write("alerted", *LOW)
    client.write(ODD, PLAIN, INTENT["en"])
    page = tab_of("alerted", browser, client)
    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_role("link", name="Alerts").click()
    assert not overflows(page)
    page.locator(".who").first.click()
    assert "kill myself" in page.locator(".urgent .words").inner_text()
    client.say(ODD, 3, INTENT["es"])
    page.get_by_role("button", name="Mark as reviewed").click()
    page.get_by_text("Urgent posts that were reviewed").wait_for()
    assert "suicidarme" in page.locator(".urgent .words").inner_text()
    page.get_by_role("button", name="Mark as reviewed").click()
    page.get_by_text("Alerts to review").wait_for()
    assert page.locator(".who").all_inner_texts() == ["alerted"]
