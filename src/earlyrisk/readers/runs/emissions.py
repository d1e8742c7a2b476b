"""The readings of energy that were sent with each round."""

from pathlib import Path

import polars as pl

from earlyrisk.columns.table import Table
from earlyrisk.energy import TOTALS
from earlyrisk.errors import InputError
from earlyrisk.readers.runs.records import read_objects
from earlyrisk.readers.table import read_table


def read_emissions(file: Path) -> list[dict[str, float]]:
    """Read CodeCarbon's emissions.csv, or a JSON list of readings, of which some may be empty."""
    if file.suffix.lower() != ".json" or not file.is_file():
        return _readings(read_table(file))
    sent = read_objects(file)
    rows = [[ascii(reading.get(name)) for name in TOTALS] for reading in sent if reading]
    if not rows:
        raise InputError(f"{file}: this holds no readings. Is it the right file?")
    frame = pl.DataFrame(rows, list(TOTALS), orient="row")
    places = pl.Series([place for place, reading in enumerate(sent, 1) if reading])
    filled = iter(_readings(Table(frame, str(file), places)))
    return [next(filled) if reading else {} for reading in sent]


def _readings(table: Table) -> list[dict[str, float]]:
    return pl.DataFrame({name: table.numbers(name) for name in TOTALS}).to_dicts()
