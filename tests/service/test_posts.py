import asyncio
import base64
from datetime import timedelta, timezone
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from serving import GRIM, PLAIN, assert_as_predicted, on_disk, path, posts_of, served

import earlyrisk as er
from earlyrisk.service.monitor import Monitor
from earlyrisk.service.schemas import PostWithSubject, Refusal
from earlyrisk.service.scorer import Scorer
from earlyrisk.service.worker import Worker

STORED = Path(__file__).parents[1] / "stored"


def test_scores_equal_predicts(client, detector, newcomers):
    posts = posts_of(newcomers)
    answers = [client.say(post["subject"], post["id"], post["text"]).json() for post in posts[:20]]
    answers += client.post("/posts", json=posts[20:]).json()
    assert list(answers[0]) == ["subject", "k", "score", "alert", "urgent"]
    assert any(answer["alert"] for answer in answers)
    assert_as_predicted(answers, detector.predict(newcomers))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["2/evidence-classes", "2/forest-doc2vec"])
def test_other_models_are_served_alike(name, db, newcomers):
    detector = er.Detector.load(STORED / f"detector-format-{name}")
    cohort = er.Cohort(newcomers.posts.head(30))
    posts = posts_of(cohort)
    with Monitor.opened(detector, db) as monitor:
        answers = [
            vars(answer)
            for part in (posts[:1], posts[1:])
            for answer in monitor.add([PostWithSubject(**post) for post in part])
        ]
    assert_as_predicted(answers, detector.predict(cohort))


def test_any_order_grouping_and_repeats_give_the_same(detector, db):
    texts, subjects = [GRIM, PLAIN, "", "🙂", "我很累。"], iter(range(10**6))
    posts = st.tuples(st.sampled_from("ab"), st.integers(0, 7))

    @settings(max_examples=15)
    @given(st.lists(st.lists(posts, min_size=1, max_size=5), min_size=1, max_size=4))
    def check(groups):
        mark, first = next(subjects), {}
        for group in groups:
            sent = [
                PostWithSubject(subject=f"{s}{mark}", id=n, text=texts[n % 5]) for s, n in group
            ]
            for key, answer in zip(group, monitor.add(sent), strict=True):
                assert first.setdefault(key, vars(answer)) == vars(answer)
        keys = sorted(first, key=lambda key: key[0])
        frame = pl.DataFrame(
            [(s, texts[n % 5]) for s, n in keys], ["subject", "text"], orient="row"
        )
        assert_as_predicted([first[key] for key in keys], detector.predict(er.Cohort(frame)))

    with Monitor.opened(detector, db) as monitor:
        check()


def test_many_posts_may_come_in_an_object(client):
    posts = [{"subject": "a", "id": k, "text": PLAIN} for k in range(1001)]
    answers = client.post("/posts", json={"posts": posts[:2]}).json()
    assert [answer["k"] for answer in answers] == [1, 2]
    assert client.post("/posts", json=posts[:2]).json() == answers
    for refused in (posts, {"posts": posts}, {"posts": posts[2:3], "subject": "b"}):
        assert client.post("/posts", json=refused).status_code == 422


def test_a_conflict_refuses_the_whole_request(client):
    first = client.say("a", "1", PLAIN).json()
    client.say("a", "2", GRIM)
    assert client.say("a", 1, PLAIN).json() == first
    assert client.say("a", "1", GRIM).status_code == 409
    for other in ("1", "3"):
        both = [("3", PLAIN), (other, GRIM)]
        reply = client.post("/posts", json=[{"subject": "a", "id": i, "text": t} for i, t in both])
        assert (reply.status_code, reply.json()["detail"][:6]) == (409, "Post 2")
    assert client.subject("a")["k"] == 2
    assert client.say("b", "1", GRIM).json()["k"] == 1
    assert client.post("/posts", json=[]).json() == []


def test_requests_that_wait_together_share_a_commit_and_no_fault(detector, db):
    async def send(*posts):
        added = (worker.add([PostWithSubject(subject=s, id=i, text=t)]) for s, i, t in posts)
        return await asyncio.gather(*added, return_exceptions=True)

    with Monitor.opened(detector, db) as monitor:
        worker, statements = Worker(monitor), []
        monitor.store.database.set_trace_callback(statements.append)
        asyncio.run(send(*((f"s{n}", 1, PLAIN) for n in range(8))))
        assert statements.count("COMMIT") == 1
        worker.close()
        worker = Worker(monitor)
        before, bad, after = asyncio.run(send(("s0", 2, GRIM), ("s1", 1, GRIM), ("s0", 3, GRIM)))
        worker.close()
    assert (before[0].k, bad.status, after[0].k) == (2, 409, 3)
    assert isinstance(bad, Refusal)


def test_odd_ids_work_on_every_route(client):
    for subject in ("a/b/posts", "李 明?#%2F", "<script>x</script>", "=1+1", "/x/review"):
        for k in (1, 2):
            assert client.say(subject, k, GRIM).json()["subject"] == subject
        assert client.subject(subject)["k"] == 2
        assert client.review(subject, "confirm").json()["id"] == subject
        assert client.delete(path(subject)).status_code == 204
    client.say(" Jose\u0301 ", 1, PLAIN)
    assert client.subject("José")["k"] == 1
    assert client.post("/subjects/%FF/posts", json={"id": 1, "text": ""}).status_code == 422


def test_a_long_trajectory_is_thinned_or_paged(client):
    for start in (1, 601):
        client.write("a", *["Fine."] * 600, start=start)
    ks = [point["k"] for point in client.subject("a")["trajectory"]]
    assert (ks[0], ks[-1]) == (1, 1200)
    assert len(ks) < 510
    page = client.subject("a", from_k=1001)["trajectory"]
    assert [point["k"] for point in page] == list(range(1001, 1201))


@pytest.mark.slow
def test_pictures_and_behaviour(db):
    folder = STORED / "detector-format-2"
    detector = er.Detector.load(folder / "evidence-sources")
    cohort = er.Cohort(er.read(folder / "posts.csv").posts.head(5))
    posts = posts_of(cohort)
    for post, row in zip(posts, cohort.posts.iter_rows(named=True), strict=True):
        zone = timezone(timedelta(minutes=row["utc_offset_minutes"]))
        post |= {"likes": row["likes"], "time": row["time"].astimezone(zone).isoformat()}
        post["images"] = [
            base64.b64encode(Path(file).read_bytes()).decode() for file in row["image"]
        ]
    with served(detector, db) as client:
        for change, words in (
            ({"images": [cohort.posts["image"][0][0]]}, "never a path"),
            ({"images": ["bm8gcGljdHVyZQ=="]}, "damaged"),
            ({"time": "2024-01-01T10:00:00Z"}, "--timezone"),
        ):
            reply = client.post("/posts", json=[posts[0] | change])
            assert (reply.status_code, words in reply.text) == (422, True)
        assert "lacks images, likes, time" in client.say("a", 1, PLAIN).text
        answers = client.post("/posts", json=posts).json()
        assert b"JFIF" not in on_disk(db)
        assert not list(db.parent.glob("*.passing"))
    assert_as_predicted(answers, detector.predict(cohort), 1e-3)


def test_a_time_or_a_zone_that_is_none_is_refused_with_an_example(client, detector):
    assert "2024-03-31T14:05:00+02:00" in client.say("a", 1, PLAIN, time=1_700_000_000).text
    with pytest.raises(er.InputError, match="Europe/Madrid"):
        Scorer(detector, "Mars/Olympus")


@pytest.mark.parametrize(
    "time",
    [
        "2024-03-31T02:30",
        "2024-10-27 02:30:00",
        "2024-07-01T23:00Z",
        "2024-07-01T23:00-05:00",
        "2024-07-01T23:00:00.250+00:00",
        "2024-07-01T23:00+0545",
        "20240701T230000",
        "20240701",
        "2024-07-01",
    ],
)
@pytest.mark.parametrize("zone", [None, "Europe/Madrid", "UTC"])
def test_times_are_read_as_in_files(detector, time, zone):
    own = Scorer(detector, zone).batch([PostWithSubject(subject="a", id=1, time=time)]).posts
    frame = pl.DataFrame({"subject": ["a"], "text": ["x"], "time": [time]})
    read = er.Cohort.from_frame(frame, timezone=zone).posts.row(0, named=True)
    assert own.select("time", "utc_offset_minutes").row(0) == (
        read["time"],
        read.get("utc_offset_minutes"),
    )


def test_a_users_model_gets_the_columns_and_features_that_it_declares(cohort, db):
    class Length(er.Feature):
        def __call__(self, posts, encoder):
            return [float(len(text)) for text in posts["text"]]

    class LongPost(er.Model):
        name = "long-post"

        def needs(self, learned=None):
            return er.Needs(features=(Length(),), columns=("likes",))

        def fit(self, batch, labels, seed):
            return {}, None

        def advance(self, learned, batch, states):
            return batch[Length()], states

    liked = er.Cohort.from_frame(cohort.posts.with_columns(likes=1), cohort.labels)
    policy = er.Threshold(threshold=5, least_k=1, consecutive=1)
    with served(er.Detector(LongPost(), policy).fit(liked), db) as client:
        assert "lacks likes" in client.say("a", 1, "No. Not today.").json()["detail"]
        assert client.say("a", 1, "No. Not today.", likes=None).json()["score"] == 14
        evidence = client.subject("a")["evidence"]
    assert {item["text"]: item["score"] for item in evidence} == {"Not today.": 10, "No.": 3}
