import json
import logging
import os
import random
import subprocess
import sys
import tomllib
from datetime import datetime, timedelta

import polars as pl
import pytest
from helpers import NO_NETWORK
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import earlyrisk as er
from earlyrisk.features.keywords import Keywords, masked
from earlyrisk.prepare.selecting.rules import read_rules
from earlyrisk.prepare.selecting.steps import every_keyword

DEFAULTS = every_keyword(read_rules(None))
FEW = {"limits": {"fewest_posts": 2}}
#: Bio, kind of account and posts.
SUBJECTS = {
    "@both": ("ＤＥＰＲＥＳＳＥＤ", "personal", ["=1+1 #happy", "rain #Depression"]),
    "es": ("con depresion", "personal", ["hola #DEPRESIÓN", "https://example.org/a"]),
    "zh": ("我有憂鬱症", "personal", ["好累#憂鬱症日記", "#自杀"]),
    "silent": ("cats", "personal", ["#depression", "#happy"]),
    "glad": ("", "personal", ["sun #happy", ' "two"\r\n lines  ']),
    "bio-word": ("self-harm", "personal", ["#feliz", "sol"]),
    "post-word": ("dogs", "personal", ["#开心", "有点抑郁"]),
    "links": ("", "personal", ["#happy www.example.org", "example.com/b"]),
    "brief": ("", "personal", ["#happy"]),
    "shop": ("", "business", ["#happy", "sale"]),
    "locked": ("depressed", "private", ["#depressed", "rain"]),
    "no-row": (None, None, ["#happy", "sun"]),
    "friend": ("MDD", "personal", ["tea", "toast"]),
    "fan": ("", "personal", ["tea", "toast"]),
    "low-fan": ("", "personal", ["tea", "suicidal"]),
    "far": ("", "personal", ["#unhappy", "#不開心"]),
}
FOLLOWS = "subject,follows\nfriend,zh\nglad,fan\nlow-fan,glad\nfar,fan\nfar,stranger\n"


def write_data(folder, subjects):
    folder.mkdir()
    posts = [(name, text) for name, (*_, texts) in subjects.items() for text in texts]
    pl.DataFrame(posts, ["subject", "text"], orient="row").write_ndjson(folder / "posts.jsonl")
    rows = [(name, bio, kind) for name, (bio, kind, _) in subjects.items() if kind]
    profiles = pl.DataFrame(rows, ["subject", "bio", "account_type"], orient="row")
    profiles.write_csv(folder / "subjects.csv")
    return folder


@pytest.fixture
def data(tmp_path):
    folder = write_data(tmp_path / "data", SUBJECTS)
    (folder / "follows.csv").write_text(FOLLOWS)
    return folder


def mask(text, keywords=DEFAULTS):
    return masked(pl.Series([text]), keywords).item()


def test_each_subject_gets_a_label_and_a_reason(data):
    selection = er.select(data, rules=FEW)
    assert selection.labels.rows() == [
        ("@both", 1, "hashtag '*depression*'; 'depressed' in the bio"),
        ("es", 1, "hashtag '*depresión*'; '*depresión*' in the bio"),
        ("friend", 1, "follows or is followed by 'zh'; 'mdd' in the bio"),
        ("zh", 1, "hashtag '憂鬱*'; '憂鬱' in the bio"),
        ("fan", 0, "follows or is followed by 'glad'; no risk word"),
        ("glad", 0, "hashtag 'happy*'; no risk word"),
        ("bio-word", None, "hashtag 'feliz*'; left out: 'self harm*' in the bio"),
        ("brief", None, "hashtag 'happy*'; left out: only 1 post"),
        ("far", None, "left out: no selecting hashtag"),
        ("links", None, "hashtag 'happy*'; left out: links in 2 of 2 posts"),
        ("locked", None, "hashtag 'depressed*'; left out: private account"),
        ("low-fan", None, "follows or is followed by 'glad'; left out: '*suicid*' in a post"),
        ("no-row", None, "hashtag 'happy*'; left out: no row in the table of subjects"),
        ("post-word", None, "hashtag '开心*'; left out: '抑郁' in a post"),
        ("shop", None, "hashtag 'happy*'; left out: business account"),
        ("silent", None, "hashtag '*depression*'; left out: no self-report in the bio"),
    ]
    assert [(count.step, count.at_risk, count.controls) for count in selection.counts] == [
        ("hashtag", 5, 9),
        ("no overlap", 5, 7),
        ("has a profile", 5, 6),
        ("self-report in the bio", 4, 6),
        ("no risk word in the bio", 4, 5),
        ("no risk word in the posts", 4, 4),
        ("widened by follows", 5, 5),
        ("links in at most 50% of posts", 5, 4),
        ("2 posts or more", 5, 3),
        ("not private", 4, 3),
        ("not business", 4, 2),
        ("not official", 4, 2),
    ]
    assert [count.step for count in selection.counts if count.not_applied] == ["not official"]
    assert selection.posts["at_risk"] == {"all": 8, "masked": 5, "left_blank": 1}


def test_a_folder_that_only_wraps_the_data_stands_for_it(data):
    assert_frame_equal(er.select(data.parent, rules=FEW).labels, er.select(data, rules=FEW).labels)


def test_rules_nested_past_reason_are_refused(data):
    (rules := data / "rules.toml").write_text("a = " + "[" * 5000)
    with pytest.raises(er.InputError, match="this is not TOML"):
        er.select(data, rules=rules)


def test_flags_that_are_blank_or_absent_are_reported(data, caplog):
    (data / "follows.csv").unlink()
    other = data.parent / "profiles.csv"
    other.write_text("User;Biography;is_private;Verified\nes;mdd;no;\nglad;;;\nfan;;;\nzh;mdd;sí;")
    with caplog.at_level(logging.INFO):
        selection = er.select(data, subjects=other, rules=FEW)
    skipped = [count.step for count in selection.counts if count.not_applied]
    assert skipped == ["widened by follows", "not business", "not official"]
    assert dict(selection.cohort.labels) == {"es": True, "glad": False}
    assert selection.labels["reason"][1] == "hashtag 'happy*'; not known if private; no risk word"
    assert caplog.messages == ["Kept 1 subject whose account may be private."]


def test_the_folder_gives_the_same_cohort_but_for_the_masking(data, tmp_path):
    posts = pl.read_ndjson(data / "posts.jsonl")
    times = [f"{datetime(2024, 3, 1) - timedelta(hours=n)}+08:00" for n in range(len(posts))]
    posts = posts.with_columns(time=pl.Series(times), kind=pl.lit("post"))
    posts = posts.with_columns(image=pl.lit("a.jpg|b.png"), likes=1000, comments=2)
    posts.write_ndjson(data / "posts.jsonl")
    profiles = pl.read_csv(data / "subjects.csv").with_columns(followers=12, following=3)
    profiles.write_csv(data / "subjects.csv")
    selection = er.select(data, rules=FEW)
    selection.write(tmp_path / "out")

    cohort = er.read(tmp_path / "out")
    before = er.read(data).posts.filter(pl.col("subject").is_in(cohort.subjects))
    assert_frame_equal(cohort.posts, selection.cohort.posts)
    assert_frame_equal(cohort.posts.drop("text"), before.drop("text"))
    assert cohort.posts.filter(subject="@both")["text"].to_list() == ["rain", "=1+1"]
    assert cohort.posts.filter(subject="glad")["text"].to_list() == [' "two"\r\n lines  ', "sun"]
    assert dict(cohort.labels) == dict(selection.cohort.labels)
    assert cohort.labels["@both"]
    assert cohort.posts.select("likes", "followers", "utc_offset_minutes").row(0) == (1000, 12, 480)
    assert cohort.posts["image"][0][1] == str(data.resolve() / "b.png")
    assert "\n'@both,1," in (tmp_path / "out" / "labels.csv").read_text("utf-8")
    if os.name == "posix":
        assert {file.stat().st_mode & 0o777 for file in (tmp_path / "out").iterdir()} == {0o600}
    for folder in (data, tmp_path / "out"):
        with pytest.raises(er.InputError, match="never replaced"):
            selection.write(folder)


def test_the_command_takes_what_the_user_says_of_their_files(data, tmp_path):
    posts = pl.read_ndjson(data / "posts.jsonl").with_columns(time=pl.lit("01/03/2024 23:00"))
    posts.rename({"text": "pie"}).write_ndjson(data / "posts.jsonl")
    (rules := tmp_path / "rules.toml").write_text("[limits]\nfewest_posts = 2")
    said = ["--column", "text=pie", "--date-order", "day-first", "--rules", rules]
    command = [sys.executable, "-m", "earlyrisk", "select", data, "--out", tmp_path / "out"]
    subprocess.run([*command, *said], check=True)
    written = er.read(tmp_path / "out").posts
    assert written["time"][0].month == 3
    selection = er.select(data, rules=FEW, columns={"text": "pie"}, date_order="day-first")
    assert_frame_equal(selection.cohort.posts, written)


def test_local_times_keep_their_hour(data, tmp_path):
    posts = pl.read_ndjson(data / "posts.jsonl").with_columns(time=pl.lit("2024-03-01 23:00"))
    posts.write_ndjson(data / "posts.jsonl")
    er.select(data, rules=FEW, timezone="Asia/Taipei").write(tmp_path / "out")
    written = er.read(tmp_path / "out").posts
    assert (written["time"][0].hour, written["utc_offset_minutes"][0]) == (15, 480)


@pytest.mark.parametrize(
    ("keyword", "found", "missed"),
    [
        ("sad", ["SAD!", "so_sad", "好sad啊", "ｓａｄ", "𝐬𝐚𝐝", "s\u200bad"], ["crusade", "sadly"]),
        ("depresión", ["DEPRESION", "depresio\u0301n"], ["depresiones"]),
        ("sad*", ["sad", "Sadly"], ["crusade"]),
        ("*sad", ["sosad"], ["sadly"]),
        ("self harm", ["self-harm", "self  harm", "#selfharm"], ["self. Harm", "myself harm"]),
        ("憂鬱", ["我很憂鬱啊"], ["憂，鬱"]),
        ("a.c (x|y)+", ["A.C (x|y)+"], ["abc x", "a.c x"]),
        ("can't", ["can’t"], ["can"]),
    ],
)
def test_matching(keyword, found, missed):
    keywords, texts = Keywords([keyword]), pl.Series(found + missed)
    assert keywords.first_in(texts).to_list() == [keyword] * len(found) + [None] * len(missed)
    assert keywords.may_be_in(pl.Series(found)).all()
    assert (masked(texts, keywords) != texts).arg_true().to_list() == list(range(len(found)))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Long day #depression #rain", "Long day #rain"),
        ("Tired, depressed, and cold.", "Tired, and cold."),
        ("今天，憂鬱症，好累 #開心", "今天，好累"),
        ("#rain#happy#tea", "#rain#tea"),
        ("#抑郁症# 好累", "好累"),
        ("tea #my_depressed_life ＃ｈａｐｐｙ @happycat", "tea"),
        ("I have depression.", "I have."),
        ("Cold, depressed.", "Cold."),
        ("Hi. Depressed! Bye", "Hi. Bye"),
        ('It ("depression") is back', "It is back"),
        ("¡Feliz! Hola", "Hola"),
        ("tea | happy | toast", "tea | toast"),
        ("cold/depressed today", "cold today"),
        ("my post-depression self, depression's end", "my self, end"),
        ("see https://example.org/suicide-help now", "see now"),
        ("one\n#happy #happiness\ntwo ❤️happy", "one\ntwo ❤️"),
        ("so self happy harm again", "so again"),
        ("  no keyword ,  # here ", "  no keyword ,  # here "),
    ],
)
def test_masking_leaves_no_trace(before, after):
    assert mask(before) == after


PLAIN = ["tea", "#rain", "día", "好累", "🙂", "unhappy", "2024"]
TERMS = ["#Depression", "DEPRIMIDA", "#憂鬱症", "＃开心", "(happy)", "self-harm", "ｓｕｉｃｉｄｅ"]


@given(st.lists(st.lists(st.sampled_from(PLAIN + TERMS)), min_size=1))
def test_a_masked_post_is_the_post_written_without_the_terms(posts):
    texts = pl.Series([" ".join(words) for words in posts])
    without = [" ".join(word for word in words if word in PLAIN) for words in posts]
    assert masked(texts, DEFAULTS).to_list() == without


@given(st.lists(st.sampled_from([*TERMS, *"a #@\n-_.'´自殺²ﾞ\u0301\u200b\uffff\ufffe"])))
def test_nothing_that_selects_survives_masking(pieces):
    text = pl.Series(["".join(pieces)])
    after = masked(text, DEFAULTS)
    assert DEFAULTS.first_in(after).item() is DEFAULTS.first_hashtag_in(after).item() is None
    assert after.equals(text) == (DEFAULTS.first_in(text).item() is None)
    assert after.equals(text) or DEFAULTS.may_be_in(text).item()


def test_a_model_cannot_learn_the_selection(tmp_path):
    draw = random.Random(0)
    words = [f"word{n}" for n in range(40)]
    terms = [["#happy", "#felicidad", "#開心"], ["#depression", "suicidal", "憂鬱症", "deprimida"]]
    subjects = {
        f"s{n}": (
            "depressed" * (n % 2),
            "personal",
            [
                " ".join(draw.sample([*draw.choices(words, k=5), term], 6))
                for term in terms[n % 2] + draw.choices(terms[n % 2], k=2 - n % 2)
            ],
        )
        for n in range(200)
    }
    data = write_data(tmp_path / "data", subjects)
    er.select(data, rules=FEW).write(tmp_path / "out")
    before, after = er.read(data, labels=tmp_path / "out" / "labels.csv"), er.read(tmp_path / "out")
    assert len(after.labels) == 200
    assert er.evaluate(before, "tfidf", folds=3).metrics["auc"] > 0.99
    assert er.evaluate(after, "tfidf", folds=3).metrics["auc"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("subjects.csv", None, "no table of subjects"),
        ("subjects.csv", "subject,age\nes,30", "no column 'bio'"),
        ("subjects.csv", "subject,bio\nes,", "every bio is blank"),
        ("subjects.csv", "subject,bio\nnobody,secret", "no row matches"),
        ("subjects.csv", "subject,bio\nes,secret\nes,secret\nes,x", "row 4: subject 'es' has"),
        ("subjects.csv", "subject,bio,private\nes,secret,maybe", "row 2: 'private' is 'maybe'"),
        ("subjects.csv", "subject,bio,type\nes,secret,shop", "row 2: 'type' is 'shop'"),
        ("follows.csv", "subject,friend\nes,zh", "no column 'follows'"),
        ("follows.csv", "subject,follows\nes,zh fan", "one pair of ids"),
        ("rules.toml", None, "no such file"),
        ("rules.toml", "[limits", "not TOML"),
        ("rules.toml", "fewest_posts = 2", "no rule 'fewest_posts'.*limits.fewest_posts"),
        ("rules.toml", "limits.fewest_posts = true", "whole number"),
        ("rules.toml", "limits.most_link_share = 50", "from 0 to 1"),
        ("rules.toml", "limits.excluded_accounts = ['shop']", "any of 'private'"),
        ("rules.toml", "at_risk.bio = 'sad'", "list of keywords"),
        ("rules.toml", "at_risk.bio = ['sad', '#*']", "no word to find"),
        ("rules.toml", "", "after the step '50 posts or more'"),
    ],
)
def test_bad_input_is_refused(data, name, content, message):
    (data / "rules.toml").write_text("limits.fewest_posts = 2")
    (data / name).unlink() if content is None else (data / name).write_text(content)
    with pytest.raises(er.InputError, match=message) as refusal:
        er.select(data, rules=data / "rules.toml")
    assert "secret" not in str(refusal.value)


@pytest.mark.slow
def test_the_command(data, tmp_path):
    def run(line):
        code = NO_NETWORK + "from earlyrisk.cli.main import main; main()"
        command = [sys.executable, "-c", code, "select", *line.split()]
        return subprocess.run(
            command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=False
        )

    defaults = run("--print-rules").stdout
    assert read_rules(tomllib.loads(defaults)) == read_rules(None)
    (tmp_path / "own.toml").write_text(defaults.replace("= 50", "= 2"), "utf-8-sig")
    lines = run("data --out out --rules own.toml").stdout.splitlines()
    assert lines[1].split() == ["hashtag", "5", "9"]
    assert "not applied" in lines[12]
    printed = json.loads(run("data --out again --rules own.toml --json").stdout)
    assert printed == json.loads((tmp_path / "out" / "selection.json").read_text())
    assert printed["steps"][-1]["at_risk"] == 4
    refused = run("data --out out --rules own.toml")
    assert (refused.returncode, refused.stdout, refused.stderr.count("\n")) == (2, "", 1)
