import json
import shutil
from datetime import timedelta

import pytest
from exports import (
    START,
    garbled,
    posts_of,
    spoilt,
    timelines,
    write_instagram,
    write_json,
    zipped,
)
from helpers import run_python
from hypothesis import given, settings
from hypothesis import strategies as st

import earlyrisk as er
from earlyrisk.features.pictures.files import read_file

NOW = int(START.timestamp())
TEXTS = ["otro día más 😶", "voilà", "好久"]  # the last two end in bytes that pass for spaces
MEDIA, COMMENTS = "your_instagram_activity/media", "your_instagram_activity/comments"


def medium(title="", second=0, uri=""):
    return {"uri": uri, "creation_timestamp": NOW + second, "title": title}


def put(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        (root / name).write_bytes(data)
    return root


def pictures(cohort):
    return [list(map(read_file, paths)) for paths in cohort.posts["image"]]


@pytest.mark.parametrize("layout", ["content", "your_instagram_activity/content", MEDIA])
def test_every_layout_is_read_however_it_is_wrapped(tmp_path, layout):
    root = write_instagram(tmp_path / "p1", posts_of(TEXTS), layout=layout)
    shutil.copytree(root, tmp_path / "wrapped/p1/instagram-marta.r-2024-06-01-a1B2c3D4")
    for data in (
        root,
        zipped(root, tmp_path / "bare/p1.zip"),
        zipped(root, tmp_path / "p1.zip", "anything"),
        tmp_path / "wrapped/p1",
        shutil.copy(root / layout / "posts_1.json", tmp_path / "p1.json"),
    ):
        assert timelines(data) == {"p1": TEXTS}
    assert er.read(root).posts["time"][0] == START


@given(st.text(min_size=1, max_size=20))
def test_any_caption_is_repaired(tmp_path_factory, text):
    root = write_instagram(tmp_path_factory.mktemp("p"), posts_of([text]))
    assert er.read(root).posts["text"].to_list() == [text.strip()]


def test_a_caption_that_is_not_garbled_is_kept(tmp_path):
    put(tmp_path, {"content/posts_1.json": [{"media": [medium(text)]} for text in TEXTS]})
    assert er.read(tmp_path).posts["text"].to_list() == TEXTS


def test_carousels_keep_their_pictures_and_nothing_from_outside(tmp_path):
    uris = ["media/1.webp", "media/2.mp4", "media/3", "media/4", "../p2/x.jpg", "https://a.b/c.jpg"]
    carousel = {"title": "six", "media": [medium(uri=uri) for uri in uris]}
    files = {"media/1.webp": b"one", "media/2.mp4": b"", "../p2/x.jpg": b"another's"}
    files |= {"media/3": b"....ftypisom", "media/4": b"....ftypheic"}
    files[f"{MEDIA}/posts_1.json"] = [carousel, {"media": [medium("lost", 1, "media/9.jpg")]}]
    put(tmp_path / "p1", files)
    cohort = er.read(tmp_path)
    assert cohort.posts["text"].to_list() == ["six", "lost"]
    assert pictures(cohort) == [[b"one", b"....ftypheic"], []]
    assert cohort.read_report.skipped == {
        "video files": 2,
        "pictures that are not in the export": 3,
    }


def test_stories_reels_and_archived_posts_count_once_each(tmp_path):
    reel = {"media": [medium("reel", 3, "media/r.mp4")]}
    files = {
        "posts_1.json": [reel],
        "posts_2.json": {"media": [medium("alone", 1)]},
        "posts.json": [{"timestamp": NOW, "label_values": []}],
        "stories.json": {"ig_stories": [medium("story", 2), medium("story", 2)]},
        "reels.json": {"ig_reels_media": [reel]},
        "igtv_videos.json": {"ig_igtv_media": [{"media": [medium("tv", 4)]}]},
        "archived_posts.json": {"ig_archived_post_media": [{"media": [medium("old", 5)]}]},
    }
    put(tmp_path / MEDIA, files)
    assert timelines(tmp_path) == {tmp_path.name: ["alone", "story", "story", "reel", "tv", "old"]}


def test_the_newer_shape_gives_captions_and_no_other_field(tmp_path):
    fields = [
        {"label": "Latitude", "value": "43.26"},
        {"title": "", "dict": [{"label": "Media", "media": [{"uri": "media/1.jpg"}]}]},
    ]
    posts = [
        {"timestamp": NOW, "label_values": [*fields, {"label": "Caption", "value": "new"}]},
        {"timestamp": NOW + 1, "media": [], "label_values": fields[:1]},
    ]
    cohort = er.read(put(tmp_path, {f"{MEDIA}/posts.json": posts, "media/1.jpg": b"one"}))
    assert (cohort.posts["text"].to_list(), pictures(cohort)) == (["new", ""], [[b"one"], []])
    assert "read without text" in cohort.read_report.notes[0]


def test_comments_are_read_in_any_language(tmp_path):
    def comment(second, *pairs):
        fields = {garbled(label): {"value": garbled(value)} for label, value in pairs}
        return {"string_map_data": fields | {"?": {"value": "", "timestamp": NOW + second}}}

    known = [
        comment(0, ("Media Owner", "iker_9"), ("Comment", "agreed")),
        comment(1, ("Opmerking", "mooi")),
        comment(2, ("Media Owner", "only.a.gif")),
    ]
    older = {"title": "ane.z", "string_list_data": [{"value": "yes", "timestamp": NOW + 3}]}
    files = {"post_comments_1.json": known}
    files["post_comments.json"] = {"comments_media_comments": [older]}
    put(tmp_path / COMMENTS, files)
    assert er.read(tmp_path).read_report.notes == ()
    unknown = comment(4, ("Σχόλιο", "ωραία"), ("Κάτοχος", "nikos"))
    write_json(tmp_path / COMMENTS / "reels_comments.json", {"comments_reels_comments": [unknown]})
    cohort = er.read(tmp_path)
    assert cohort.posts["text"].to_list() == ["agreed", "mooi", "yes", "ωραία"]
    assert set(cohort.posts["kind"]) == {"comment"}
    assert cohort.read_report.circles[0].names == {"iker_9", "only.a.gif", "ane.z", "nikos"}
    assert "language that is not known" in cohort.read_report.notes[0]


def test_follower_counts_never_tell_the_future(tmp_path):
    joined = [(f"f{n}", START + timedelta(minutes=n)) for n in (-5, 30, 40, 500)]
    write_instagram(tmp_path, posts_of(TEXTS), followers=joined)
    following = [
        {"title": "ane.z", "string_list_data": [{"href": "https://x/_u/ane.z", "timestamp": NOW}]},
        {"string_list_data": [{"href": "https://x/jon_b/", "timestamp": NOW + 7200}]},
    ]
    file = tmp_path / "connections/followers_and_following/following.json"
    write_json(file, {"relationships_following": following})
    cohort = er.read(tmp_path)
    assert cohort.posts.select("followers", "following").rows() == [(1, 1), (3, 1), (3, 2)]
    assert cohort.read_report.circles[0].names >= {"marta.r", "f30", "ane.z", "jon_b"}


FIRST_LAYOUT = {
    "media.json": {
        "photos": [
            {"caption": "pair", "taken_at": "2019-02-01T10:00:00", "path": f"photos/{n}.jpg"}
            for n in (1, 2)
        ],
        "stories": [{"caption": "día", "taken_at": "2019-02-02T10:00:00+00:00", "path": "s.mp4"}],
        "direct": [{"caption": "private", "taken_at": "2019-02-03T10:00:00", "path": "d.jpg"}],
    },
    "comments.json": {"media_comments": [["2019-02-04T10:00:00", "nice", "ane.z"]]},
    "connections.json": {"followers": {"jon_b": "2019-02-02T00:00:00"}},
    "profile.json": {"username": "marta.r", "email": "m@example.org"},
}


def test_the_first_layout_is_read(tmp_path):
    cohort = er.read(put(tmp_path, FIRST_LAYOUT | {"photos/1.jpg": b"1", "photos/2.jpg": b"2"}))
    rows = [("pair", "post", 0), ("día", "post", 1), ("nice", "comment", 1)]
    assert cohort.posts.select("text", "kind", "followers").rows() == rows
    assert pictures(cohort)[0] == [b"1", b"2"]
    assert cohort.read_report.circles[0].names == {"marta.r", "ane.z", "jon_b"}


@pytest.mark.parametrize(
    ("names", "data"),
    [
        (["instagram-m-2024-06-01-aaaaaaaa.zip", "instagram-m-2024-06-01-BBBB2222.zip"], "p1"),
        (["m_20240601_part_1.zip", "m_20240601_part_2.zip"], "p1"),
        (["first.zip", "second.zip"], "."),
    ],
)
def test_pictures_are_found_in_later_zips(tmp_path, names, data):
    first = put(tmp_path / "1", {f"{MEDIA}/posts_1.json": [{"media": [medium(uri="media/1.jpg")]}]})
    second = put(tmp_path / "2", {"media/1.jpg": b"one"})
    for part, name in zip([first, second], names, strict=True):
        zipped(part, tmp_path / "study/p1" / name)
    cohort = er.read(tmp_path / "study" / data)
    assert (cohort.subjects, pictures(cohort), cohort.read_report.notes) == (["p1"], [[b"one"]], ())


def test_exports_with_like_names_are_not_taken_for_parts(tmp_path):
    comment = posts_of(["a comment"])[0] | {"kind": "comment"}
    for name in ("aaaaaaaa", "bbbbbbbb"):
        write_instagram(tmp_path / "uk_part_1" / f"instagram-m-2024-06-01-{name}", [comment])
    write_instagram(tmp_path / "uk_part_2", posts_of(["a post"]), username="ane.z")
    assert timelines(tmp_path) == {"uk_part_1": ["a comment"], "uk_part_2": ["a post"]}


def test_private_files_are_never_opened_and_positions_not_kept(tmp_path):
    place = {"media_metadata": {"photo_metadata": {"exif_data": [{"latitude": 43.2571}]}}}
    new = {f"{MEDIA}/posts_1.json": [{"media": [medium("public") | place]}]}
    private = [
        f"p1/{MEDIA}/recently_deleted_content.json",
        "p1/your_instagram_activity/messages/inbox/ane_1/message_1.json",
        "p1/personal_information/information_about_you/locations_of_interest.json",
        "p1/security_and_login_information/login_and_account_creation/login_activity.json",
        "p1/logged_information/past_instagram_insights/posts.json",
        "p2/messages.json",
        "p3/messages/inbox/jon_2/message_1.json",
    ]
    put(tmp_path / "p1", new), put(tmp_path / "p2", FIRST_LAYOUT)
    put(tmp_path, dict.fromkeys(private, ({"media": [medium("private")]},)))
    printed = run_python(
        "import sys, earlyrisk as er\n"
        "sys.addaudithook(lambda event, what: event == 'open' and print(what[0]))\n"
        "print(er.read(sys.argv[1]).posts.write_json())",
        tmp_path,
    ).replace("\\", "/")
    assert "posts_1.json" in printed and '"public"' in printed
    assert [secret for secret in [*private, '"private"', "43.2571"] if secret in printed] == []


def test_html_is_refused(tmp_path):
    with pytest.raises(er.InputError, match="export again as JSON"):
        er.read(put(tmp_path, {f"{MEDIA}/posts_1.html": b"<html>"}))


WHOLE = FIRST_LAYOUT | {
    "content/posts_1.json": [{"title": "secret", "media": [medium(uri="media/1.jpg")] * 2}],
    "content/stories.json": {"ig_stories": [medium("secret")]},
    "comments/post_comments_1.json": [
        {"string_map_data": {"Comment": {"value": "secret"}, "Time": {"timestamp": NOW}}}
    ],
    "followers_and_following/followers_1.json": [
        {"title": "", "string_list_data": [{"href": "x/y", "value": "y", "timestamp": NOW}]}
    ],
}


@settings(max_examples=120)
@given(st.sampled_from(list(WHOLE)), st.data())
def test_any_file_gives_a_cohort_or_a_clear_error(tmp_path_factory, name, data):
    root = put(tmp_path_factory.mktemp("p"), WHOLE | {name: data.draw(spoilt(WHOLE[name]))})
    try:
        posts = er.read(root).posts
    except er.InputError as error:
        assert name in str(error).replace("\\", "/")
        assert "secret" not in str(error)
    else:
        assert len(posts) == posts["text"].count() == posts["time"].count() > 0
