import earlyrisk as er


def test_every_public_name_is_found():
    assert [getattr(er, name).__name__ for name in er.__all__] == dir(er)
