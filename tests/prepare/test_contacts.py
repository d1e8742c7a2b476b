"""Whose names leave whose posts, in every output that quotes them."""

from datetime import datetime

import polars as pl
import pytest
from chats import write_whatsapp
from helpers import cohort_of

import earlyrisk as er
from earlyrisk.data.read_report import ReadReport
from earlyrisk.pseudonymising import Key

KEY = Key(b"0123456789abcdef")
SAID = "I can't sleep at night, not with zumba, Oihana or Quixley or @someone"
#: The folder's name has its accent apart, as on macOS. The id has it composed.
FOLDER, FIRST = "Jose\u0301 1", "José 1"
MASKED = {
    FIRST: "I can't sleep at night, not with [name], [name] or [name] or [user]",
    "p2": "I can't sleep at night, not with zumba, [name] or [name] or [user]",
}
DONORS = ["Oihana", "Quixley"]


@pytest.fixture
def study(tmp_path):
    when = datetime(2024, 5, 23)
    for folder, donor, contact in zip([FOLDER, "p2"], DONORS, ["Zumba", "Iker"], strict=True):
        said = [(donor, when, SAID), (contact, when, "yes")]
        write_whatsapp(tmp_path / "study" / folder, said, title=contact)
    (tmp_path / "key").write_bytes(KEY.secret)
    return tmp_path / "study"


@pytest.fixture(scope="module")
def detector(cohort):
    return er.Detector("tfidf").fit(cohort)


@pytest.mark.parametrize("prefix", ["", "study/"])
def test_a_copy_loses_own_contacts_and_all_participants(study, tmp_path, prefix, caplog):
    (study / "silent-7").mkdir()
    (study / "silent-7" / "notes.txt").write_text("withdrew")
    write_whatsapp(tmp_path / "more" / "p2", [("Oihana", datetime(2024, 5, 23), "zumba, iker")])
    data = [study, tmp_path / "more"] if prefix else study
    er.convert(data, tmp_path / "out", pseudonymise=tmp_path / "key", author=DONORS)
    expected = {KEY.pseudonym(prefix + person): text for person, text in MASKED.items()}
    expected |= {KEY.pseudonym("more/p2"): "zumba, iker"} if prefix else {}
    assert dict(er.read(tmp_path / "out").posts.select("subject", "text").rows()) == expected
    assert "may name participants" in caplog.text and "silent-7" not in caplog.text


def test_the_page_and_the_symptoms_sentences_are_masked_alike(study, detector, encoder):
    cohort = er.read(study, author=DONORS)
    pages = {
        person: detector.explain(cohort, person, symptoms=False).parts[0].text for person in MASKED
    }
    sentences = er.symptoms(cohort, condition="sleep", encoder=encoder).sentences
    assert pages == dict(sentences.select("subject", "text").rows()) == MASKED


def test_a_case_has_its_persons_contacts(study, detector):
    labels = pl.DataFrame({"subject": FIRST, "date": ["2024-06-01", "2024-07-01"], "label": [0, 1]})
    labels.write_csv(study / "labels.csv")
    found = detector.explain(er.read(study, author=DONORS), f"{FIRST}@2024-06-01", symptoms=False)
    assert found.parts[0].text == MASKED[FIRST]
    with pytest.raises(er.InputError, match=f"has the cases '{FIRST}@2024-06-01'"):
        detector.explain(er.read(study, author=DONORS), f"{FIRST}@2024-06-02")


def test_a_case_among_whole_timelines_leads_to_its_own_person(detector):
    with pytest.raises(er.InputError, match=r"is a case.*name the subject 'p1'"):
        detector.explain(cohort_of({"p1": ["a"], "p2": ["b"]}), "p1@2024-06-01")


def test_a_handle_costs_a_page_no_word_that_many_write(detector):
    posts = cohort_of({f"p{number}": ["so much quilting, zubiri"] for number in range(6)}).posts
    cohort = er.Cohort(posts, read_report=ReadReport(names=frozenset({"quilting_99", "Zubiri"})))
    assert (
        detector.explain(cohort, "p0", symptoms=False).parts[0].text == "so much quilting, [name]"
    )
