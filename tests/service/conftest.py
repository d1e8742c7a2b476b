import pytest
from serving import served

import earlyrisk as er


@pytest.fixture(scope="session")
def detector(cohort):
    return er.Detector("tfidf", er.Threshold(threshold=0.5, least_k=1, consecutive=2)).fit(cohort)


@pytest.fixture
def db(tmp_path):
    return tmp_path / "live.sqlite"


@pytest.fixture
def client(detector, db):
    with served(detector, db) as found:
        yield found
