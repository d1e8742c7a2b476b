import random

import polars as pl
import pytest
from serving import GRIM, LOW, PLAIN, URGENT, on_disk, served

import earlyrisk as er
from earlyrisk.cli.serve import reviews


def test_only_the_masked_sentences_of_an_alert_are_kept(client, db):
    client.write("quiet", PLAIN, PLAIN, "I sit there too heavy to move.", PLAIN)
    assert client.subject("quiet")["evidence"] == []
    client.say("loud", "first-post-id", "I feel empty and worthless, write to ana@example.org.")
    client.write("loud", f"{PLAIN} {GRIM}", GRIM, GRIM)
    found = client.subject("loud")
    texts = [sign["text"] for sign in found["evidence"]]
    assert (found["alert"], found["status"]) == (True, "open")
    assert "I feel empty and worthless, write to [email]." in texts
    assert len(texts) == len(set(texts)) == 4
    for secret in (b"ana@", b"baked bread", b"too heavy", b"first-post-id"):
        assert secret not in on_disk(db)


def test_after_a_dismissal_only_new_evidence_alerts(detector, db):
    with served(detector, db) as client:
        client.write("a", *[GRIM] * 6)
        assert client.review("a", "dismiss", note="lyrics").json()["status"] == "dismissed"
        assert (client.queue(), client.queue(status="dismissed")) == ([], ["a"])
        answers = client.write("a", PLAIN, "", "ok", start=7)
        assert not any(answer["alert"] for answer in answers)
        assert answers[-1]["score"] > detector.rule.threshold
        assert client.write("a", GRIM)[0]["k"] == 1
        mixed = [{"subject": name, "id": f"m{n}", "text": PLAIN} for n, name in enumerate("zaz")]
        assert [answer["k"] for answer in client.post("/posts", json=mixed).json()] == [1, 10, 2]
    with served(detector, db) as client:
        again = "I sit there sure that nothing will change. I feel unable to care about anything."
        assert client.write("a", *[f"{again} {GRIM}"] * 4, start=10)[-1]["alert"]
        found = client.subject("a")
        assert client.queue() == ["a"]
        assert min(found["alert_k"], *(sign["k"] for sign in found["evidence"])) >= 10
        assert client.review("a", "dismiss", k=6).status_code == 409
        assert client.review("a", "confirm").json()["alert"]
        assert client.write("a", GRIM, start=20)[0]["alert"]
        assert client.queue() == []
        assert [review["note"] for review in client.subject("a")["reviews"]] == ["lyrics", ""]


def sentences(found):
    return [sign["text"] for sign in found["evidence"]]


VIEWS = ["/subjects/a", "/alerts", "/review?id=a", "/"]
#: It scores below someone of whom nothing is known, as an urgent sentence in unusual words may.
WEAK = "Today a neighbour baked bread."


def say_each(client, *texts, start=1):
    for k, text in enumerate(texts, start):
        client.say("a", k, text).raise_for_status()


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize(("text", "others_view"), [(URGENT, "/alerts"), (WEAK, "/subjects/a")])
def test_another_clients_view_is_not_the_reviewers(client, view, text, others_view):
    say_each(client, *LOW)
    client.get(view).raise_for_status()
    client.say("a", 6, text)
    client.get(others_view).raise_for_status()
    for _ in range(2):  # Sending a dismissal again does not mean that anything was read.
        alert = client.review("a", "dismiss").raise_for_status().json()
        assert (alert["status"], text in sentences(alert)) == ("open", True)
    assert client.get("/labels.csv").text.count("\n") == 1
    assert client.queue() == ["a"]
    assert client.review("a", "dismiss").json()["status"] == "dismissed"
    found = client.subject("a")
    assert [review["k"] for review in found["reviews"]] == [5, 5, 6]
    assert text in sentences(found)


def test_the_first_view_outlasts_a_restart(detector, db):
    with served(detector, db) as client:
        say_each(client, *LOW)
        client.subject("a")
    with served(detector, db) as client:
        client.say("a", 6, URGENT)
        assert client.queue() == ["a"]
        assert client.review("a", "dismiss").json()["status"] == "open"


def test_with_no_view_a_dismissal_covers_the_posts_that_came_with_the_alert(client):
    client.write("a", *LOW)
    client.say("a", 6, URGENT)
    assert client.review("a", "dismiss").json()["status"] == "open"
    assert client.subject("a")["reviews"][0]["k"] == 5


def test_a_dismissal_of_a_stale_k_is_refused_and_shown_the_new_post(client):
    say_each(client, *LOW, URGENT)
    assert client.queue() == ["a"]
    refused = client.review("a", "dismiss", k=5)
    assert (refused.status_code, refused.json()["status"]) == (409, "open")
    assert (URGENT in sentences(refused.json())[5:], refused.json()["reviews"]) == (True, [])
    assert client.review("a", "dismiss", k=6).json()["status"] == "dismissed"


@pytest.mark.parametrize(("later", "unshown"), [(5, 0), (14, 0), (15, 1), (20, 6)])
def test_each_new_post_is_shown_or_counted(client, later, unshown):
    client.write("a", *LOW)
    say_each(client, WEAK, *(f"We baked {count} loaves." for count in range(later)), start=6)
    found = client.review("a", "dismiss", k=5).json()
    assert (WEAK in sentences(found), found["unshown_posts"]) == (not unshown, unshown)
    assert (f"cannot show {unshown} new post" in found["detail"]) == bool(unshown)
    assert client.get("/alerts").json()["alerts"][0]["unshown_posts"] == unshown
    page = client.get("/review?id=a&seen_k=5").text
    assert (f"Not shown: {unshown}." in page) == (f"{unshown} unreviewed" in page) == bool(unshown)
    assert client.review("a", "confirm", k=found["k"]).json()["unshown_posts"] == 0


@pytest.mark.parametrize("seed", range(3))
def test_in_any_order_of_events_no_review_is_lost_and_no_post_dismissed_unseen(client, seed):
    chance = random.Random(seed)
    client.write("a", GRIM, GRIM)
    tabs = [client.subject("a")] * 3
    for step in range(40):
        tab, now = chance.randrange(len(tabs)), client.subject("a")
        match chance.choice(["post", "reload", "dismiss", "confirm"]):
            case "post":
                client.say("a", f"later-{step}", chance.choice([GRIM, PLAIN, URGENT]))
            case "reload":
                tabs[tab] = now
            case decision:
                k, seen = tabs[tab]["k"], len(tabs[tab]["reviews"])
                reply = client.review("a", decision, k=k, reviews_seen=seen)
                hides_post = decision == "dismiss" and now["alert"] and k < now["k"]
                if hides_post or seen < len(now["reviews"]):
                    assert (reply.status_code, client.subject("a")) == (409, now)
                    tabs[tab] = reply.json()
                else:
                    assert reply.json()["status"] == f"{decision}ed"
                    assert client.subject("a")["reviews"][-1]["k"] == k


def test_a_review_without_k_covers_what_the_queue_showed(client):
    for start in (1, 6):
        say_each(client, *LOW, start=start)
        assert client.queue() == ["a"]
        assert client.review("a", "dismiss", k=start + 5).status_code == 422
        assert client.review("a", "dismiss").json()["status"] == "dismissed"
        assert (client.queue(), client.queue(status="dismissed")) == ([], ["a"])


def test_a_post_in_which_the_detector_sees_nothing_is_shown_too(detector, db):
    with served(detector, db) as client:
        client.write("a", *LOW)
        client.say("a", 6, f"{PLAIN} Write to ana@example.org.")
    with served(detector, db) as client:
        refused = client.review("a", "dismiss", k=5)
        assert {"Today a neighbour baked bread.", "Write to [email]."} < {
            *sentences(refused.json())
        }
        assert "Today a neighbour baked bread." not in sentences(
            client.review("a", "dismiss", k=6).json()
        )


def test_a_flood_of_posts_hides_no_new_evidence_and_is_not_kept(client):
    client.write("a", f"{' '.join(LOW)}", GRIM)
    flood = [f"We baked {count} loaves. We played {count} games." for count in range(40)]
    client.write("a", URGENT, *flood, start=3)
    found = sentences(client.subject("a"))
    assert {URGENT, "We baked 39 loaves."} < set(found)
    assert len(found) <= 30


def test_a_confirmation_leaves_later_posts_unreviewed(client):
    client.write("a", *LOW)
    client.say("a", 6, URGENT)
    assert URGENT in sentences(client.review("a", "confirm", k=5).json())
    assert client.review("a", "dismiss", k=5, reviews_seen=1).status_code == 409
    assert [review["k"] for review in client.subject("a")["reviews"]] == [5]


def test_a_corrected_dismissal_shows_the_posts_since(client):
    client.write("a", *LOW)
    client.review("a", "dismiss").raise_for_status()
    assert not client.say("a", 6, URGENT).json()["alert"]
    assert URGENT in sentences(client.review("a", "confirm").json())


def test_a_dismissal_sent_twice_does_not_close_the_next_alert(client):
    client.write("a", GRIM, GRIM)
    client.review("a", "dismiss").raise_for_status()
    assert client.write("a", GRIM, GRIM, start=3)[-1]["alert"]
    assert client.review("a", "dismiss").json()["status"] == "open"
    assert client.queue() == ["a"]


@pytest.mark.parametrize("given", [{}, {"k": 2}, {"k": 2, "reviews_seen": 0}])
def test_a_stale_dismissal_is_shown_the_confirmation(client, given):
    client.write("a", GRIM, GRIM)
    client.review("a", "confirm", note="I rang them")
    assert client.queue(status="confirmed") == ["a"]
    refused = client.review("a", "dismiss", **given)
    assert (refused.status_code, refused.json()["status"]) == (409, "confirmed")
    assert [review["note"] for review in refused.json()["reviews"]] == ["I rang them"]
    assert client.review("a", "dismiss", reviews_seen=1).json()["status"] == "dismissed"
    assert client.review("a", "confirm", reviews_seen=1).status_code == 409


def test_whoever_alerts_again_has_no_label_until_reviewed(client):
    def labels():
        return client.get("/labels.csv").content.decode("utf-8-sig").splitlines()[1:]

    client.write("a", GRIM, GRIM)
    client.review("a", "dismiss")
    assert labels() == ["a,0,2,dismiss"]
    assert client.write("a", GRIM, GRIM, start=3)[-1]["alert"]
    assert labels() == []
    client.review("a", "confirm", k=4)
    assert labels() == ["a,1,4,confirm"]


def test_only_alerts_are_reviewed(client):
    client.write("quiet", PLAIN)
    assert [client.review(name, "confirm").status_code for name in ("quiet", "x")] == [404, 404]


def test_pages_keep_their_order_while_scores_move(client):
    for number in range(9):
        client.write(f"s{number}", GRIM, GRIM, *[PLAIN] * (number // 2))
    whole = client.get("/alerts").json()
    scores, order = [alert["score"] for alert in whole["alerts"]], client.queue()
    assert (scores, len(order), whole["next"]) == (sorted(scores, reverse=True), 9, None)
    page = client.get("/alerts", params={"limit": 2}).json()
    seen = [alert["subject"] for alert in page["alerts"]]
    client.write(order[0], *[PLAIN] * 20, start=50)
    client.write(order[-1], *[GRIM] * 20, start=50)
    client.review(order[1], "dismiss")
    while page["next"]:
        page = client.get("/alerts", params={"limit": 2, "after": page["next"]}).json()
        seen += [alert["subject"] for alert in page["alerts"]]
    assert seen == order
    assert client.queue()[0] == order[-1]
    assert client.get("/alerts", params={"after": "x"}).status_code == 422


def test_reviews_export_as_labels(client, db, tmp_path):
    assert client.get("/labels.csv").content.decode("utf-8-sig") == "subject,label,k,review\n"
    for subject in ("@ana", "007", "unreviewed"):
        client.write(subject, GRIM, GRIM)
    client.review("@ana", "dismiss")
    client.review("@ana", "confirm", note='=SUM(1,2)\n"sí"')
    client.review("007", "dismiss", note="2024-03-31")
    with pytest.raises(er.InputError, match="written as CSV"):
        reviews(db, out=tmp_path / "reviewed.xlsx")
    reviews(db, out=tmp_path / "reviewed.csv")
    content = (tmp_path / "reviewed.csv").read_bytes()
    assert client.get("/labels.csv").content == content
    assert b"'@ana" in content
    assert b"confirm: =SUM" in content
    pl.DataFrame({"subject": ["007", "@ana"], "text": ["x", "y"]}).write_csv(tmp_path / "posts.csv")
    cohort = er.read(tmp_path / "posts.csv", labels=tmp_path / "reviewed.csv")
    assert dict(cohort.labels) == {"007": False, "@ana": True}


def test_a_decision_may_be_spelt_as_its_status(client):
    client.write("a", GRIM, GRIM)
    assert client.review("a", "Confirmed", note=None).json()["status"] == "confirmed"
    assert client.review("a", "dismissed", reviews_seen=1).json()["status"] == "dismissed"
    assert client.review("a", "rejected").status_code == 422
    reviews = client.subject("a")["reviews"]
    assert [(review["decision"], review["note"]) for review in reviews] == [
        ("confirm", ""),
        ("dismiss", ""),
    ]
