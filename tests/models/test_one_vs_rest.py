from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from helpers import KeywordCount

import earlyrisk as er


@pytest.mark.parametrize("model", ["tfidf", KeywordCount()])
@pytest.mark.parametrize("kind", [{"levels": range(28)}, {"kind": "classes"}])
def test_a_level_that_only_one_persons_visits_have_is_no_question(model, kind, cohort):
    """Those visits lie in one fold, which would leave the other folds nothing to learn from."""
    scores = [27, 1, 1, 1, 4, 4, 9, 12, 12, 12, 15, 20]
    visits = [
        (f"p{person}", datetime(2024, month, 20), score)
        for person, score in enumerate(scores)
        for month in (1, 2, 3)
    ]
    sheet = pl.DataFrame(visits, ["subject", "date", "label"], orient="row")
    posts = sheet.select(
        "subject", time=pl.col("date") - timedelta(days=2), text=cohort.posts["text"][: len(sheet)]
    )
    positive = [level for level in kind.get("levels", set(scores)) if level >= 10]
    cases = er.Cohort.from_frame(posts, sheet, positive=positive, **kind)
    run = er.Detector(model).fit(cases).predict(cases)
    assert "27" in run.classes
    np.testing.assert_allclose(run.probabilities.sum(axis=1), 1)
