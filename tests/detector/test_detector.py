import numpy as np
import pytest
from helpers import cohort_of

import earlyrisk as er
from earlyrisk.features import blocks as module


def test_predict_carries_subjects_across_its_blocks(cohort, newcomers, monkeypatch):
    detector = er.Detector("tfidf").fit(cohort)
    whole = detector.predict(newcomers)
    monkeypatch.setattr(module, "BLOCK_BYTES", 700)
    assert len(list(module.blocks([newcomers.posts]))) > len(newcomers.subjects)
    in_blocks = detector.predict(newcomers)
    np.testing.assert_allclose(in_blocks.score, whole.score, atol=1e-9)
    assert in_blocks.alert.tolist() == whole.alert.tolist()


def test_a_model_of_words_needs_no_encoder(cohort, tmp_path):
    er.Detector("tfidf", encoder=tmp_path).fit(cohort).save(tmp_path / "detector")
    assert len(er.Detector.load(tmp_path / "detector").predict(cohort).k) == len(cohort.posts)


def test_an_untrained_detector_says_so(cohort):
    with pytest.raises(er.InputError, match="not trained"):
        er.Detector().predict(cohort)


@pytest.mark.parametrize(
    ("subjects", "text", "message"), [("abcde", "x", "at least 3"), ("abcdef", " ", "blank")]
)
def test_too_little_to_train_on(subjects, text, message):
    cohort = cohort_of(
        dict.fromkeys(subjects, (text,)), {subject: subject in "abc" for subject in subjects}
    )
    with pytest.raises(er.InputError, match=message):
        er.Detector("tfidf").fit(cohort)


def test_a_live_post_is_all_that_is_encoded(cohort, encoder, monkeypatch):
    detector, encoded, encode = er.Detector(encoder=encoder).fit(cohort), [], encoder.encode
    monkeypatch.setattr(encoder, "encode", lambda texts: encoded.extend(texts) or encode(texts))
    detector.advance(cohort_of({"a": ["Just this."]}), {})
    assert encoded == ["Just this."]
