import numpy as np
import pytest
from helpers import cohort_of
from safetensors.numpy import load, save

import earlyrisk as er
from earlyrisk.evaluation.feature_tables import feature_table
from earlyrisk.features.batch import Batch
from earlyrisk.features.linguistic.columns import AT
from earlyrisk.features.linguistic.learning import (
    LINGUISTIC_FEATURES,
    learn_features,
    subject_features,
)

ENGLISH = "I am happy, but the grey rain is raining all day long"  # 12 words
SPANISH = "estoy feliz con la lluvia y el frío"  # 8 words
LIWC = """%
1\tposemo (Positive)
2\tsad
3\ti
4\twork
%
grey\t1\t2
rain*\t2
rain\t2
all day\t1
(i) am\t1
:D\t1
i\t3 4
"""


@pytest.fixture
def counted(tmp_path):
    def of(name, content, encoding="utf-8"):
        (tmp_path / name).write_text(content, encoding)
        cohort = cohort_of({"en": [ENGLISH], "es": [SPANISH]})
        return feature_table(cohort, lexicon=tmp_path / name).rows(named=True)

    return of


def test_nrcs_layout_replaces_sentiment_but_not_empath_or_other_languages(counted, caplog):
    rows = ["grey positive 1", "rain positive 1", "happy positive 0", "day fear 1", "day joy 1"]
    english, spanish = counted("nrc.txt", "\n".join(rows).replace(" ", "\t"))
    assert (english["positive"], english["negative_emotions"]) == (2 / 12, 1 / 12)
    assert english["empath_fear"] == 0
    assert spanish["positive"] == 1 / 8
    assert "categories 'joy'" in caplog.text


def test_a_liwc_dictionary_has_stems_and_phrases(counted):
    english, _ = counted("liwc.dic", LIWC)
    assert (english["positive"], english["negative_emotions"]) == (2 / 12, 3 / 12)
    assert english["first_person"] == english["i"] == 1 / 12


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_table_can_bring_a_feature_to_its_own_language(counted, encoding):
    content = 'Word;Category\n\nlluvia;empath_weather\n"el frío";Empath Weather\n'
    english, spanish = counted("own.csv", content, encoding)
    assert spanish["empath_weather"] == 2 / 8 and spanish["empath_cold"] is None
    assert english["empath_weather"] > 0


def test_what_is_learned_holds_no_words_and_needs_no_file(tmp_path):
    (path := tmp_path / "own.csv").write_text("rain*,sleep\ngrey,sleep\n")
    batch = Batch.of(cohort_of({"a": [ENGLISH]}), LINGUISTIC_FEATURES, er.Encoder())
    stored = save(learn_features(batch, np.ones(1, bool), str(path)))
    path.unlink()
    assert b"rain" not in stored and b"grey" not in stored
    assert subject_features(load(stored), batch)[0, AT["sleep"]] == 3 / 12


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "no rows"),
        ("a.csv", "word,category\nrain,sleep\ngrey\n", "row 3: this is not a lexicon's row"),
        ("a.tsv", "rain\tsleep\t1\t0\n", "row 1: this is not a lexicon's row"),
        ("a.tsv", "rain\tfear\t1\ngrey\tfear\t0.4\n", "row 2: .*Write 1 or 0"),
        ("a.csv", 'rain,sleep\n"grey,sleep\nday,sleep\n', "row 2: a quotation mark"),
        ("a.csv", "rain,weather\n", "no word is in a category.*antidepressants"),
        ("a.csv", "???,sleep\n", "no word is in a category"),
        ("a.csv", "失眠,sleep\n", "no post is in this lexicon's language.*'zh'"),
        ("a.dic", "rain,sleep\n", "not a LIWC dictionary"),
        ("a.dic", "%\n1\tsad\n%\n", "no word is in a category"),
        ("a.dic", "%\n1\tsad\n%\nrain\t7\n", "row 4: write a word, then the numbers"),
    ],
)
def test_a_faulty_file_is_refused_with_its_place(counted, name, content, message):
    with pytest.raises(er.InputError, match=f"{name}.*{message}"):
        counted(name, content)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(er.InputError, match="no such lexicon file"):
        feature_table(cohort_of({"a": [ENGLISH]}), lexicon=tmp_path / "gone.csv")
