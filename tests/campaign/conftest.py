import pytest
from campaigns import TOKEN, labelled_for

import earlyrisk as er
from earlyrisk.campaign import http_client


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("EARLYRISK_CAMPAIGN_TOKEN", TOKEN)
    monkeypatch.setattr(http_client, "_FIRST_WAIT", 0.001)


@pytest.fixture(scope="session")
def newcomers(newcomers):
    """Fewer rounds, as each one waits for the disk several times."""
    posts = newcomers.posts.group_by("subject", maintain_order=True).head(14)
    return er.Cohort.from_frame(posts, newcomers.labels)


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "journal.sqlite"


@pytest.fixture(scope="session")
def detector(cohort):
    return er.Detector("tfidf", er.Threshold(threshold=0.3, least_k=1, consecutive=2)).fit(cohort)


@pytest.fixture(scope="session")
def ranker(cohort):
    return er.Detector("tfidf", er.CohortRank(gamma=1)).fit(cohort)


@pytest.fixture(scope="session")
def trained_for(cohort):
    """Detectors of classes, by the classes. The first one is the control."""
    made = {}

    def detector(*classes):
        if classes not in made:
            policy = er.Threshold(threshold=0.3, least_k=1, consecutive=1)
            made[classes] = er.Detector("tfidf", policy).fit(labelled_for(cohort, classes))
        return made[classes]

    return detector
