import pytest
from hypothesis import settings

import earlyrisk as er
from earlyrisk.demo import invented_cohort

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="session")
def encoder(cache):
    """The real default encoder. Tests share its cache."""
    return er.Encoder(cache=cache)


@pytest.fixture(scope="session")
def cohort():
    return invented_cohort(60)


@pytest.fixture(scope="session")
def newcomers():
    return invented_cohort(12, seed=1)
