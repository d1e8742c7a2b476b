import json
import os

import pytest
from helpers import NO_NETWORK, run_python

from earlyrisk import InputError
from earlyrisk._utils.energy import HARDWARE, TOTALS, Meter


def work():
    return sum(number * number for number in range(1_000_000))


def test_readings_add_up_and_carry_on_after_a_restart():
    meter, readings = Meter("esp"), []
    for _ in range(2):
        with meter.running():
            work()
        readings.append(meter.reading())
    readings.append(Meter("ESP", since=readings[-1]).reading())
    for key in ("duration", "emissions", "energy_consumed"):
        assert 0 < readings[0][key] < readings[1][key] <= readings[2][key]
    assert readings[0]["country_iso_code"] == "ESP"


def test_the_hardware_is_known_before_any_work():
    reading = Meter("ESP").reading()
    assert None not in [reading[key] for key in HARDWARE]
    assert reading["cpu_count"] >= 1


def test_an_unknown_country_is_refused():
    with pytest.raises(InputError, match="three letters"):
        Meter("Spain")


def test_no_setting_of_codecarbon_makes_it_connect_or_write(tmp_path):
    settings = {
        "CODECARBON_SAVE_TO_API": "true",
        "CODECARBON_API_ENDPOINT": "http://127.0.0.1:9",
        "CODECARBON_EMISSIONS_ENDPOINT": "http://127.0.0.1:9",
        "CODECARBON_LIVE_OUTPUT_FILE": "live.csv",
    }
    code = """
import json
from earlyrisk._utils.energy import Meter
with (meter := Meter()).running():
    pass
print(json.dumps(meter.reading()))
"""
    printed = run_python(NO_NETWORK + code, cwd=tmp_path, env=os.environ | settings)
    assert set(TOTALS) < json.loads(printed).keys()
    assert not list(tmp_path.iterdir())
