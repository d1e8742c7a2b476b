import pytest
from hypothesis import settings

import earlyrisk as er
from earlyrisk.cli.demo_cohort import invented_cohort
from earlyrisk.evaluation import split
from earlyrisk.features.pictures.encoders import picture_encoder_spec

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def small_below():
    """Nearly every cohort here is small, and would be fitted 145 times in each evaluation.

    Tests of that default put this value back.
    """
    usual = split.SMALL_BELOW
    split.SMALL_BELOW = 0
    return usual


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


@pytest.fixture(scope="session")
def siglip_file():
    """The default picture encoder's weights. Most tests take a smaller one."""
    try:
        return picture_encoder_spec("siglip").weights()
    except er.InputError:
        pytest.skip("SigLIP's weights, 813 MB, cannot be downloaded here")
