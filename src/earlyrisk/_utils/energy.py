"""CodeCarbon's estimate of the energy that some work takes, with no use of the network."""

import logging
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from earlyrisk._utils.errors import InputError
from earlyrisk._utils.imports import require

#: Seconds, kg of CO2 equivalent, and then kWh.
TOTALS = ("duration", "emissions", "cpu_energy", "gpu_energy", "ram_energy", "energy_consumed")
HARDWARE = ("cpu_count", "gpu_count", "cpu_model", "gpu_model", "ram_total_size")


class Meter:
    """Sums what this process uses while `running`, on top of an earlier reading `since`.

    `country` is a code such as ESP. Without one, CO2 goes by the world's mean.
    """

    def __init__(self, country: str | None = None, since: Mapping[str, Any] | None = None) -> None:
        require("campaign", "Measuring energy", "codecarbon")
        from codecarbon import OfflineEmissionsTracker
        from codecarbon.input import DataSource

        self.country = country.upper() if country else None
        countries = DataSource().get_global_energy_mix_data()  # imports pandas
        if self.country and self.country not in countries:
            raise InputError(f"No country has the code {country!r}. Give three letters, as ESP.")
        logging.getLogger("codecarbon").setLevel(logging.CRITICAL)  # it talks before it is set up
        # What is not set here, a user's .codecarbon.config could turn on.
        self._tracker = OfflineEmissionsTracker(
            country_iso_code=self.country or "",
            tracking_mode="process",
            log_level="critical",
            allow_multiple_runs=True,
            cloud_provider=None,
            output_methods=[],
            live_output_file=None,
            emissions_endpoint=None,
            electricitymaps_api_token="",
            use_national_grid_eso_api=False,
        )
        self._reading: dict[str, Any] = {key: (since or {}).get(key, 0.0) for key in TOTALS}
        # Finding the hardware is a second's wait, in which the caller can load its models. What
        # both sides import must be imported by now: see `importing.IMPORT_LOCK`.
        import_module("multiprocessing")
        aside = ThreadPoolExecutor(1)
        self._hardware = aside.submit(self._tracker.get_detected_hardware)
        aside.shutdown(wait=False)

    @contextmanager
    def running(self) -> Iterator[None]:
        self._hardware.result()
        self._tracker.start_task()
        try:
            yield
        finally:
            used = self._tracker.stop_task()
            self._reading |= {key: self._reading[key] + getattr(used, key) for key in TOTALS}

    def reading(self) -> dict[str, Any]:
        """Return the totals so far and the hardware, under the names that MentalRiskES asks for."""
        hardware = {key: self._hardware.result()[key] for key in HARDWARE}
        return self._reading | hardware | {"country_iso_code": self.country}
