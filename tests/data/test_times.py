"""No post from after an assessment is read, no timeline runs backwards, and a copy is alike."""

import json
from datetime import UTC, datetime, timedelta, timezone
from itertools import product
from random import Random

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import earlyrisk as er
from earlyrisk.data.columns import times

POSTS = "subject,time,text\np1,2024-03-01 10:00,before\np1,2024-05-01 10:00,after\n"
LABELS = "subject,label\np1,1\n"
OUTPUTS = ["out.csv", "out.jsonl", "out.parquet", "out"]


def study(folder, **tables):
    (folder := folder / "study").mkdir()
    for name, text in ({"posts": POSTS, "labels": LABELS} | tables).items():
        if text:
            (folder / f"{name}.csv").write_text(text, "utf-8")
    return folder


def with_column(table, name, value):
    header, *rows = table.splitlines()
    return "\n".join([f"{header},{name}", *(f"{row},{value}" for row in rows)])


def dated(folder, place, name, value, **tables):
    table = {"posts": POSTS, "labels": LABELS, "subjects": "subject,age\np1,30\n"}[place]
    return study(folder, **{place: with_column(table, name, value)}, **tables)


def texts(path, **options):
    return er.read(path, **options).posts["text"].to_list()


def table_of(folder, text):
    (folder / "posts.csv").write_text(text, "utf-8")
    return folder / "posts.csv"


PLACES = pytest.mark.parametrize("place", ["labels", "subjects", "posts"])


@PLACES
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("assessed", "2024-03-13"),
        ("diagnosed", "20240313"),
        ("Visit date", "45364"),
        ("phq9_at", "1710288000"),
        ("survey", "1710288000000"),
        ("fecha de evaluación", "13 de marzo de 2024"),
        ("诊断", "2024年3月13日"),
        ("Untersuchung", "13032024"),
        ("dx", "13MAR2024"),
    ],
)
def test_the_date_of_an_assessment_counts_wherever_it_stands(tmp_path, place, name, value):
    assert texts(dated(tmp_path, place, name, value)) == ["before"]


@PLACES
@pytest.mark.parametrize("value", ["20240313", "45364", "1710288000"])
def test_a_number_that_may_date_the_label_is_asked_about(tmp_path, place, value):
    folder = dated(tmp_path, place, "päivä", value)
    with pytest.raises(er.InputError, match="'päivä' could be the date of the label"):
        er.read(folder)
    assert texts(folder, columns={"assessed": "päivä"}) == ["before"]
    assert texts(folder, columns={"assessed": ""}) == ["before", "after"]


@PLACES
@pytest.mark.parametrize(
    "value",
    [
        *("13929667200", "23448", "19795.0", "2025950400", "2.02595e+12", "739324"),
        *("2024-W11-3", "2024W11", "2024q1", "spring 2024", "3/13", "13.3.", "13-Mar", "3月13日"),
    ],
)
def test_a_date_in_an_unknown_spelling_is_asked_about(tmp_path, place, value):
    folder = dated(tmp_path, place, "diagnosed", value)
    with pytest.raises(er.InputError, match="'diagnosed' could be the date of the label"):
        er.read(folder)
    assert texts(folder, columns={"assessed": ""}) == ["before", "after"]


@PLACES
@pytest.mark.parametrize("name", ["assessed", "visit_date", "diagnosed"])
def test_the_seconds_of_spss_are_not_read_as_a_date_centuries_ahead(tmp_path, place, name):
    folder = dated(tmp_path, place, name, "13929667200")
    with pytest.raises(er.InputError, match="lies years ahead"):
        er.read(folder, columns={"assessed": name} if name == "diagnosed" else None)


@PLACES
@pytest.mark.parametrize(
    ("name", "of_cases", "of_controls"),
    [
        ("diagnosed", "1", "0"),
        ("diagnosed", "yes", "no"),
        ("visit", "3", "baseline"),
        ("visit", "week 12", "12 months"),
        ("diagnosis", "type 2 bipolar", "none"),
        ("diagnosis", "F32.1", "6A70"),
        ("diagnosis", "296.20", "30002"),
        ("diagnosis", "370143000", "none"),
        ("survey_id", "23448", "2024-001"),
        ("phq9_total", "12.5", "999"),
        ("phq9", "21/27", "3/27"),
        ("phq9_band", "15-19", "5-9"),
        ("phq9_z", "1.2019", "-0.2024"),
    ],
)
def test_answers_counts_and_codes_raise_no_question(tmp_path, place, name, of_cases, of_controls):
    assert len(texts(case_control(tmp_path, place, name, of_cases, of_controls))) == 40


@pytest.mark.parametrize("value", ["13. März 2024", "2024년 3월 13일", "113/03/13"])
def test_a_date_that_cannot_be_read_is_not_passed_over(tmp_path, value):
    with pytest.raises(er.InputError, match="cannot be read"):
        er.read(dated(tmp_path, "labels", "x", value))


@pytest.mark.parametrize(
    ("names", "values", "fault"),
    [
        ("visit_year,visit_month,visit_day", "2024,3,13", "one column 'date'"),
        ("entered,onset", "2024-06-01,20240313", "could be the date"),
        ("diagnosed", "240313", "year-first"),
    ],
)
def test_a_date_in_digits_is_not_passed_over(tmp_path, names, values, fault):
    with pytest.raises(er.InputError, match=fault):
        er.read(dated(tmp_path, "labels", names, values))


@pytest.mark.parametrize("place", ["subjects", "posts"])
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("date_of_birth", "1990-01-01"),
        ("consent_date", "2024-03-13"),
        ("account_created", "2024-03-13"),
        ("income", "45364"),
        ("followers", "45364"),
        ("diagnosis", "29620"),
        ("record_id", "20240313"),
    ],
)
def test_other_facts_date_no_label(tmp_path, place, name, value):
    assert texts(dated(tmp_path, place, name, value)) == ["before", "after"]


def test_labels_among_the_posts_take_the_subjects_date(tmp_path):
    posts = with_column(POSTS, "label", 1)
    folder = dated(tmp_path, "subjects", "assessed", "2024-03-13", posts=posts, labels="")
    assert texts(folder) == ["before"]


def test_frames_are_dated_as_files_are():
    posts = pl.read_csv(with_column(POSTS, "assessed", "2024-03-13").encode())
    assert len(er.Cohort.from_frame(posts, {"p1": 1}).posts) == 1
    labels = er.Cohort.from_frame(posts.drop("assessed"), {"p1": 1}).labels
    with pytest.raises(er.InputError, match="later posts"):
        er.Cohort.from_frame(posts, labels)


@pytest.mark.parametrize(
    ("tables", "fault"),
    [
        ({"posts": with_column(POSTS, "assessed", "2024-06-01")}, "several dates"),
        ({"labels": with_column(LABELS, "entered", "2024-06-01")}, "differ"),
    ],
)
def test_dates_that_disagree_are_refused(tmp_path, tables, fault):
    with pytest.raises(er.InputError, match=fault):
        er.read(dated(tmp_path, "subjects", "assessed", "2024-03-13", **tables))


@pytest.mark.parametrize("place", ["subjects", "posts"])
@pytest.mark.parametrize(
    ("own", "other"),
    [("entered_on", "assessment_date"), ("exported", "visit_date"), ("export_date", "baseline")],
)
def test_a_guessed_date_does_not_beat_another_tables(tmp_path, place, own, other):
    labels = with_column(LABELS, own, "2024-06-01")
    folder = dated(tmp_path, place, other, "2024-03-13", labels=labels)
    with pytest.raises(er.InputError, match=f"'{own}' and the column '{other}'"):
        er.read(folder)
    assert texts(folder, columns={"assessed": other}) == ["before"]
    (folder / "labels.csv").write_text(with_column(LABELS, own, "2024-03-13"))
    assert texts(folder) == ["before"]


@PLACES
def test_a_date_in_parts_is_asked_about_in_any_table(tmp_path, place):
    folder = dated(tmp_path, place, "visit_year,visit_month,visit_day", "2024,3,13")
    with pytest.raises(er.InputError, match="one column 'date'"):
        er.read(folder)
    assert texts(folder, columns={"assessed": ""}) == ["before", "after"]


@pytest.mark.parametrize("place", ["subjects", "posts"])
@pytest.mark.parametrize("name", ["date_collected", "created_on"])
def test_the_date_of_a_record_beside_a_questionnaire_is_asked_about(tmp_path, place, name):
    folder = dated(tmp_path, place, f"phq9,{name}", "15,2024-03-13")
    with pytest.raises(er.InputError, match=f"'{name}' could be the date"):
        er.read(folder, columns={"time": "time"})


@PLACES
@pytest.mark.parametrize("name", ["response_time", "time_taken", "completionTime"])
def test_milliseconds_are_not_read_as_days(tmp_path, place, name):
    with pytest.raises(er.InputError, match=f"'{name}' could be the date"):
        er.read(dated(tmp_path, place, name, "45364"))


def case_control(folder, place, name, of_cases, of_controls, controls=18):
    """Write a study of two cases and many controls, with a column that tells them apart."""
    people = pl.DataFrame({"subject": [f"p{number}" for number in range(controls + 2)]})
    people = people.with_columns(label=(pl.int_range(pl.len()) >= controls).cast(int))
    posts = people.drop("label").join(pl.read_csv(POSTS.encode()).drop("subject"), how="cross")
    cells = people.select(
        "subject", pl.col("label").replace_strict({0: of_controls, 1: of_cases}).alias(name)
    )
    tables = {"posts": posts, "labels": people, "subjects": people.drop("label")}
    tables[place] = tables[place].join(cells, "subject", maintain_order="left")
    return study(folder, **{stem: table.write_csv() for stem, table in tables.items()})


@PLACES
@pytest.mark.parametrize("date", ["2024-03-13", "45364"])
@pytest.mark.parametrize("word", ["never", "no", "0", "none", ""])
def test_a_date_that_only_cases_have_is_asked_about(tmp_path, place, date, word):
    with pytest.raises(er.InputError, match="'onset' could be the date"):
        er.read(case_control(tmp_path, place, "onset", date, word))


def test_the_dates_of_cases_are_found_below_many_controls(tmp_path):
    with pytest.raises(er.InputError, match="'onset' could be the date"):
        er.read(case_control(tmp_path, "labels", "onset", "2024-03-13", "never", controls=1100))


@pytest.mark.parametrize("place", ["subjects", "posts"])
@pytest.mark.parametrize(
    ("of_cases", "of_controls", "lost"),
    [("2024-03-13", "", 18), ("2015-03-13", "2024-06-01", 2), ("", "2024-06-01", 2)],
)
def test_a_guessed_date_removes_no_class(tmp_path, place, of_cases, of_controls, lost):
    folder = case_control(tmp_path, place, "diagnosed", of_cases, of_controls)
    for command in (er.read, lambda data: er.convert(data, tmp_path / "out")):
        with pytest.raises(er.InputError, match=f"would leave {lost} of 20 subjects"):
            command(folder)
    assert len(er.read(folder, columns={"assessed": ""}).subjects) == 20
    assert len(er.read(folder, columns={"assessed": "diagnosed"}).subjects) == 20 - lost


def test_a_guessed_date_may_be_missing_for_a_few(tmp_path):
    folder = case_control(tmp_path, "subjects", "visit_date", "2024-03-13", "2024-03-13")
    file = folder / "subjects.csv"
    file.write_text(file.read_text().replace("p0,2024-03-13", "p0,"))
    assert texts(folder) == ["before"] * 19


@pytest.mark.parametrize("place", ["subjects", "posts"])
@pytest.mark.parametrize("out", ["out.jsonl", "out"])
@pytest.mark.parametrize("key", [None, "key"])
@pytest.mark.parametrize("labels", [LABELS, ""])
def test_a_copy_keeps_a_date_that_is_not_beside_its_label(tmp_path, place, out, key, labels):
    folder, out = dated(tmp_path, place, "diagnosed", "20240313", labels=labels), tmp_path / out
    er.convert(folder, out, pseudonymise=key and tmp_path / key)
    sheet = tmp_path / "out.labels.csv"
    if not labels:
        sheet.write_text(LABELS.replace("p1", er.read(out).subjects[0]))
    assert texts(out, labels=sheet if sheet.exists() else None) == ["before"]


@pytest.mark.parametrize(
    ("name", "kept"), [("created_utc", 1), ("createdUTC", 1), ("time (GMT)", 1), ("created", 2)]
)
def test_a_column_whose_name_says_utc_is_in_utc(tmp_path, name, kept):
    posts = f"subject,{name},text\np1,2024-03-01 10:00,a\np1,2024-03-10 05:00,13:00 in Taipei\n"
    folder = study(tmp_path, posts=posts, labels=with_column(LABELS, "date", "2024-03-10 09:00"))
    assert len(texts(folder, timezone="Asia/Taipei")) == kept


def test_an_assessment_may_be_in_utc_by_its_name(tmp_path):
    labels = with_column(LABELS, "assessed_utc", "2024-03-01 12:00")  # 07:00 in Lima
    folder = study(tmp_path, posts=POSTS + "p1,2024-03-01 06:00,early\n", labels=labels)
    assert texts(folder, timezone="America/Lima") == ["early"]


def test_a_day_may_end_after_a_visit_in_utc(tmp_path):
    posts = "subject,date,text,utc_offset_minutes\np1,2024-03-01,a,-300\np1,2024-03-09,b,-300\n"
    labels = with_column(LABELS, "date", "2024-03-10T02:00Z")
    assert texts(study(tmp_path, posts=posts, labels=labels)) == ["a"]


@pytest.mark.parametrize("out", OUTPUTS)
@pytest.mark.parametrize("key", [None, "key"])
def test_a_copy_does_not_take_an_old_telegram_exports_clock_for_utc(tmp_path, out, key):
    labels = with_column(LABELS, "assessed", "2024-03-10T09:00Z")  # 04:00 in Lima
    folder = study(tmp_path, posts="", labels=labels, subjects="subject,author\np1,Ana\n")
    messages = [
        {"id": day, "type": "message", "date": f"2024-03-{day:02}T06:00:00", "text": text}
        | {"from": "Ana", "from_id": 7}
        for day, text in [(1, "before"), (10, "after")]
    ]
    chat = {"name": "Bo", "type": "personal_chat", "id": 5, "messages": messages}
    (folder / "p1").mkdir()
    (folder / "p1" / "result.json").write_text(json.dumps(chat))
    er.convert(folder, out := tmp_path / out, pseudonymise=key and tmp_path / key)
    sheet = None if out.is_dir() else tmp_path / "out.labels.csv"
    for zone in (None, "America/Lima"):
        assert texts(folder, timezone=zone) == texts(out, labels=sheet, timezone=zone) == ["before"]


VISIT = datetime(2024, 3, 10, 9, tzinfo=UTC)
SPELLINGS = [
    lambda time: f"{time:%F}",
    lambda time: f"{time:%F %T}",
    lambda time: f"{time:%FT%T}Z",
    lambda time: time.astimezone(timezone(timedelta(hours=8))).isoformat(),
]


@pytest.mark.slow
@pytest.mark.parametrize(("out", "key"), list(product(OUTPUTS, [None, "key"])))
@pytest.mark.parametrize("seed", range(5))
def test_a_copy_gives_the_cases_of_the_original(tmp_path, out, key, seed):
    random = Random(f"{seed} {out} {key}")
    spellings = random.sample(SPELLINGS, random.choice([1, 1, 2, 4]))
    rows = [
        f"{subject},{random.choice(spellings)(VISIT + timedelta(minutes=minutes))},{'x' * place}"
        for subject in ("p1", "p2")
        for place, minutes in enumerate([-9000, *random.sample(range(-2400, 900), 7)], 1)
    ]
    visits = [f"{subject},1,{random.choice(SPELLINGS)(VISIT)}" for subject in ("p1", "p2")]
    posts = "\n".join(["subject,time,text", *rows])
    folder = study(tmp_path, posts=posts, labels="\n".join(["subject,label,date", *visits]))
    labels, out = folder / "labels.csv", tmp_path / out
    is_named_later = not key and seed % 2
    data = folder / "posts.csv" if is_named_later else folder
    er.convert(data, out, pseudonymise=key and tmp_path / key)
    sheet = out / "labels.csv" if out.is_dir() else tmp_path / "out.labels.csv"

    def cases(path, labels, zone):
        posts = er.read(path, labels=labels, timezone=zone, window="6w").posts
        each = posts.partition_by("subject")
        return sorted(sorted(case.select("text", "days_before").rows()) for case in each)

    for zone in (None, "America/Lima", "Asia/Taipei"):
        assert cases(out, labels if is_named_later else sheet, zone) == cases(folder, labels, zone)


@pytest.mark.parametrize("name", ["timestamp_ms", "createTime", "published_at", "date_utc"])
def test_further_names_of_the_time(tmp_path, name):
    file = table_of(tmp_path, f"subject,{name},text\np,1714557600000,b\np,1709287200000,a\n")
    assert texts(file) == ["a", "b"]


@pytest.mark.parametrize(
    "values", [("2024-05-01", "2024-03-01"), ("1714557600", "1709287200"), ("45400", "45300")]
)
def test_times_under_any_other_name_are_asked_about(tmp_path, values):
    file = table_of(tmp_path, "subject,ts,text\nq,,c\np,{},b\np,{},a\n".format(*values))
    with pytest.raises(er.InputError, match="--column time=ts"):
        er.read(file)
    assert texts(file, columns={"time": "ts"}) == ["a", "b", "c"]
    assert texts(file, columns={"time": ""}) == ["b", "a", "c"]


def test_an_exact_time_beside_the_day_is_asked_about(tmp_path):
    file = table_of(tmp_path, "subject,date,timestamp_ms,text\np,2024-05-01,1714557600000,a\n")
    with pytest.raises(er.InputError, match=r"time=timestamp_ms\. If not, give --column time=date"):
        er.read(file)


@pytest.mark.parametrize("name", ["fecha_registro", "registered_at", "seconds_since_epoch"])
def test_a_date_named_for_the_account_is_asked_about_if_it_varies(tmp_path, name):
    table = "subject,{},text\np,1714557600,b\nq,1700000000,c\np,{},a\n"
    assert texts(table_of(tmp_path, table.format(name, 1714557600))) == ["b", "a", "c"]
    with pytest.raises(er.InputError, match=f"--column time={name}"):
        er.read(table_of(tmp_path, table.format(name, 1709287200)))


@pytest.mark.parametrize(("name", "value"), [("hour", "22"), ("clock", "22:00"), ("x", "9:05 PM")])
def test_a_time_of_day_beside_the_day_is_asked_about(tmp_path, name, value):
    file = table_of(tmp_path, f"subject,date,{name},text\np,2024-05-01,{value},a\n")
    with pytest.raises(er.InputError, match=f"'{name}' may hold the posts' time of day"):
        er.read(file)
    assert texts(file, columns={"time": "date"}) == ["a"]


@pytest.mark.parametrize(
    ("subjects", "dates", "wanted"),
    [("cab", "321", "yx"), ("cab", "123", "xy"), ("cab", "312", "xy"), ("abc", "321", "xy")],
)
def test_people_who_each_wrote_on_one_day_follow_the_table(subjects, dates, wanted):
    rows = [
        (subject, f"2024-03-0{day}", text)
        for subject, day in zip(subjects, dates, strict=True)
        for text in "xy"
    ]
    posts = er.Cohort.from_frame(
        pl.DataFrame(rows, ["subject", "date", "text"], orient="row")
    ).posts
    assert "".join(posts["text"]) == wanted * 3
    assert er.Cohort.from_frame(posts).posts.equals(posts)


def test_ids_and_counts_are_no_times(tmp_path):
    file = table_of(tmp_path, "subject,post_id,views,text\np,1714557600,45400,a\n")
    assert "time" not in er.read(file).posts.columns


def days(folder, cells, **options):
    file = table_of(folder, "\n".join(["subject,text,time", *(f"p,x,{cell}" for cell in cells)]))
    return er.read(file, **options).posts["time"].dt.strftime("%F").to_list()


def test_a_short_year_may_come_first(tmp_path, monkeypatch):
    class In2025(datetime):
        now = staticmethod(lambda zone: datetime(2025, 1, 1, tzinfo=zone))

    monkeypatch.setattr(times, "datetime", In2025)
    cells = ["23/12/31", "24/01/05"]
    with pytest.raises(er.InputError, match="--date-order day-first or year-first"):
        days(tmp_path, cells)
    assert days(tmp_path, cells, date_order="year-first") == ["2023-12-31", "2024-01-05"]
    assert days(tmp_path, ["14/03/24", "28/03/24"]) == ["2024-03-14", "2024-03-28"]
    assert days(tmp_path, ["99/03/14"]) == ["1999-03-14"]


@pytest.mark.parametrize("cell", ["Tue Nov 15 09:35:45 2022 UTC", "15112022"])
def test_a_year_may_come_last(tmp_path, cell):
    assert days(tmp_path, [cell]) == ["2022-11-15"]


@given(st.lists(st.lists(st.integers(1, 3), min_size=1, max_size=5), max_size=3), st.booleans())
def test_a_table_gives_the_same_timelines_newest_first(timelines, is_grouped):
    rows = [
        (str(subject), f"2024-03-0{day}", f"post {place}")
        for subject, timeline in enumerate([[1, 1, 2, 2], *timelines])
        for place, day in enumerate(sorted(timeline))
    ]
    table = pl.DataFrame(rows, ["subject", "date", "text"], orient="row")
    table = table if is_grouped else table.sort("date", maintain_order=True)
    for frame in (table, table.reverse()):
        assert er.Cohort.from_frame(frame).posts["text"].to_list() == [row[2] for row in rows]


def test_a_title_is_part_of_the_text(tmp_path):
    rows = [
        "Title,Body,post",
        "Title,,post",
        "NA,Body,post",
        "Title,Title. Body,",
        "Theirs,Body,t1",
    ]
    file = table_of(tmp_path, "\n".join(["subject,title,body,kind", *(f"p,{row}" for row in rows)]))
    assert texts(file) == ["Title\nBody", "Title", "Body", "Title. Body", "Body"]
    assert texts(file, columns={"title": ""})[0] == "Body"


def test_a_post_with_a_parent_is_a_comment(tmp_path):
    file = table_of(tmp_path, "author,title,body,parent_id\np,Help,Body,\nq,Help,Reply,t3_x\n")
    assert texts(file) == ["Help\nBody", "Reply"]


def test_titles_that_people_share_are_asked_about(tmp_path):
    file = table_of(tmp_path, "subject,title,text\np,Weekly,a\nq,Weekly,b\n")
    with pytest.raises(er.InputError, match="several subjects share a title"):
        er.read(file)
    assert texts(file, columns={"title": ""}) == ["a", "b"]
    assert texts(file, columns={"title": "title"}) == ["Weekly\na", "Weekly\nb"]
    own = "".join(f"p,Title {number},c\n" for number in range(20))
    assert len(texts(table_of(tmp_path, file.read_text() + own))) == 22


def test_a_table_of_reddits_submissions_and_comments(tmp_path):
    file = table_of(
        tmp_path,
        "author,created,created_utc,title,selftext,body\n"
        "p,1600028800,1600000000,Title,Below,\np,1600128800,1600100000,,,Comment\n",
    )
    assert texts(file) == ["Title\nBelow", "Comment"]
    assert er.read(file).posts["time"][0].timestamp() == 1600000000


def test_a_chat_keeps_its_own_clock_in_a_copy(tmp_path):
    (chats := tmp_path / "study/p1").mkdir(parents=True)
    lines = [f"{day}/03/2024, {hour}:00 - Ana: {day}" for day, hour in [(13, 10), (20, 23)]]
    (chats / "WhatsApp Chat with Leo.txt").write_text("\n".join(lines))
    (labels := tmp_path / "visits.csv").write_text("subject,label,date\np1,1,2024-03-20T18:00Z\n")
    er.convert(chats.parent, tmp_path / "out.csv", author="Ana")
    for zone, wanted in [(None, ["13"]), ("Asia/Taipei", ["13", "20"])]:
        assert texts(chats.parent, labels=labels, timezone=zone, author="Ana") == wanted
        assert texts(tmp_path / "out.csv", labels=labels, timezone=zone) == wanted


def test_pooled_times_keep_their_zones_and_corpora(tmp_path):
    for name, time in [("a", "2024-03-01 10:00"), ("b", "2024-03-01 10:00Z")]:
        (tmp_path / f"{name}.csv").write_text(f"subject,time,text\np,{time},x\n")
    er.convert([tmp_path / "a.csv", tmp_path / "b.csv"], out := tmp_path / "out.csv")
    assert pl.read_csv(out)["time"].to_list() == ["2024-03-01T10:00:00", "2024-03-01T10:00:00Z"]
    assert er.read(out).attributes["corpus"].n_unique() == 2


@pytest.mark.parametrize("heading", ["Gesamt", "Moyenne", "All", "Sum of cases", "Keskiarvo"])
@pytest.mark.parametrize("date", [None, "2024-03-13"])
def test_a_summary_row_does_not_make_labels_soft(tmp_path, heading, date):
    labels = f"{LABELS}p2,0\n{heading},0.5\n"
    labels = with_column(labels, "date", date) if date else labels
    found = er.read(study(tmp_path, labels=labels)).labels
    assert (dict(found), found.target.soft) == ({"p1": True, "p2": False}, False)


def test_a_row_of_totals_does_not_make_classes_overlap(tmp_path):
    folder = study(tmp_path, labels="subject,ill,well\np1,1,0\np2,0,1\nYhteensä,1,1\n")
    assert er.read(folder, target="ill,well", positive="ill").labels.target.kind == "classes"
