"""Estimate the energy that some work takes, with CodeCarbon and without the network."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from earlyrisk._utils.errors import InputError
from earlyrisk._utils.imports import require

#: The duration is in seconds, the emissions in kg of CO2 equivalent, and the rest in kWh.
TOTALS = ("duration", "emissions", "cpu_energy", "gpu_energy", "ram_energy", "energy_consumed")
HARDWARE = ("cpu_count", "gpu_count", "cpu_model", "gpu_model", "ram_total_size")


class Meter:
    """Adds up the time and energy that this process uses within `running`.

    `country` is a code such as ESP. Without one, emissions follow the world's mean energy mix.
    `since` is an earlier reading, from which the totals carry on.
    """

    def __init__(self, country: str | None = None, since: Mapping[str, Any] | None = None) -> None:
        require("campaign", "Measuring energy", "codecarbon")
        from codecarbon import OfflineEmissionsTracker
        from codecarbon.input import DataSource

        self.country = country.upper() if country else None
        countries = DataSource().get_global_energy_mix_data()
        if self.country and self.country not in countries:
            raise InputError(f"No country has the code {country!r}. Give three letters, as ESP.")
        # CodeCarbon logs some messages before it applies its own `log_level`.
        logging.getLogger("codecarbon").setLevel(logging.CRITICAL)
        # Turn every output and connection off by name, or a user's .codecarbon.config could
        # turn it on.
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
        hardware = self._tracker.get_detected_hardware()
        self._hardware = {key: hardware[key] for key in HARDWARE}

    @contextmanager
    def running(self) -> Iterator[None]:
        """Add what the block uses to the totals."""
        self._tracker.start_task()
        try:
            yield
        finally:
            used = self._tracker.stop_task()
            self._reading |= {key: self._reading[key] + getattr(used, key) for key in TOTALS}

    def reading(self) -> dict[str, Any]:
        """Return the totals so far and the hardware, under the names that MentalRiskES asks for."""
        return self._reading | self._hardware | {"country_iso_code": self.country}
