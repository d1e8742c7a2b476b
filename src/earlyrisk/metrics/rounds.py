"""Every metric as it stood after each round."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Ints
from earlyrisk.metrics.readings import Readings

#: Every round is given up to this one. After it, the rounds given are 1% apart.
_EVERY_ROUND = 2000
_ROWS_AT_ONCE = 1_000_000


def by_round(
    models: Mapping[str, Sequence[Readings]], rounds: Sequence[int] | None = None
) -> pl.DataFrame:
    """Return a row for each model, round and reading, as a mean over the model's repeats."""
    rows = []
    for name, repeats in models.items():
        # A repeat whose timelines end sooner keeps its last values.
        numbers = np.array(rounds) if rounds else _default_rounds(repeats)
        rows += [{"model": name} | row for repeat in repeats for row in _rows(repeat, numbers)]
    frame = pl.DataFrame(rows, infer_schema_length=None).cast({pl.Null: pl.Float64})
    return frame.group_by("model", "round", "reading", maintain_order=True).mean()


def _rows(readings: Readings, rounds: Ints) -> Iterator[dict[str, Any]]:
    timelines = readings.run.timelines
    names = ["final"] if readings.run.answer is None else ["final", "revisable"]
    for block in np.array_split(rounds, len(rounds) * len(timelines) // _ROWS_AT_ONCE + 1):
        latest = timelines.latest(readings.round, block[:, None])
        for number, rows in zip(block.tolist(), latest, strict=True):
            for name in names:
                outcomes = readings.outcomes_at(rows, revisable=name == "revisable")
                yield {"round": number, "reading": name} | outcomes.metrics()


def _default_rounds(repeats: Sequence[Readings]) -> Ints:
    numbers = np.unique(np.hstack([repeat.round for repeat in repeats]))
    step = np.log(numbers) // np.log(1.01)
    kept: Ints = numbers[(numbers <= _EVERY_ROUND) | (np.diff(step, append=np.inf) > 0)]
    return kept
